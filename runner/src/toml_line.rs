//! Values and bindings as a user would write them in a target.

use clivet_suites::Binding;
use serde_json::Value;
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

/// A value as TOML on one line, so that it can be commented out or pasted.
pub fn toml_value(value: &impl serde::Serialize) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    Some(match serde_json::to_value(value).ok()? {
        Value::Null => return None,
        Value::String(text) => {
            let text = TomlStringBuilder::new(&text);
            let plain = text.as_basic_pretty().or(text.as_literal());
            plain.unwrap_or(text.as_basic()).to_toml_value()
        }
        Value::Array(items) => format!("[{}]", joined(items.iter().map(toml_value).collect())?),
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                Some(format!("{} = {}", key.to_toml_key(), toml_value(value)?))
            };
            format!("{{ {} }}", joined(members.iter().map(member).collect())?)
        }
        scalar => scalar.to_string(),
    })
}

pub fn example_of(binding: &Binding) -> Option<&Value> {
    binding
        .example
        .as_ref()
        .or(binding.candidates.first())
        .or(binding.default.as_ref())
}

/// A line of a target's `[bind]` table.
pub fn binding_line(name: &str, value: Option<&Value>) -> String {
    let written = value.and_then(toml_value);
    format!("{name} = {}", written.as_deref().unwrap_or("[\"...\"]"))
}
