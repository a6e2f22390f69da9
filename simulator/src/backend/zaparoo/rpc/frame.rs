//! Reads JSON-RPC messages as Core does.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::RpcError;

/// A request, with its id and params as they were written.
#[derive(Debug, PartialEq)]
pub(crate) struct Request<'a> {
    pub id: Option<&'a str>,
    pub method: Cow<'a, str>,
    pub params: Option<&'a str>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Message<'a> {
    Request(Request<'a>),
    /// It has an id and no usable method, so Core takes it for a response and ignores it.
    Response,
    Invalid {
        id: &'a str,
        error: RpcError,
    },
}

/// The members that matter, found in any case; of two with one name, the later counts.
#[derive(Default)]
struct Members<'a> {
    jsonrpc: Option<&'a str>,
    id: Option<&'a str>,
    method: Option<&'a str>,
    params: Option<&'a str>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry::<Text, &RawValue>()? {
            let slots = [
                ("jsonrpc", &mut self.jsonrpc),
                ("id", &mut self.id),
                ("method", &mut self.method),
                ("params", &mut self.params),
            ];
            if let Some((_, slot)) = slots
                .into_iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(&name))
            {
                *slot = Some(value.get());
            }
        }
        Ok(self)
    }
}

/// A member that should be a string. Absent and null read as empty; another type is `None`.
fn text(member: Option<&str>) -> Option<Cow<'_, str>> {
    match member {
        None | Some("null") => Some("".into()),
        Some(json) => serde_json::from_str(json).ok().map(|Text(text)| text),
    }
}

pub(crate) fn parse(message: &str) -> Message<'_> {
    let invalid = |id| Message::Invalid {
        id,
        error: RpcError::new(-32600, "Invalid Request"),
    };
    let mut reader = serde_json::Deserializer::from_str(message);
    let members = reader
        .deserialize_map(Members::default())
        .and_then(|members| reader.end().map(|()| members));
    let Ok(Members {
        jsonrpc,
        id,
        method,
        params,
    }) = members
    else {
        return match serde_json::from_str::<IgnoredAny>(message) {
            Ok(_) => invalid("null"),
            Err(_) => Message::Invalid {
                id: "null",
                error: RpcError::new(-32700, "Parse error"),
            },
        };
    };
    let Some(version) = text(jsonrpc).filter(|_| !id.is_some_and(|id| id.starts_with(['{', '['])))
    else {
        return invalid("null");
    };
    match (text(method).filter(|method| !method.is_empty()), id) {
        _ if version != "2.0" => invalid(id.unwrap_or("null")),
        (Some(method), _) => Message::Request(Request { id, method, params }),
        (None, Some(_)) => Message::Response,
        (None, None) => invalid("null"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*, sample::select};
    use serde_json::{Value, json};

    use super::*;
    use crate::jsonrpc::reply_text;

    fn any_json() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            "[<&>\u{2028}é\"a]{0,4}".prop_map(Value::from)
        ];
        scalar.prop_recursive(2, 4, 2, |inner| {
            prop_oneof![
                inner.clone().prop_map(|item| json!([item])),
                inner.prop_map(|id| json!({ "id": id }))
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::properties())]

        #[test]
        fn a_message_is_judged_by_its_members_in_any_case_and_order(
            version in option::weighted(0.9, prop_oneof![4 => Just(json!("2.0")), 1 => any_json()]),
            id in option::of(any_json()),
            method in option::of(any_json()),
            params in option::of(any_json()),
            order in Just([0, 1, 2, 3]).prop_shuffle(),
            upper: bool,
        ) {
            let members = [("jsonrpc", &version), ("id", &id), ("method", &method), ("params", &params)];
            let spell = |name: &str| if upper { name.to_uppercase() } else { name.into() };
            let object: Value = order.iter().filter_map(|&place| Some((spell(members[place].0), members[place].1.clone()?))).collect();
            let text = format!("{object:#}");
            let value = |json: Option<&str>| json.map(|json| serde_json::from_str::<Value>(json).unwrap());
            let well_formed = version == Some(json!("2.0")) && !id.as_ref().is_some_and(|id| id.is_array() || id.is_object());
            let name = method.as_ref().and_then(Value::as_str).filter(|name| !name.is_empty());
            match parse(&text) {
                Message::Request(request) => {
                    prop_assert!(well_formed);
                    prop_assert_eq!((Some(&*request.method), value(request.id), value(request.params)), (name, id, params));
                }
                Message::Response => prop_assert!(well_formed && name.is_none() && id.is_some()),
                Message::Invalid { error, .. } => prop_assert!(error.code == -32600 && !(well_formed && (name.is_some() || id.is_some()))),
            }
        }

        #[test]
        fn exactly_the_texts_that_are_not_json_are_parse_errors(
            pieces in prop::collection::vec(select(vec!["{", "}", "[", "]", ":", ",", "\"id\"", "1", "null", " ", "\"", "\\"]), 0..7),
        ) {
            let text = pieces.concat();
            let refused = matches!(parse(&text), Message::Invalid { error, .. } if error.code == -32700);
            prop_assert_eq!(refused, serde_json::from_str::<Value>(&text).is_err());
        }

        #[test]
        fn a_reply_keeps_its_values_and_is_safe_in_a_page(id in any_json(), result in any_json()) {
            let text = reply_text(&id.to_string(), "result", &result.to_string(), false);
            let is_safe = !text.contains(['<', '>', '&', '\u{2028}']);
            let expected = json!({ "result": result, "jsonrpc": "2.0", "id": id });
            prop_assert!(is_safe);
            prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
        }
    }
}
