//! JSON that is kept as text.

use std::{fmt, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::{Value, value::RawValue};

/// One JSON value, kept as its compact text. It serialises as the value.
#[derive(Clone, Debug)]
pub struct Json(Arc<RawValue>);

impl Json {
    pub(crate) fn of(value: &impl Serialize) -> Self {
        let raw = serde_json::value::to_raw_value(value);
        Self(
            raw.expect("the simulator's own values have only text keys")
                .into(),
        )
    }

    /// The compact text.
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// The value, or its text where a `Value` cannot hold it.
    pub fn value(&self) -> Value {
        value_or_text(self.text())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// The value of a text, or the text itself where a `Value` cannot hold it.
pub(crate) fn value_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// Appends JSON text, with the characters escaped that mean something to HTML or JavaScript.
pub(crate) fn push_escaped(out: &mut String, json: &str) {
    let bytes = json.as_bytes();
    if memchr::memchr3(b'<', b'>', b'&', bytes).is_none() && json.is_ascii() {
        return out.push_str(json);
    }
    let separators = memchr::memchr_iter(0xE2, bytes)
        .filter(|&at| json[at..].starts_with(['\u{2028}', '\u{2029}']));
    let mut places: Vec<_> = memchr::memchr3_iter(b'<', b'>', b'&', bytes)
        .chain(separators)
        .collect();
    places.sort_unstable();
    let mut copied = 0;
    for (at, character) in places
        .into_iter()
        .filter_map(|at| Some((at, json[at..].chars().next()?)))
    {
        out.extend([
            &json[copied..at],
            &format!("\\u{:04x}", u32::from(character)),
        ]);
        copied = at + character.len_utf8();
    }
    out.push_str(&json[copied..]);
}
