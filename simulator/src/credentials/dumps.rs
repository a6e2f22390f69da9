//! Reads the lists in which debuggers and logs print bytes: `[104, 105]`, `68 69` and `68:69`.

use std::ops::Range;

const SHORTEST: usize = 3;

/// Shows `visit` the bytes of each list in a text, and where each of them is written.
pub fn dumps(text: &[u8], mut visit: impl FnMut(&[u8], &[Range<usize>])) {
    let is_hex = |word: &[u8], gap: &[u8]| word.len() == 2 && matches!(gap, b" " | b":");
    let is_decimal = |_: &[u8], gap: &[u8]| gap.trim_ascii() == b",";
    lists(text, 16, is_hex, &mut visit);
    lists(text, 10, is_decimal, &mut visit);
}

/// `continues` is asked of a word and of what lies between it and the one before.
fn lists(
    text: &[u8],
    radix: u32,
    continues: impl Fn(&[u8], &[u8]) -> bool,
    visit: &mut impl FnMut(&[u8], &[Range<usize>]),
) {
    let (mut bytes, mut places) = (Vec::new(), Vec::<Range<usize>>::new());
    let runs = text.chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric());
    let mut end = 0;
    // The empty word at the end closes the last list.
    for word in runs.chain([&[][..]]) {
        let start = end;
        end += word.len();
        if word
            .first()
            .is_some_and(|first| !first.is_ascii_alphanumeric())
        {
            continue;
        }
        let short = (word.len() <= 3)
            .then(|| str::from_utf8(word).ok())
            .flatten();
        let byte = short.and_then(|digits| u8::from_str_radix(digits, radix).ok());
        let last = places.last();
        if byte.is_none() || last.is_some_and(|last| !continues(word, &text[last.end..start])) {
            if bytes.len() >= SHORTEST {
                visit(&bytes, &places);
            }
            bytes.clear();
            places.clear();
        }
        if let Some(byte) = byte {
            bytes.push(byte);
            places.push(start..end);
        }
    }
}
