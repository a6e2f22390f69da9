//! One command of a sweep, and the command lines that run it.

use clivet_suites::placeholder::as_text;
use serde_json::{Map, Value, json};

use crate::checks::catalog;

pub struct Command {
    /// Its name.
    pub words: Vec<String>,
    pub line: Line,
    /// Its entry in a catalog, and what an earlier sweep saw of it.
    pub known: Map<String, Value>,
}

/// A list of arguments, or a table that has one as `args`.
#[derive(Clone, PartialEq)]
pub struct Line {
    pub value: Value,
    /// The target or the suite gave it, so it is no guess.
    pub is_sample: bool,
}

impl Command {
    /// From what a JSONPath selects: a name, an entry with `words`, or a run with a `line` too.
    pub fn selected(value: Value) -> Option<Self> {
        let known = match value {
            Value::Object(members) => members,
            name => Map::from_iter([("words".to_owned(), json!(catalog::words(&name)))]),
        };
        let words = texts(known.get("words")?);
        let line = Line {
            value: known.get("line").cloned().unwrap_or_else(|| json!(words)),
            is_sample: known.get("sample") == Some(&Value::Bool(true)),
        };
        (!words.is_empty()).then_some(Self { words, line, known })
    }

    /// From a placeholder's value, where a command has no name but its whole line.
    pub fn given(lines: &Value) -> Vec<Self> {
        let lines = lines
            .as_array()
            .into_iter()
            .flatten()
            .cloned()
            .map(Line::sample);
        let commands = lines.map(|line| Self {
            words: line.args(),
            line,
            known: Map::new(),
        });
        commands.collect()
    }

    /// Whether the line runs this command, and not one below it.
    pub fn is_run_by(&self, line: &Line) -> bool {
        let below = self.known.get("subcommands").map(texts).unwrap_or_default();
        let args = line.args();
        let rest = args.strip_prefix(&self.words[..]);
        rest.is_some_and(|rest| rest.first().is_none_or(|next| !below.contains(next)))
    }

    /// What assertions see as `$.swept`.
    pub fn description(&self, line: &Line) -> Map<String, Value> {
        let mut members = self.known.clone();
        members.insert("words".into(), json!(self.words));
        members.insert("line".into(), line.value.clone());
        members.insert("sample".into(), line.is_sample.into());
        members
    }
}

impl Line {
    pub fn guessed(args: Vec<String>) -> Self {
        Self {
            value: args.into(),
            is_sample: false,
        }
    }

    /// Reads one line, or a list of lines.
    pub fn samples(value: Value) -> Vec<Self> {
        let lines = match value {
            Value::Array(items) if !items.first().is_some_and(Value::is_string) => items,
            line => vec![line],
        };
        lines.into_iter().map(Self::sample).collect()
    }

    fn sample(value: Value) -> Self {
        Self {
            value,
            is_sample: true,
        }
    }

    pub fn args(&self) -> Vec<String> {
        texts(self.value.get("args").unwrap_or(&self.value))
    }

    /// Another command's arguments, with this line's options and environment. None if it has neither.
    pub fn lent_to(&self, args: &[String]) -> Option<Self> {
        let options = self
            .args()
            .into_iter()
            .skip_while(|word| !word.starts_with("--"));
        let whole: Vec<String> = args.iter().cloned().chain(options).collect();
        let has_options = whole.len() > args.len();
        let mut line = Self::guessed(whole);
        match self.value.get("env") {
            Some(env) => line.value = json!({ "args": line.value, "env": env }),
            None if has_options => {}
            None => return None,
        }
        Some(line)
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(_) => Vec::new(),
        word => vec![as_text(word)],
    }
}
