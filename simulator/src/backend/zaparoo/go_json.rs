//! How Go's JSON package, and so Core, reads and writes values.

use serde_json::Value;

/// The member of an object whose name matches in any case, as Go's decoder finds it; or null.
pub(crate) fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    members
        .rfind(|(known, _)| known.eq_ignore_ascii_case(name))
        .map_or(&Value::Null, |(_, value)| value)
}

/// What Go's decoder says of a value that is not of the wanted type.
pub(crate) fn mismatch(value: &Value, wanted: &str) -> String {
    let seen = match value {
        Value::Array(_) => "array",
        Value::Object(_) => "object",
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        _ => "number",
    };
    format!("json: cannot unmarshal {seen} into Go value of type {wanted}")
}

/// An object without its null members, which Core leaves out.
pub(crate) fn present(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

pub(crate) fn without(mut object: Value, names: &[&str]) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|name, _| !names.contains(&&**name));
    }
    object
}
