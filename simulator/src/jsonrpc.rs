//! Writes JSON-RPC 2.0 messages.

use serde_json::Value;

use crate::{
    faults::RpcError,
    json::{Json, push_escaped, value_or_text},
};

/// A value takes some forty times the memory of its text, so params with more parts stay text.
const MOST_PARTS: usize = 50_000;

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
