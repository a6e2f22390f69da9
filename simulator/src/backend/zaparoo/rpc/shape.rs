//! Decodes and validates a value by its schema, as Core's decoder and validator would.

use serde_json::{Map, Value};

use super::duration;
use crate::backend::zaparoo::go_json::mismatch;

/// What Core's decoder and validator know of a value. The schema's rules across members are left to handlers.
#[derive(Default)]
pub(super) struct Shape {
    schema: Map<String, Value>,
    kind: String,
    required: bool,
    members: Vec<(String, Shape)>,
    /// Of a list's items, or of a map's values.
    items: Option<Box<Shape>>,
}

/// A value of the wrong JSON type, in the words of Go's decoder.
pub(super) struct Mismatch(pub String);

/// Digits, perhaps with a sign and a fraction.
fn is_decimal(text: &str) -> bool {
    text.strip_prefix(['-', '+'])
        .unwrap_or(text)
        .splitn(2, '.')
        .all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Shape {
    pub fn of(schema: &Value) -> Self {
        let choices = || {
            ["anyOf", "oneOf"]
                .into_iter()
                .filter_map(|key| schema[key].as_array())
                .flatten()
        };
        let forms: Vec<_> = if schema.get("type").is_some() {
            vec![schema]
        } else {
            choices().filter(|form| form["type"] == "object").collect()
        };
        let mut members = Vec::new();
        for form in &forms {
            for (name, member) in form["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, member)| member.is_object())
            {
                let required = form["required"]
                    .as_array()
                    .is_some_and(|names| names.iter().any(|required| required == name));
                members.push((
                    name.clone(),
                    Self {
                        required,
                        ..Self::of(member)
                    },
                ));
            }
        }
        let kind = forms
            .first()
            .and_then(|form| form["type"].as_str().or(form["type"][0].as_str()));
        let items = [&schema["items"], &schema["additionalProperties"]]
            .into_iter()
            .find(|items| items.is_object());
        Self {
            schema: schema.as_object().cloned().unwrap_or_default(),
            kind: kind.unwrap_or_default().into(),
            required: false,
            members,
            items: items.map(|items| Box::new(Self::of(items))),
        }
    }

    /// Checks types, gives members their proper spelling, and drops those that are null or unknown.
    pub fn decode(&self, value: Value, ignored: &[String]) -> Result<Value, Mismatch> {
        let item = |value| {
            self.items
                .as_ref()
                .map_or(Ok(Value::Null), |items| items.decode(value, &[]))
        };
        Ok(match (&*self.kind, value) {
            ("string", Value::Null) => "".into(),
            ("object", Value::Null) => Map::new().into(),
            ("object", Value::Object(map)) if self.items.is_some() => map
                .into_iter()
                .map(|(name, value)| Ok((name, item(value)?)))
                .collect::<Result<_, _>>()?,
            ("object", Value::Object(map)) => self.decode_members(map, ignored)?.into(),
            ("array", Value::Array(items)) => {
                items.into_iter().map(item).collect::<Result<_, _>>()?
            }
            ("string", value @ Value::String(_))
            | ("boolean", value @ Value::Bool(_))
            | ("number", value @ Value::Number(_)) => value,
            ("integer", value) if value.is_i64() => value,
            // A schema that was not read takes anything.
            ("", value) if self.schema.is_empty() => value,
            (kind, value) => return Err(Mismatch(mismatch(&value, kind))),
        })
    }

    fn decode_members(
        &self,
        given: Map<String, Value>,
        ignored: &[String],
    ) -> Result<Map<String, Value>, Mismatch> {
        let mut decoded = Map::new();
        for (name, value) in given {
            match self
                .members
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(&name) && !ignored.contains(known))
            {
                // A nested object is a patch, in which null means something. Its handler reads it.
                Some((known, shape)) if shape.kind == "object" && shape.items.is_none() => {
                    drop(decoded.insert(known.clone(), value))
                }
                Some((known, _)) if value.is_null() => drop(decoded.shift_remove(known)),
                Some((known, shape)) => {
                    drop(decoded.insert(known.clone(), shape.decode(value, &[])?))
                }
                None if self.schema.get("additionalProperties") == Some(&Value::Bool(false)) => {
                    return Err(Mismatch(format!("json: unknown field {name:?}")));
                }
                None => {}
            }
        }
        Ok(decoded)
    }

    /// Adds one clause for each member that breaks a rule, in the schema's order.
    pub fn validate(
        &self,
        name: &str,
        value: &Value,
        is_system: &dyn Fn(&str) -> bool,
        clauses: &mut Vec<String>,
    ) {
        let names_system = self
            .schema
            .get("description")
            .and_then(Value::as_str)
            .is_some_and(|text| text.starts_with("a known system id"));
        match (self.broken_rule(name, value), value) {
            (Some(rule), _) => clauses.push(format!("{} {rule}", name.to_lowercase())),
            (_, Value::String(id)) if names_system && !id.is_empty() && !is_system(id) => {
                clauses.push(format!("system {id:?} not found"))
            }
            (_, Value::Object(_)) => self
                .members
                .iter()
                .for_each(|(name, shape)| shape.validate(name, &value[name], is_system, clauses)),
            (_, Value::Array(items)) => {
                for (shape, (index, item)) in
                    self.items.iter().cycle().zip(items.iter().enumerate())
                {
                    shape.validate(&format!("{name}[{index}]"), item, is_system, clauses);
                }
            }
            _ => {}
        }
    }

    fn broken_rule(&self, name: &str, value: &Value) -> Option<String> {
        let bound = |key, broken: &dyn Fn(f64) -> bool| {
            self.schema
                .get(key)
                .filter(|bound| bound.as_f64().is_some_and(broken))
        };
        match value {
            Value::Null if self.required && self.kind == "integer" => {
                Some("must be greater than 0".into())
            }
            _ if self.required && (value.is_null() || value == "") => Some("is required".into()),
            Value::Number(number) => {
                let number = number.as_f64()?;
                match (
                    bound("minimum", &|least| number < least),
                    bound("maximum", &|most| number > most),
                ) {
                    (Some(least), _) if least == 1 => Some("must be greater than 0".into()),
                    (Some(least), _) => Some(format!("must be greater than or equal to {least}")),
                    (_, Some(most)) if name == "audioVolume" => {
                        Some(format!("must be less than or equal to {most}"))
                    }
                    (_, most) => most.map(|most| format!("must be at most {most}")),
                }
            }
            Value::String(text) => {
                if let Some(Value::Array(choices)) = self.schema.get("enum") {
                    let named = choices
                        .iter()
                        .filter_map(Value::as_str)
                        .filter(|choice| !choice.is_empty());
                    return (!choices.contains(value)).then(|| {
                        format!("must be one of: {}", named.collect::<Vec<_>>().join(" "))
                    });
                }
                let length = text.chars().count() as f64;
                let form = self.broken_form(name, text).map(str::to_owned);
                match (
                    bound("minLength", &|least| length < least),
                    bound("maxLength", &|most| length > most),
                ) {
                    // Core asks whether a PIN is a number before it asks how long it is.
                    _ if name == "pin" && form.is_some() => form,
                    (Some(least), _) => Some(format!("must be at least {least}")),
                    (_, Some(most)) => Some(format!("must be at most {most}")),
                    _ => form,
                }
            }
            _ => None,
        }
    }

    fn broken_form(&self, name: &str, text: &str) -> Option<&'static str> {
        let formed = self.schema.contains_key("pattern")
            || self
                .schema
                .get("format")
                .is_some_and(|format| format == "uri");
        if !formed || (text.is_empty() && name != "pin") {
            return None;
        }
        let (holds, clause) = match name {
            "letter" => (
                matches!(text.trim().as_bytes(), b"0-9" | b"#" | [b'a'..=b'z' | b'A'..=b'Z']),
                "must be A-Z, 0-9, or #",
            ),
            "data" => (
                hex::decode(text.replace(' ', "")).is_ok_and(|data| !data.is_empty()),
                r#"must be valid hex data (e.g., "AABBCC" or "AA BB CC")"#,
            ),
            "sha256" => (
                hex::decode(text).is_ok_and(|digest| digest.len() == 32),
                "failed hexadecimal validation",
            ),
            "pin" => (is_decimal(text), "failed numeric validation"),
            "claimUrl" => (
                text.parse::<hyper::Uri>()
                    .is_ok_and(|url| url.scheme().is_some()),
                "failed url validation",
            ),
            _ => (
                duration::parse(text).is_some(),
                "must be a valid duration (e.g., 1h30m)",
            ),
        };
        (!holds).then_some(clause)
    }
}
