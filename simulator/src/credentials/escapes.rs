//! Reads text through its percent, JSON and XML escapes, and keeps the way back to each byte.

use std::ops::Range;

/// A URL in JSON in a form is escaped three times.
const DEEPEST: usize = 3;

/// A text with some levels of escapes removed.
pub struct View<'a> {
    pub bytes: &'a [u8],
    levels: &'a [Vec<Anchor>],
}

/// The end of one escape, before and after its removal.
struct Anchor {
    plain: usize,
    escaped: usize,
}

impl View<'_> {
    /// Where a part of this view lies in the original text.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        self.position(range.start)..self.position(range.end)
    }

    fn position(&self, at: usize) -> usize {
        self.levels.iter().rev().fold(at, |at, anchors| {
            let passed = anchors.partition_point(|anchor| anchor.plain <= at);
            let last = anchors[..passed].last();
            last.map_or(at, |anchor| anchor.escaped + at - anchor.plain)
        })
    }
}

/// Shows `visit` the text as it is, and again after each level of escapes that it has.
pub fn views(text: &[u8], mut visit: impl FnMut(&View)) {
    let mut levels = Vec::new();
    let mut plain: Option<Vec<u8>> = None;
    loop {
        let bytes = plain.as_deref().unwrap_or(text);
        visit(&View {
            bytes,
            levels: &levels,
        });
        let Some((next, anchors)) = (levels.len() < DEEPEST).then(|| unescape(bytes)).flatten()
        else {
            return;
        };
        levels.push(anchors);
        plain = Some(next);
    }
}

/// Writes `new` over `old`, which `escaped` spells. A character that stays the same keeps its escape.
/// The two have the same length, and `new` differs only in characters that need no escape.
pub fn overlay(escaped: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut written = None;
    views(escaped, |view| {
        if view.bytes.len() == old.len() {
            let mut bytes = Vec::new();
            for (at, (old, new)) in old.iter().zip(new).enumerate() {
                if old == new {
                    bytes.extend(&escaped[view.original(at..at + 1)]);
                } else {
                    bytes.push(*new);
                }
            }
            written = Some(bytes);
        }
    });
    written.unwrap_or_else(|| new.iter().copied().filter(u8::is_ascii_graphic).collect())
}

fn unescape(text: &[u8]) -> Option<(Vec<u8>, Vec<Anchor>)> {
    let (mut plain, mut anchors, mut done) = (Vec::new(), Vec::new(), 0);
    for at in memchr::memchr3_iter(b'%', b'\\', b'&', text) {
        if at < done {
            continue;
        }
        let rest = &text[at..];
        let length = if let Some(byte) = rest.strip_prefix(b"%").and_then(|rest| hex(rest, 2)) {
            plain.extend(&text[done..at]);
            plain.push(byte as u8);
            3
        } else if let Some((character, length)) = json_escape(rest).or_else(|| entity(rest)) {
            plain.extend(&text[done..at]);
            plain.extend(character.encode_utf8(&mut [0; 4]).bytes());
            length
        } else {
            continue;
        };
        done = at + length;
        anchors.push(Anchor {
            plain: plain.len(),
            escaped: done,
        });
    }
    (done > 0).then(|| {
        plain.extend(&text[done..]);
        (plain, anchors)
    })
}

fn json_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| Some(hex(text.get(at..)?.strip_prefix(b"\\u")?, 4)? as u16);
    match text.strip_prefix(b"\\")?.first()? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        // A shell escapes any punctuation.
        byte if byte.is_ascii_punctuation() => Some((char::from(*byte), 2)),
        _ => {
            let units = [unit(0)?].into_iter().chain(unit(6));
            let character = char::decode_utf16(units).next()?.ok()?;
            Some((character, 6 * character.len_utf16()))
        }
    }
}

fn entity(text: &[u8]) -> Option<(char, usize)> {
    let rest = text.strip_prefix(b"&")?;
    let length = rest.iter().take(9).position(|byte| *byte == b';')?;
    let character = match str::from_utf8(&rest[..length]).ok()? {
        "amp" => '&',
        "apos" => '\'',
        "gt" => '>',
        "lt" => '<',
        "quot" => '"',
        name => {
            let number = name.strip_prefix('#')?;
            let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |n| (n, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
    };
    Some((character, length + 2))
}

fn hex(text: &[u8], digits: usize) -> Option<u32> {
    let mut digits = text.get(..digits)?.iter();
    digits.try_fold(0, |sum, byte| {
        Some(sum * 16 + char::from(*byte).to_digit(16)?)
    })
}
