//! One part of a result: stdout, or a file that the program wrote.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::observation::Stream;

/// A longer part is compared by its digest, its length and its number of lines.
const LONGEST: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Empty,
    /// One JSON value over several lines.
    Document,
    /// A JSON value on each line. There may be only one.
    JsonLines,
    /// Whole lines of anything else.
    Lines,
    /// Text whose last line has no end.
    Text,
    Binary,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let Ok(text) = str::from_utf8(bytes) else {
            return Self::Binary;
        };
        // A line such as `42` is more likely plain text.
        let is_json = |text: &str| {
            text.trim_start().starts_with(['{', '['])
                && serde_json::from_str::<IgnoredAny>(text).is_ok()
        };
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        if text.trim().is_empty() {
            Self::Empty
        } else if lines.all(is_json) {
            Self::JsonLines
        } else if is_json(text) {
            Self::Document
        } else if text.ends_with('\n') {
            Self::Lines
        } else {
            Self::Text
        }
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Document | Self::JsonLines)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub format: Format,
    /// `text` only describes the bytes, which are too many or are not text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub digested: bool,
    /// Saved as a list of lines, so that a change reads well in a diff.
    #[serde(serialize_with = "as_lines", deserialize_with = "from_lines")]
    pub text: String,
}

fn as_lines<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(text.split_inclusive('\n'))
}

fn from_lines<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Vec::<String>::deserialize(deserializer)?.concat())
}

impl Part {
    pub fn new(bytes: &[u8]) -> Self {
        let format = Format::of(bytes);
        match str::from_utf8(bytes) {
            Ok(text) if text.len() <= LONGEST => Self {
                format,
                digested: false,
                text: text.into(),
            },
            _ => {
                let lines = memchr::memchr_iter(b'\n', bytes).count() as u64;
                Self::of_digest(format, bytes.len() as u64, lines, &Sha256::digest(bytes))
            }
        }
    }

    /// The format of a stream that was too long to keep is not known, so it counts as free text.
    pub fn of_stream(stream: &Stream) -> Self {
        match &stream.digest {
            Some(sum) => Self::of_digest(Format::Text, stream.length, stream.line_feeds, sum),
            None => Self::new(&stream.head),
        }
    }

    fn of_digest(format: Format, length: u64, lines: u64, sum: &[u8]) -> Self {
        let lines = match format {
            Format::Binary => String::new(),
            _ => format!(" in {lines} lines"),
        };
        let sum = hex::encode(sum);
        Self {
            format,
            digested: true,
            text: format!("{length} bytes{lines} with the SHA-256 {sum}"),
        }
    }

    /// The document, or each line's value. Nothing for plain text.
    pub fn values(&self) -> Option<Vec<Value>> {
        let values = serde_json::Deserializer::from_str(&self.text).into_iter();
        (self.format.is_json() && !self.digested).then(|| values.collect::<Result<_, _>>().ok())?
    }

    /// How many items its longest list has, or else how many records or lines it has.
    pub fn size(&self) -> (usize, &'static str) {
        fn longest(value: &Value) -> usize {
            match value {
                Value::Array(items) => items.len(),
                Value::Object(members) => members.values().map(longest).max().unwrap_or_default(),
                _ => 0,
            }
        }
        match self.values().as_deref() {
            Some([only]) => (longest(only), "items"),
            Some(records) => (records.len(), "records"),
            None => (self.text.lines().count(), "lines"),
        }
    }
}
