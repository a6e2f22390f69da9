//! The text of a user's file, and strict parsing that keeps its positions.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clivet_simulator::credentials::{self, Found};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{LoadError, Place, unknown};

/// The largest suite, target, script or schema file.
pub const FILE_LIMIT: u64 = 16 << 20;

/// A shorter one could be a part of a message's own words.
const SHORTEST_SECRET: usize = 6;

#[derive(Debug, Default)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The file that it was read from.
    pub path: Option<PathBuf>,
    /// Built on first use, as a clean run asks for no line.
    line_feeds: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        // A multi-line string means the same whichever editor saved it.
        Self {
            name: name.into(),
            text: text.replace("\r\n", "\n"),
            ..Self::default()
        }
    }

    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut bytes))
            .map_err(|error| LoadError::new(&name, format!("cannot be read: {error}")))?;
        if bytes.len() as u64 > FILE_LIMIT {
            return Err(LoadError::new(&name, "is larger than the limit of 16 MiB"));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self {
            path: Some(path.to_owned()),
            ..Self::new(name, &text)
        };
        if malformed {
            let first = source
                .text
                .find(char::REPLACEMENT_CHARACTER)
                .unwrap_or_default();
            return Err(source.error_at(first, "this is not UTF-8; save the file as UTF-8"));
        }
        Ok(source)
    }

    /// `file:line` of a byte offset.
    pub fn locate(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.line_of(offset))
    }

    /// The error quotes its line, with each credential masked, as it often ends up in a CI log.
    pub fn error_at(&self, offset: usize, message: impl ToString) -> LoadError {
        let (mut place, mut message) = (self.place(offset), message.to_string());
        // In a list of arguments, a comma joins an option to its value.
        for joint in [",", "="] {
            let mut found = credentials::in_text(place.text.replace(',', joint).as_bytes());
            found.retain(|found| found.is_sure && place.text.get(found.range.clone()).is_some());
            for Found { range, value, .. } in found.into_iter().rev() {
                // Of the same width, so that the column still points right.
                let mask = "*".repeat(place.text[range.clone()].chars().count());
                if value.len() >= SHORTEST_SECRET {
                    message = message.replace(&value, &mask);
                }
                place.text.replace_range(range, &mask);
            }
        }
        LoadError {
            file: self.name.clone(),
            place: Some(Box::new(place)),
            message,
        }
    }

    /// An error at the first `token` from `offset` on. One that a matrix supplied stands earlier.
    pub fn error_near(&self, offset: usize, token: &str, message: impl ToString) -> LoadError {
        let in_word = |c: char| c.is_alphanumeric() || "-_".contains(c);
        let whole = |&at: &usize| {
            let (before, after) = (&self.text[..at], &self.text[at + token.len()..]);
            let line = before.rsplit('\n').next().unwrap_or_default();
            let joined = (token.starts_with(in_word) && before.ends_with(in_word))
                || (token.ends_with(in_word) && after.starts_with(in_word));
            !joined && !line.trim_start().starts_with('#')
        };
        let places: Vec<usize> = self
            .text
            .match_indices(token)
            .map(|(at, _)| at)
            .filter(whole)
            .collect();
        let nearest = places.iter().find(|&&at| at >= offset).or(places.last());
        self.error_at(nearest.copied().unwrap_or(offset), message)
    }

    fn line_of(&self, offset: usize) -> usize {
        let line_feeds = self
            .line_feeds
            .get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        line_feeds.partition_point(|&at| at < offset) + 1
    }

    fn place(&self, offset: usize) -> Place {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        Place {
            line: self.line_of(offset),
            column: before[start..].chars().count() + 1,
            text: self.text[start..]
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned(),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        T::deserialize(self.tree()?.into_deserializer()).map_err(|error| self.explain(&error))
    }

    pub(crate) fn tree(&self) -> Result<Spanned<DeValue<'_>>, LoadError> {
        let table = DeTable::parse(&self.text)
            .map_err(|error| with_lookalike_named(self.explain(&error)))?;
        let mut tree = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        dates_to_text(tree.get_mut());
        Ok(tree)
    }

    pub(crate) fn explain(&self, error: &toml::de::Error) -> LoadError {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let kinds = [("unknown field", "key"), ("unknown variant", "value")];
        let kind = kinds.iter().find(|(start, _)| message.starts_with(start));
        let message = match (kind, quoted.next()) {
            (Some((_, kind)), Some(name)) => unknown(kind, name, quoted),
            _ => message.replace("missing field", "missing key"),
        };
        self.error_at(error.span().map_or(0, |span| span.start), message)
    }

    pub fn json(&self) -> Result<serde_json::Value, LoadError> {
        serde_json::from_str(&self.text).map_err(|error| {
            let lines = self
                .text
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1));
            let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            self.error_at(
                self.text.floor_char_boundary(offset),
                format!("not JSON: {error}"),
            )
        })
    }
}

/// Word processors and web pages swap in characters that look like the right ones.
fn with_lookalike_named(mut error: LoadError) -> LoadError {
    let is_lookalike = |c: &char| !c.is_ascii() && !c.is_alphanumeric();
    if let Some(c) = error
        .place
        .as_ref()
        .and_then(|place| place.text.chars().find(is_lookalike))
    {
        error.message += &format!(
            " (this line has U+{:04X}; TOML needs plain spaces and straight quotes)",
            u32::from(c)
        );
    }
    error
}

/// JSON has no dates, so a bare TOML date stands for its text.
fn dates_to_text(value: &mut DeValue<'_>) {
    match value {
        DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
        DeValue::Array(items) => items
            .iter_mut()
            .for_each(|item| dates_to_text(item.get_mut())),
        DeValue::Table(table) => table
            .iter_mut()
            .for_each(|(_, item)| dates_to_text(item.get_mut())),
        _ => {}
    }
}

/// A value with the offset at which its file gives it.
#[derive(Clone, Debug, Default)]
pub struct At<T> {
    pub offset: usize,
    pub value: T,
}

impl<T> From<T> for At<T> {
    fn from(value: T) -> Self {
        Self { offset: 0, value }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for At<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<T>::deserialize(deserializer)?;
        Ok(Self {
            offset: spanned.span().start,
            value: spanned.into_inner(),
        })
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<T>()
    }
}
