//! Values that are made up to fit a result's schema.

use serde_json::{Map, Value};

const TIME: &str = "2026-01-02T03:04:05Z";
/// The first bytes of a PNG file.
const BASE64: &str = "iVBORw0KGgo=";
/// Members that would send a client elsewhere, or tell it of a failure.
const LEFT_OUT: [&str; 4] = ["error", "localPath", "nextCursor", "pagination"];

/// The least that the schema allows: its required members, with nothing in them.
pub fn empty(schema: &Value) -> Value {
    made_up(schema, "", None)
}

/// A value with every member, and one entry in each list.
pub fn full(schema: &Value) -> Value {
    made_up(schema, "", Some(1))
}

/// `number` is the id of a full value. Without one, the value is empty.
fn made_up(schema: &Value, name: &str, number: Option<usize>) -> Value {
    if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
        return fixed.clone();
    }
    if let Some(first) = schema["oneOf"]
        .get(0)
        .filter(|_| schema.get("type").is_none())
    {
        return made_up(first, name, number);
    }
    let kinds = schema["type"]
        .as_array()
        .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    if number.is_none() && kinds.iter().any(|kind| kind == "null") {
        return Value::Null;
    }
    match kinds
        .iter()
        .filter_map(Value::as_str)
        .find(|kind| *kind != "null")
    {
        Some("object") if schema.get("minProperties").is_some() => {
            serde_json::json!({ "sample": made_up(&schema["additionalProperties"], name, number) })
        }
        Some("object") => {
            let is_wanted = |name: &str| {
                is_required(schema, name) || (number.is_some() && !LEFT_OUT.contains(&name))
            };
            let wanted = members(schema).filter(|(name, _)| is_wanted(name));
            let made = wanted.map(|(name, member)| (name.clone(), made_up(member, name, number)));
            made.collect::<Map<_, _>>().into()
        }
        Some("array") => number
            .iter()
            .map(|_| made_up(&schema["items"], name, number))
            .collect(),
        Some("string") => text(schema, name, number).into(),
        Some("integer" | "number") => number.unwrap_or_default().into(),
        Some("boolean") => false.into(),
        _ => Value::Null,
    }
}

fn text(schema: &Value, name: &str, number: Option<usize>) -> String {
    match number {
        _ if schema["format"] == "date-time" => TIME.into(),
        None if schema.get("minLength").is_none() => String::new(),
        _ if schema["contentEncoding"] == "base64" => BASE64.into(),
        _ if name == "pin" => "123456".into(),
        _ if name == "systemId" => "SNES".into(),
        Some(number) if name == "id" || name.ends_with("Id") => number.to_string(),
        _ => "Sample".into(),
    }
}

fn members(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_required(schema: &Value, name: &str) -> bool {
    let mut required = schema["required"].as_array().into_iter().flatten();
    required.any(|required| required == name)
}

/// Adds the required members that a value lacks, at any depth.
pub fn complete(value: &mut Value, schema: &Value) {
    match value {
        _ if schema["type"] == "null" => *value = Value::Null,
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| complete(item, &schema["items"])),
        Value::Object(given) => {
            for (name, member) in members(schema) {
                match given.get_mut(name) {
                    Some(value) => complete(value, member),
                    None if is_required(schema, name) => {
                        drop(given.insert(name.clone(), empty(member)))
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}

/// Fills up the lists at the top of a value to `length` entries.
pub fn lengthen(value: &mut Value, schema: &Value, length: usize) {
    let fill = |list: &mut Value, schema: &Value| {
        if let Value::Array(items) = list {
            let numbers = items.len() + 1..=length;
            items.extend(numbers.map(|number| made_up(&schema["items"], "", Some(number))));
        }
    };
    fill(value, schema);
    for (name, member) in members(schema) {
        value
            .get_mut(name)
            .into_iter()
            .for_each(|list| fill(list, member));
    }
}
