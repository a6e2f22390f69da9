//! Accepts a call's params, or refuses them in the words that Core has for that method.

use serde_json::{Map, Value};

use super::{Caller, Method, shape::Mismatch, table::Presence};

/// Methods that say only "invalid params" of a wrong type.
const TERSE: [&str; 6] = [
    "run",
    "media.generate",
    "media.tags",
    "media.history",
    "media.history.latest",
    "media.history.top",
];
/// Methods that pass on the decoder's own words, as do those under `settings.backup`.
const WORDY: [&str; 6] = [
    "media.active",
    "media.meta",
    "media.image",
    "mappings",
    "settings.auth.status",
    "settings.auth.link",
];
/// Methods whose handlers check their own rules, in words of their own.
const SELF_CHECKED: [&str; 4] = [
    "media.meta",
    "media.meta.update",
    "media.image",
    "clients.delete",
];

/// A call's caller, and its params once they have passed. A member that was not given is null.
pub(crate) struct Params {
    pub caller: Caller,
    /// Null if the call had no params.
    pub value: Value,
}

impl Method {
    /// `ignored` names the members that this version of Core lacks.
    pub fn accept(
        &self,
        params: Option<Value>,
        ignored: &[String],
        is_system: &dyn Fn(&str) -> bool,
    ) -> Result<Value, String> {
        let params = match (self.params_presence, params) {
            (Presence::Ignored, _) | (Presence::Optional, None) => return Ok(Value::Null),
            (Presence::Required, None) => return Err(self.missing_params_message.into()),
            (_, Some(params)) => params,
        };
        let params = match (self.name, params) {
            ("run", Value::String(text)) if text.is_empty() => {
                return Err(self.missing_params_message.into());
            }
            ("run", Value::String(text)) => serde_json::json!({ "text": text }),
            ("media.history.latest", params) if params != Value::Object(Map::new()) => {
                return Err("invalid params".into());
            }
            (_, params) => params,
        };
        let params = self
            .shape()
            .decode(params, ignored)
            .map_err(|Mismatch(detail)| match self.name {
                name if TERSE.contains(&name) => "invalid params".into(),
                name if WORDY.contains(&name) || name.starts_with("settings.backup") => {
                    format!("invalid params: {detail}")
                }
                _ => "invalid params: invalid params".into(),
            })?;
        let mut clauses = Vec::new();
        if !SELF_CHECKED.contains(&self.name) {
            self.shape().validate("", &params, is_system, &mut clauses);
        }
        if clauses.is_empty() {
            Ok(params)
        } else {
            Err(format!("invalid params: {}", clauses.join("; ")))
        }
    }

    /// Whether bad params are reported even to a caller who may not use the method.
    pub fn checks_params_first(&self) -> bool {
        self.access == super::Access::Manager
    }
}

impl Params {
    pub fn has(&self, name: &str) -> bool {
        !self.value[name].is_null()
    }

    pub fn given_text(&self, name: &str) -> Option<&str> {
        self.value[name].as_str()
    }

    /// Empty if it was not given.
    pub fn text(&self, name: &str) -> &str {
        self.given_text(name).unwrap_or_default()
    }

    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.value[name]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.value[name] == true
    }

    pub fn count(&self, name: &str, default: usize) -> usize {
        self.value[name]
            .as_u64()
            .map_or(default, |count| count as usize)
    }
}
