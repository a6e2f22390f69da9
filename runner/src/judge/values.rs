//! What it means for JSON values to be equal, ordered, or inside one another.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::{Number, Value};

/// As JSON Schema names it.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Key order does not matter and `1` equals `1.0`, but 64-bit integers are never rounded.
pub fn equal(left: &Value, right: &Value) -> bool {
    difference(left, right).is_none()
}

/// The first place where two values differ, as a JSONPath suffix, and what each has there.
pub fn difference<'a>(
    left: &'a Value,
    right: &'a Value,
) -> Option<(String, Option<&'a Value>, Option<&'a Value>)> {
    let below =
        |step: &dyn Fn() -> String, left: Option<&'a Value>, right: Option<&'a Value>| match left
            .zip(right)
        {
            Some((left, right)) => {
                difference(left, right).map(|(rest, left, right)| (step() + &rest, left, right))
            }
            None => Some((step(), left, right)),
        };
    match (left, right) {
        (Value::Array(ours), Value::Array(theirs)) => (0..ours.len().max(theirs.len()))
            .find_map(|index| below(&|| format!("[{index}]"), ours.get(index), theirs.get(index))),
        (Value::Object(ours), Value::Object(theirs)) => ours
            .keys()
            .chain(theirs.keys().filter(|key| !ours.contains_key(*key)))
            .find_map(|key| below(&|| format!(".{key}"), ours.get(key), theirs.get(key))),
        (Value::Number(ours), Value::Number(theirs))
            if compare_numbers(ours, theirs) == Some(Ordering::Equal) =>
        {
            None
        }
        _ => (left != right).then(|| (String::new(), Some(left), Some(right))),
    }
}

fn compare_numbers(left: &Number, right: &Number) -> Option<Ordering> {
    let whole = |number: &Number| {
        let float = || {
            number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < 1e30)
        };
        number
            .as_i128()
            .or_else(|| float().map(|float| float as i128))
    };
    match whole(left).zip(whole(right)) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Numbers by value, RFC 3339 times by their instant, other texts by their bytes.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right),
        (Value::String(left), Value::String(right)) => {
            match (left.parse::<Timestamp>(), right.parse::<Timestamp>()) {
                (Ok(left), Ok(right)) => Some(left.cmp(&right)),
                _ => Some(left.cmp(right)),
            }
        }
        _ => None,
    }
}

/// A text that equal values share, for sets.
pub fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(canonical).collect::<Vec<_>>().join(",")
        ),
        Value::Object(members) => {
            let mut members: Vec<String> = members
                .iter()
                .map(|(key, member)| format!("{key:?}:{}", canonical(member)))
                .collect();
            members.sort();
            format!("{{{}}}", members.join(","))
        }
        _ => value.to_string(),
    }
}

/// Where in `value`, at any depth, `needle` is, and the text or value that holds it.
///
/// A text is looked for, by `in_text`, inside strings and member names. An object matches one that
/// has at least its members. Anything else matches an equal value.
pub fn find(
    value: &Value,
    needle: &Value,
    in_text: &dyn Fn(&str) -> bool,
) -> Option<(String, String)> {
    let here = match (value, needle) {
        (Value::String(text), Value::String(_)) => in_text(text),
        (Value::Number(number), Value::String(text)) => number.to_string() == *text,
        _ => covers(value, needle),
    };
    match value {
        _ if here => Some((String::new(), value.to_string())),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            find(item, needle, in_text).map(|(rest, found)| (format!("[{index}]{rest}"), found))
        }),
        Value::Object(members) => members.iter().find_map(|(key, member)| {
            let in_key =
                (needle.is_string() && in_text(key)).then(|| (String::new(), format!("{key:?}")));
            in_key
                .or_else(|| find(member, needle, in_text))
                .map(|(rest, found)| (format!(".{key}{rest}"), found))
        }),
        _ => None,
    }
}

fn covers(value: &Value, part: &Value) -> bool {
    match (value, part) {
        (Value::Object(members), Value::Object(wanted)) => wanted.iter().all(|(key, wanted)| {
            members
                .get(key)
                .is_some_and(|member| covers(member, wanted))
        }),
        _ => equal(value, part),
    }
}
