//! The normal form of a title, in which Core compares and searches.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use wildmatch::WildMatchPattern;

/// A pattern as SQL's `LIKE` reads it.
pub(crate) type Like = WildMatchPattern<'%', '_'>;

const NUMBERS: [&str; 20] = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
];
/// X is missing, as it is more often a letter than a number.
const NUMERALS: [&str; 19] = [
    "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "", "xi", "xii", "xiii", "xiv", "xv",
    "xvi", "xvii", "xviii", "xix",
];

const ABBREVIATIONS: [(&str, &str); 9] = [
    ("bros", "brothers"),
    ("dr", "doctor"),
    ("ft", "featuring"),
    ("jr", "junior"),
    ("mr", "mister"),
    ("pt", "part"),
    ("sr", "senior"),
    ("vol", "volume"),
    ("vs", "versus"),
];

/// A word as a slug has it: numbers as bare digits, and abbreviations in full.
fn spelt(word: &str, is_first: bool) -> String {
    let number = [&NUMBERS[..], &NUMERALS]
        .iter()
        .find_map(|names| names.iter().position(|name| *name == word));
    // An I or a V that comes first is a letter.
    if let Some(index) = number.filter(|_| !is_first || word.len() > 1) {
        return (index + 1).to_string();
    }
    let in_full = ABBREVIATIONS
        .into_iter()
        .find_map(|(short, long)| (short == word).then_some(long));
    let rank = ["st", "nd", "rd", "th"]
        .into_iter()
        .filter_map(|ending| word.strip_suffix(ending))
        .find(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()));
    in_full.or(rank).unwrap_or(word).to_owned()
}

/// A title without its bracketed notes, such as `(USA)`.
pub(crate) fn bare_title(title: &str) -> String {
    let mut depth = 0u32;
    let outside = title.chars().filter(|character| {
        let was_outside = depth == 0;
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    });
    outside
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

pub(crate) fn words(title: &str) -> Vec<String> {
    let mut plain = String::with_capacity(title.len());
    for character in bare_title(title)
        .nfkd()
        .filter(|character| !is_combining_mark(*character))
    {
        match character {
            '&' => plain.push_str(" and "),
            '\'' | '\u{2019}' => {}
            _ => plain.extend(character.to_lowercase()),
        }
    }
    let mut words: Vec<_> = plain
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if let ["the" | "a" | "an", _, ..] = words[..] {
        words.remove(0);
    }
    words
        .into_iter()
        .enumerate()
        .map(|(place, word)| spelt(word, place == 0))
        .collect()
}

pub(crate) fn slug(title: &str) -> String {
    words(title).concat()
}

/// The slugs that a title's slug must hold to match a query.
pub(crate) fn query(text: &str) -> Vec<String> {
    text.split_whitespace()
        .map(slug)
        .filter(|word| !word.is_empty())
        .collect()
}

/// The words of a query that have no slug, such as `!` or `(USA)`. A title's name must hold those.
pub(crate) fn marks(text: &str) -> Vec<Like> {
    text.split_whitespace()
        .filter(|word| slug(word).is_empty())
        .map(|word| Like::new_case_insensitive(&format!("%{word}%")))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn slugs_drop_what_people_do_not_type() {
        for (title, slug) in [
            ("The Last Lantern (USA) [!]", "lastlantern"),
            ("Café Racer II", "caferacer2"),
            ("Moon & Stars: Orbit Nine", "moonandstarsorbit9"),
            ("the", "the"),
            ("Robot X", "robotx"),
            ("V Rally V", "vrally5"),
            ("Dr. Otter Bros. 3rd", "doctorotterbrothers3"),
        ] {
            assert_eq!(super::slug(title), slug);
        }
    }
}
