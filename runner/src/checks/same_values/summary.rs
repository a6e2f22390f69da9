//! Boils JSON of any size down to a bounded set of facts that can be compared between runs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use clivet_suites::Decimal;

/// How many values, from the start, are also known singly.
const SINGLE_VALUES: usize = 1_000;
/// How many columns are kept apart. Objects that are keyed by ids have many more.
const COLUMNS: usize = 5_000;
/// A longer text is described, because half of a secret could not be masked.
const QUOTED_BYTES: usize = 200;

/// What a fact is about. A column is all the numbers, or all the other values, that one path with `[*]` selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Value {
        place: u64,
        column: u64,
    },
    Count {
        column: u64,
    },
    /// All of its values, in any order.
    Content {
        column: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Fact {
    /// Equal in two runs when the fact is.
    pub digest: u64,
    pub path: String,
    pub is_number: bool,
    /// A single value, as it was printed.
    pub shown: String,
    /// How many values came before its first.
    pub position: usize,
}

#[derive(Default)]
pub struct Summary {
    pub facts: HashMap<Subject, Fact>,
    values: usize,
    columns: usize,
}

/// One step of the path to the current value. The outermost is the list of all documents.
struct Level<'j> {
    /// The hashes of the path as far as the container: with its indices, and without.
    parent: (u64, u64),
    step: Step<'j>,
}

#[derive(Hash)]
enum Step<'j> {
    Index(usize),
    /// `None` until the member's name has come.
    Name(Option<Cow<'j, str>>),
}

impl Level<'_> {
    fn hashes(&self) -> (u64, u64) {
        let name = match &self.step {
            Step::Name(name) => name.as_ref(),
            Step::Index(_) => None,
        };
        (
            hash((self.parent.0, &self.step)),
            hash((self.parent.1, name)),
        )
    }

    fn advance(&mut self) {
        self.step = match self.step {
            Step::Index(index) => Step::Index(index + 1),
            Step::Name(_) => Step::Name(None),
        };
    }
}

impl Summary {
    /// `json` is one valid document, or several.
    pub fn of(json: &[u8]) -> Self {
        let (mut summary, text) = (Self::default(), String::from_utf8_lossy(json));
        let mut levels = vec![Level {
            parent: (0, 0),
            step: Step::Index(0),
        }];
        for token in tokens(&text) {
            let Some(level) = levels.last_mut() else {
                break;
            };
            match (token, &mut level.step) {
                ("{" | "[", _) => {
                    let step = if token == "{" {
                        Step::Name(None)
                    } else {
                        Step::Index(0)
                    };
                    let parent = level.hashes();
                    levels.push(Level { parent, step });
                    continue;
                }
                ("}" | "]", _) => drop(levels.pop()),
                (_, Step::Name(name @ None)) => {
                    *name = Some(unescaped(token));
                    continue;
                }
                _ => {
                    let hashes = level.hashes();
                    summary.add(token, hashes, &levels);
                }
            }
            levels.last_mut().map(Level::advance);
        }
        summary
    }

    fn add(&mut self, token: &str, (place, path): (u64, u64), levels: &[Level]) {
        let is_number = token.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let digest = match token {
            _ if is_number => hash(Decimal::of(token)),
            _ if token.starts_with('"') => hash(('"', unescaped(token))),
            literal => hash(literal),
        };
        let mut column = hash((path, is_number));
        let is_new = !self.facts.contains_key(&Subject::Count { column });
        let is_kept_apart = !is_new || self.columns < COLUMNS;
        self.columns += usize::from(is_new);
        let position = self.values;
        let fact = |path, digest, shown| Fact {
            digest,
            path,
            is_number,
            shown,
            position,
        };
        if !is_kept_apart {
            column = hash(is_number);
        }
        if position < SINGLE_VALUES {
            let single = fact(spelled(levels, true), digest, quoted(token).into());
            self.facts.insert(Subject::Value { place, column }, single);
        }
        let of_column = [
            (Subject::Count { column }, 1),
            (Subject::Content { column }, digest),
        ];
        for (subject, more) in of_column {
            let sum = self.facts.entry(subject).or_insert_with(|| {
                let path = if is_kept_apart {
                    spelled(levels, false)
                } else {
                    "`$..*`".into()
                };
                fact(path, 0, String::new())
            });
            sum.digest = sum.digest.wrapping_add(more);
        }
        self.values += 1;
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Brackets and scalars. In valid JSON, commas and colons add nothing to those.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |it: char| it.is_ascii_whitespace() || it == ',' || it == ':';
    std::iter::from_fn(move || {
        text = text.trim_start_matches(is_gap);
        let length = match text.as_bytes() {
            [] => return None,
            [b'{' | b'}' | b'[' | b']', ..] => 1,
            bytes @ [b'"', ..] => {
                let mut at = 1;
                loop {
                    at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
                    if bytes[at] == b'"' {
                        break at + 1;
                    }
                    at += 2;
                }
            }
            _ => text
                .find(|it| is_gap(it) || it == '}' || it == ']')
                .unwrap_or(text.len()),
        };
        let (token, rest) = text.split_at(length);
        text = rest;
        Some(token)
    })
}

fn unescaped(string: &str) -> Cow<'_, str> {
    let decoded = string
        .contains('\\')
        .then(|| serde_json::from_str::<String>(string).ok());
    decoded
        .flatten()
        .map_or(string.trim_matches('"').into(), Cow::Owned)
}

fn quoted(text: &str) -> Cow<'_, str> {
    match text.len() {
        ..=QUOTED_BYTES => text.into(),
        length => format!("({length} bytes)").into(),
    }
}

/// The path within the current document. With `indices`, a document after the first is named too.
fn spelled(levels: &[Level], indices: bool) -> String {
    const DEEPEST: usize = 20;
    let mut path = String::from("$");
    for level in levels.iter().skip(1).take(DEEPEST) {
        path += &match &level.step {
            Step::Name(name) => format!(".{}", quoted(name.as_deref().unwrap_or_default())),
            Step::Index(index) if indices => format!("[{index}]"),
            Step::Index(_) => "[*]".into(),
        };
    }
    match levels[0].step {
        Step::Index(index @ 1..) if indices => format!("`{path}` of record {}", index + 1),
        _ => format!("`{path}`"),
    }
}
