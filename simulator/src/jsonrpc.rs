//! Reads and writes JSON-RPC 2.0 messages.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use crate::{
    faults::RpcError,
    json::{Json, push_escaped, value_or_text},
};

/// A value takes some forty times the memory of its text, so params with more parts stay text.
const MOST_PARTS: usize = 50_000;

/// The members by which a JSON-RPC message is told from another.
#[derive(Deserialize)]
pub(crate) struct Envelope<'a> {
    pub jsonrpc: Cow<'a, str>,
    pub method: Option<String>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

fn even_null<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'a> Envelope<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let envelope: Self = serde_json::from_str(text).ok()?;
        (envelope.jsonrpc == "2.0" && text.trim_start().starts_with('{')).then_some(envelope)
    }

    pub fn params(&self) -> Value {
        self.params
            .map(|it| params_value(it.get()))
            .unwrap_or_default()
    }
}

/// An id in one spelling, since a server may escape a string differently.
pub(crate) fn id_key(id: &str) -> String {
    value_or_text(id).to_string()
}

pub(crate) fn params_value(text: &str) -> Value {
    if memchr::memchr2_iter(b',', b'[', text.as_bytes())
        .nth(MOST_PARTS)
        .is_some()
    {
        text.into()
    } else {
        value_or_text(text)
    }
}

/// A reply whose `member` holds `json`, which is escaped unless it must go out verbatim.
pub(crate) fn reply_text(id: &str, member: &str, json: &str, verbatim: bool) -> String {
    let mut text = String::with_capacity(json.len() + id.len() + 40);
    text.extend(["{\"", member, "\":"]);
    if verbatim {
        text.push_str(json)
    } else {
        push_escaped(&mut text, json)
    }
    text.push_str(",\"jsonrpc\":\"2.0\",\"id\":");
    push_escaped(&mut text, id);
    text.push('}');
    text
}

pub(crate) fn error_text(id: &str, error: &RpcError) -> String {
    reply_text(id, "error", Json::of(error).text(), false)
}

/// A notification whose params are JSON text that goes out verbatim.
pub(crate) fn notification_text(method: &str, params: Option<&str>) -> String {
    let method = Json::of(&method);
    match params {
        Some(params) => format!(r#"{{"jsonrpc":"2.0","method":{method},"params":{params}}}"#),
        None => format!(r#"{{"jsonrpc":"2.0","method":{method}}}"#),
    }
}
