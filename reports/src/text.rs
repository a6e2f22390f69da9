//! Text from a tested program, made safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// Turns each character that could act on a terminal, break XML, hide or reorder text into an escape.
///
/// The result is one line, and has no `##[`, which CI runners obey anywhere in a line of their log.
///
/// ```
/// assert_eq!(clivet_reports::visible("a\x1b[0m\n\u{202e}é"), r"a\x1b[0m\n\u{202e}é");
/// ```
pub fn visible(text: &str) -> Cow<'_, str> {
    let shown = escaped(text);
    if !shown.contains("##") {
        return shown;
    }
    Cow::Owned(shown.replace("##[", r"#\#[").replace("##vso[", r"#\#vso["))
}

fn escaped(text: &str) -> Cow<'_, str> {
    let Some(first) = text.find(is_dangerous) else {
        return Cow::Borrowed(text);
    };
    let mut shown = String::with_capacity(text.len() + 8);
    shown.push_str(&text[..first]);
    for character in text[first..].chars() {
        match character {
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if character.is_ascii_control() => {
                let _ = write!(shown, "\\x{:02x}", u32::from(character));
            }
            _ if is_dangerous(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

pub(crate) fn is_dangerous(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    let is_noncharacter = u32::from(character) & 0xfffe == 0xfffe;
    is_noncharacter
        || matches!(character,
            '\u{80}'..='\u{9f}' | '\u{ad}' | '\u{61c}' | '\u{180e}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{fdd0}'..='\u{fdef}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e007f}')
}

/// The start of `text`, made visible, with an ellipsis if it has more than `limit` characters.
pub(crate) fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", visible(&text[..end]))),
        None => visible(text),
    }
}
