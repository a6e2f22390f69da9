//! The headers that a script sets on an answer.

use std::collections::BTreeMap;

use hyper::{
    HeaderMap,
    header::{HeaderName, HeaderValue},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::message::Headers;

/// Headers by name. A header with a list of values is sent once for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeaderTable(BTreeMap<String, Values>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a header's value in quotes, or a list of them")]
#[schemars(inline)]
enum Values {
    One(String),
    Many(Vec<String>),
}

impl Values {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

impl HeaderTable {
    /// Adds a value, after any that the header already has.
    pub fn append(&mut self, name: impl Into<String>, value: impl Into<String>) {
        let (name, value) = (name.into(), value.into());
        let values = match self.0.remove(&name) {
            Some(earlier) => Values::Many([earlier.as_slice(), &[value]].concat()),
            None => Values::One(value),
        };
        self.0.insert(name, values);
    }

    pub(crate) fn to_map(&self) -> Result<HeaderMap, String> {
        let mut map = HeaderMap::new();
        for (name, values) in &self.0 {
            for value in values.as_slice() {
                let (name, value) = parse(name, value)?;
                map.append(name, value);
            }
        }
        Ok(map)
    }
}

pub(crate) fn parse(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let parsed = HeaderName::try_from(name).ok();
    parsed
        .zip(HeaderValue::from_bytes(value.as_bytes()).ok())
        .ok_or_else(|| format!("{name:?} with the value {value:?} cannot be an HTTP header"))
}

impl FromIterator<(String, String)> for HeaderTable {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut table = Self::default();
        for (name, value) in pairs {
            table.append(name, value);
        }
        table
    }
}

impl From<Headers> for HeaderTable {
    fn from(headers: Headers) -> Self {
        headers.into_iter().collect()
    }
}

impl<const N: usize> From<[(String, String); N]> for HeaderTable {
    fn from(pairs: [(String, String); N]) -> Self {
        pairs.into_iter().collect()
    }
}
