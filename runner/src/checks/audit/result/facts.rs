//! A result as a flat list of small facts, so that JSON and plain text are compared in one way.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::Part;

/// One line of text, or one scalar of JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    /// The part, and for JSON the path without its indices, such as `stdout.items[].name`.
    pub place: Arc<str>,
    pub text: Box<str>,
    pub is_json: bool,
}

const EFFORT: &str = "attempts?|retry|retries|retried|tries|requests|request_?count|api_?calls";

/// A count of the program's own attempts rightly grows under a fault.
static EFFORT_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)(?:[._-]|num|total)(?:{EFFORT})(?:_?(?:count|made|used))?$"
    ))
});

/// Such counts in a sentence, and times like "a minute ago", which change too seldom for replays to show it.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    let age = r"(?:(?:about|over|almost|less than) )?(?:an?|[0-9]+) ?[a-z]+ ago";
    pattern(&format!(
        r"(?i-u)\b(?:{age}|[0-9]+ (?:request|{EFFORT})|(?:{EFFORT})[:= ]+[0-9]+)\b"
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Fact {
    /// A time or a path is one word, so that it varies as a whole.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let parts = self
            .text
            .split(|c: char| c.is_whitespace() || ",;=()[]{}<>|\"'".contains(c));
        parts.filter(|word| !word.is_empty())
    }
}

pub fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

/// With `as_text`, even JSON is taken line by line.
pub fn add(name: &str, part: &Part, as_text: bool, facts: &mut Vec<Fact>) {
    let place: Arc<str> = name.into();
    match part.values().filter(|_| !as_text) {
        Some(values) => values
            .iter()
            .for_each(|value| add_value(&place, "", value, facts)),
        None => {
            let lines = part
                .text
                .split(['\n', '\r'])
                .filter(|line| !line.trim().is_empty());
            facts.extend(lines.map(|line| Fact {
                place: place.clone(),
                text: steady(line).into(),
                is_json: false,
            }));
        }
    }
}

fn steady(text: &str) -> Cow<'_, str> {
    PASSING.replace_all(text, "…")
}

/// `keys` are the member names on the way that are data, such as ids, and not part of the shape.
fn add_value(place: &Arc<str>, keys: &str, value: &Value, facts: &mut Vec<Fact>) {
    match value {
        // Like an empty list, it holds nothing that could be lost.
        Value::Null => {}
        Value::Number(_) if EFFORT_NAME.is_match(place) => {}
        Value::Array(items) => {
            let place = format!("{place}[]").into();
            items
                .iter()
                .for_each(|item| add_value(&place, keys, item, facts));
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            for (key, member) in members {
                match has_digit(key) {
                    true => add_value(
                        &format!("{place}.*").into(),
                        &format!("{keys}{key} = "),
                        member,
                        facts,
                    ),
                    false => add_value(&format!("{place}.{key}").into(), keys, member, facts),
                }
            }
        }
        scalar => facts.push(Fact {
            place: place.clone(),
            text: format!("{keys}{}", steady(&scalar.to_string())).into(),
            is_json: true,
        }),
    }
}
