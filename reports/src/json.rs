//! The report as one line of JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::text::is_dangerous;

/// Writes one line of JSON that is safe to show.
pub fn write_json(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Inert))?;
    out.write_all(b"\n")
}

/// Escapes more than JSON asks for, as `--json` often ends up on a terminal or in a CI log.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W>(&mut self, out: &mut W, text: &str) -> io::Result<()>
    where
        W: ?Sized + Write,
    {
        write_inert(text, out)
    }
}

/// Writes JSON text, or part of a JSON string, with the same meaning and safe to show.
pub fn write_inert(text: &str, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let is_suspect = |byte: u8| byte >= 0x7f || byte == b'#';
    // Without an early exit, the loop is vectorised.
    if !text.bytes().fold(false, |any, byte| any | is_suspect(byte)) {
        return out.write_all(text.as_bytes());
    }
    let mut written = 0;
    for (at, character) in text.char_indices() {
        if (character > '~' && is_dangerous(character)) || text[at..].starts_with("##") {
            out.write_all(&text.as_bytes()[written..at])?;
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(out, "\\u{unit:04x}")?;
            }
            written = at + character.len_utf8();
        }
    }
    out.write_all(&text.as_bytes()[written..])
}
