//! What parsing loses: the digits of a number past 64 bits, and all but one value of a repeated key.
//! An assertion whose outcome could rest on either is not made.

use std::borrow::Borrow;
use std::collections::{BTreeSet, HashSet};

use clivet_suites::assertion::{Operator, Order, Selection};
use serde_json::Value;

use super::breach::Unjudged;

/// The keywords of a schema that look at a number's value, or may lead to one that does.
const NUMERIC_KEYWORDS: [&str; 7] = [
    "const",
    "enum",
    "uniqueItems",
    "inimum",
    "aximum",
    "multipleOf",
    "$ref",
];

pub fn rounded() -> Unjudged {
    Unjudged("the outcome rests on a number that is too large for 64 bits, and so was rounded; match its digits in `$.text` instead".into())
}

/// Whether `test` holds for a value, or for anything within it.
fn any(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(value)
        || match value {
            Value::Array(items) => items.iter().any(|item| any(item, test)),
            Value::Object(members) => members.values().any(|member| any(member, test)),
            _ => false,
        }
}

pub fn has_rounded_number(values: &[impl Borrow<Value>]) -> bool {
    let is_rounded = |value: &Value| {
        value.is_f64()
            && value
                .as_f64()
                .is_some_and(|number| number.abs() >= i64::MAX as f64)
    };
    values.iter().any(|value| any(value.borrow(), &is_rounded))
}

/// Rounding makes different numbers alike, but never like ones different. `holds` is before any `not`.
pub fn rests_on_rounding<V: Borrow<Value>>(
    operator: &Operator,
    selected: &[V],
    operand: &[V],
    holds: bool,
) -> bool {
    let has_digits = |value: &Value| {
        value
            .as_str()
            .is_some_and(|text| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let seeks_digits = || operand.iter().any(|value| any(value.borrow(), &has_digits));
    let may_rest = match operator {
        Operator::Equals(_) | Operator::SameSet(_) | Operator::Ordered(Order::As(_)) => {
            holds && has_rounded_number(operand)
        }
        Operator::Contains(_) | Operator::Lacks(_) => {
            match holds == matches!(operator, Operator::Contains(_)) {
                true => has_rounded_number(operand),
                false => seeks_digits(),
            }
        }
        Operator::Ordered(_) => holds,
        Operator::Matches(_) => true,
        Operator::Schema(schema) => {
            return has_rounded_number(selected) && {
                let source = schema.get().source().to_string();
                NUMERIC_KEYWORDS
                    .iter()
                    .any(|keyword| source.contains(keyword))
            };
        }
        Operator::Count { .. } | Operator::Absent => false,
    };
    may_rest && has_rounded_number(selected)
}

/// The keys that some object has twice.
#[derive(Default)]
pub struct RepeatedKeys(BTreeSet<String>);

impl RepeatedKeys {
    /// Adds those of a JSON text, or of several.
    pub fn scan(&mut self, json: &[u8]) {
        let (mut objects, mut string, mut at) = (Vec::<HashSet<String>>::new(), 0..0, 0);
        while let Some(&byte) = json.get(at) {
            match (byte, objects.last_mut()) {
                (b'"', _) => {
                    string.start = at;
                    at += 1;
                    while json.get(at).is_some_and(|byte| !b"\"\n".contains(byte)) {
                        at += if json[at] == b'\\' { 2 } else { 1 };
                    }
                    string.end = at + 1;
                }
                (b':', Some(keys)) if string.end > string.start => {
                    let key = json
                        .get(std::mem::take(&mut string))
                        .and_then(|key| serde_json::from_slice(key).ok());
                    self.0.extend(key.and_then(|key| keys.replace(key)));
                }
                (b'{', _) => objects.push(HashSet::new()),
                (b'}', _) => drop(objects.pop()),
                _ => {}
            }
            at += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses a selection that may pass through such a key, or whose values hold one.
    pub fn refuse(
        &self,
        selection: &Selection,
        selected: &[impl Borrow<Value>],
    ) -> Result<(), Unjudged> {
        let is_open = selection
            .select
            .iter()
            .any(|path| path.contains("..") || path.contains(".*"));
        let is_touched = |key: &&String| {
            let is_named = |path: &String| {
                path.split(|c: char| ".[]'\" @$()=!<>,".contains(c))
                    .any(|name| name == *key)
                    || path.contains(&format!("'{key}'"))
            };
            let has_key = |value: &Value| value.get(key).is_some();
            is_open
                || selection.select.iter().any(is_named)
                || selected.iter().any(|value| any(value.borrow(), &has_key))
        };
        self.0.iter().find(is_touched).map_or(Ok(()), |key| {
            Err(Unjudged(format!(
                "an object has the key `{key}` twice, and readers differ in which value they keep"
            )))
        })
    }
}
