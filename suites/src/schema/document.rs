//! One JSON text of a schema, with what parsing it would lose.

use std::collections::HashSet;

use serde_json::Value;

use crate::error::LoadError;
use crate::source::Source;

#[derive(Debug)]
pub struct Document {
    /// Its path from the suite's folder.
    pub name: String,
    pub value: Value,
    /// Each number as it was written.
    pub numbers: Vec<String>,
}

impl Document {
    /// Refuses a key that occurs twice, as only the last would count.
    pub fn parse(name: &str, file: &Source) -> Result<Self, LoadError> {
        let value = file.json()?;
        let mut open = Vec::new();
        for (offset, token) in tokens(&file.text) {
            let is_key = || {
                file.text[offset + token.len()..]
                    .trim_start()
                    .starts_with(':')
            };
            match token {
                "{" => open.push(HashSet::new()),
                "}" => drop(open.pop()),
                _ if is_key() => {
                    let key = serde_json::from_str::<String>(token).unwrap_or_default();
                    if open.last_mut().is_some_and(|keys| !keys.insert(key)) {
                        let message = format!(
                            "the key {token} occurs twice in one object, and only the last would count"
                        );
                        return Err(file.error_at(offset, message));
                    }
                }
                _ => {}
            }
        }
        Ok(Self {
            name: name.to_owned(),
            value,
            numbers: numbers(&file.text),
        })
    }

    pub fn inline(name: &str, value: Value) -> Self {
        Self {
            name: name.to_owned(),
            numbers: numbers(&value.to_string()),
            value,
        }
    }

    /// The address that it gives itself.
    pub fn id(&self) -> Option<&str> {
        self.value.get("$id").or(self.value.get("id"))?.as_str()
    }

    /// Every member of every object in it, at any depth.
    pub fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        descendants(&self.value)
            .filter_map(Value::as_object)
            .flatten()
    }
}

/// A value and all that it holds.
pub fn descendants(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(
            value
                .as_object()
                .into_iter()
                .flat_map(|members| members.values()),
        );
        Some(value)
    })
}

fn numbers(json: &str) -> Vec<String> {
    let numbers = tokens(json).filter(|(_, token)| !token.starts_with(['"', '{', '}']));
    numbers.map(|(_, token)| token.to_owned()).collect()
}

/// The braces, strings and numbers of valid JSON, each with its offset.
fn tokens(json: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + json[end..].find(|c: char| "{}\"-".contains(c) || c.is_ascii_digit())?;
        let mut rest = json[start + 1..].bytes();
        let more = match json.as_bytes()[start] {
            b'{' | b'}' => 0,
            b'"' => {
                let mut escaped = false;
                1 + rest.position(|byte| {
                    let closes = byte == b'"' && !escaped;
                    escaped = byte == b'\\' && !escaped;
                    closes
                })?
            }
            _ => rest
                .take_while(|byte| b"0123456789.eE+-".contains(byte))
                .count(),
        };
        end = start + 1 + more;
        Some((start, &json[start..end]))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn no_string_passes_for_a_key_or_a_number(text in r#"[{}":\\\\a1 é-]{0,12}"#, number: i64) {
            let value = json!({ &text: [&text, number, { &text: true }], "other key": text });
            let file = Source::new("s.json", &format!("{value:#}"));
            prop_assert_eq!(Document::parse("s.json", &file).unwrap().numbers, [number.to_string()]);
        }
    }
}
