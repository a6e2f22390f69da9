//! The value that a target, or a contract's default, gives a binding.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::error::unknown;
use crate::forms::{Form, List};
use crate::load::validate::{check_path, value_names};
use crate::model::contract::{BindingKind, Contract};
use crate::model::step::{Exit, File, Step};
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
    /// Steps that run first, and are not judged.
    pub before: Vec<Preparation>,
}

/// A step in `before`. Its keys mean what they do in any step, and it must exit 0 unless it gives `exit`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preparation {
    run: Vec<String>,
    program: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    stdin: Option<String>,
    files: BTreeMap<String, Form<String, File>>,
    fresh: bool,
    exit: Option<List<Exit>>,
}

impl From<Preparation> for Step {
    fn from(written: Preparation) -> Self {
        Self {
            run: written.run,
            program: written.program,
            env: written.env,
            stdin: written.stdin.map(Form::Short),
            files: written.files,
            fresh: written.fresh,
            exit: written.exit,
            ..Self::default()
        }
    }
}

impl Preparation {
    fn check(&self, contract: &Contract) -> Result<(), String> {
        if self
            .program
            .as_ref()
            .map_or(self.run.is_empty(), Vec::is_empty)
        {
            return Err("a step in `before` needs words in `run` or `program`".into());
        }
        let mut exits = self.exit.iter().flat_map(|exits| exits.iter());
        exits.try_for_each(|exit| contract.codes(exit).map(drop))
    }
}

impl Arguments {
    pub const KEYS: [&str; 5] = ["args", "env", "stdin", "ahead", "before"];

    pub fn read(value: &Value) -> Result<Self, String> {
        let read = match value {
            Value::Array(_) => Vec::deserialize(value).map(|args| Self {
                args,
                ..Self::default()
            }),
            Value::Object(table) => {
                let keys = Self::KEYS;
                if let Some(key) = table.keys().find(|key| !keys.contains(&key.as_str())) {
                    return Err(unknown("key", key, keys));
                }
                Self::deserialize(value)
            }
            _ => {
                return Err(
                    "it takes a list of arguments, or a table of `args`, `env`, `stdin`, `ahead` and `before`".into(),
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
            let before = Arguments::read(value)?.before;
            before.iter().try_for_each(|step| step.check(contract))?;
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
    let texts = placeholder::texts(value);
    let given = |flag: &&String| {
        texts
            .iter()
            .any(|text| text.split('=').next() == Some(flag))
    };
    if let Some(flag) = binding.forbid.iter().find(given) {
        return Err(format!(
            "it may not contain `{flag}`, which the suite itself varies"
        ));
    }
    let allowed = [value_names(&contract.with), binding.values.clone()].concat();
    texts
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
