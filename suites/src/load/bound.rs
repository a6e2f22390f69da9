//! The value that a target, or a contract's default, gives a binding.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::error::unknown;
use crate::load::validate::{check_path, value_names};
use crate::model::contract::{BindingKind, Contract};
use crate::placeholder::{self, Builtin};

/// What a binding of type `args` adds to a run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arguments {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub stdin: Option<String>,
    /// The arguments go first, right after the target's command.
    pub ahead: bool,
}

impl Arguments {
    pub fn read(value: &Value) -> Result<Self, String> {
        let read = match value {
            Value::Array(_) => Vec::deserialize(value).map(|args| Self {
                args,
                ..Self::default()
            }),
            Value::Object(table) => {
                let keys = ["args", "env", "stdin", "ahead"];
                if let Some(key) = table.keys().find(|key| !keys.contains(&key.as_str())) {
                    return Err(unknown("key", key, keys));
                }
                Self::deserialize(value)
            }
            _ => {
                return Err(
                    "it takes a list of arguments, or a table of `args`, `env`, `stdin` and `ahead`".into(),
                );
            }
        };
        read.map_err(|error| error.to_string())
    }
}

/// Whether `value` suits the binding `name`.
pub(crate) fn check(contract: &Contract, name: &str, value: &Value) -> Result<(), String> {
    check_shape(contract, name, value).map_err(|message| format!("the binding `{name}`: {message}"))
}

fn check_shape(contract: &Contract, name: &str, value: &Value) -> Result<(), String> {
    let binding = &contract.binding[name];
    match (binding.kind, value, &binding.schema) {
        (BindingKind::Args, ..) => {
            let args = Arguments::read(value)?.args;
            let given = |flag: &&String| args.iter().any(|arg| arg.split('=').next() == Some(flag));
            if let Some(flag) = binding.forbid.iter().find(given) {
                return Err(format!(
                    "it may not contain `{flag}`, which the suite itself varies"
                ));
            }
        }
        (BindingKind::Path, Value::String(path), _) => check_path(path)?,
        (_, _, Some(schema)) => schema
            .get()
            .validator()
            .validate(value)
            .map_err(|error| error.to_string())?,
        (BindingKind::Path, ..) => return Err("it takes a JSONPath, as a string".into()),
        (BindingKind::Value, ..) => {}
    }
    let allowed = [value_names(&contract.with), binding.values.clone()].concat();
    placeholder::texts(value)
        .into_iter()
        .try_for_each(|text| check_placeholders(text, &allowed))
}

/// A target's text may use built-in placeholders and `allowed` values, but no binding.
pub(crate) fn check_placeholders(text: &str, allowed: &[String]) -> Result<(), String> {
    let known =
        |name: &&str| Builtin::named(name).is_some() || allowed.iter().any(|value| value == name);
    match placeholder::names(text).find(|name| !known(name)) {
        Some(name) => Err(unknown(
            "placeholder",
            name,
            allowed.iter().map(String::as_str).chain(Builtin::EXAMPLES),
        )),
        None => Ok(()),
    }
}
