//! HTTP requests and responses, and WebSocket messages, as plain data.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hyper::HeaderMap;
use serde::{Serialize, Serializer, ser::SerializeMap};

/// HTTP headers by name.
pub type Headers = BTreeMap<String, String>;

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The program that connected.
    Client,
    /// The simulator, or the server behind it.
    Device,
}

/// An HTTP request or a WebSocket upgrade.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// Such as `GET`.
    pub verb: String,
    /// `http` or `https`.
    pub scheme: String,
    /// In lower case, with `:port` unless that is the scheme's default.
    pub host: String,
    /// As it was sent, percent-encoded.
    pub path: String,
    /// The text after `?`.
    pub query: String,
    /// As they were sent.
    pub headers: HeaderMap,
    /// With its content coding removed.
    pub body: Bytes,
}

/// An HTTP response.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// As they were sent, so `Content-Encoding` and `Content-Length` describe the body on the wire.
    pub headers: HeaderMap,
    /// With its content coding removed.
    pub body: Bytes,
    /// The headers that followed the body, such as `grpc-status`.
    pub trailers: HeaderMap,
}

/// A WebSocket message.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Milliseconds since the simulator started.
    pub at_ms: f64,
    /// Who sent it.
    pub from: Side,
    /// It was sent as binary, not as text.
    pub binary: bool,
    /// Its payload.
    pub data: Bytes,
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok();
    value.filter(|value| !value.is_empty())
}

/// The items of a header that holds a list.
pub(crate) fn items<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> {
    let lists = headers.get_all(name).into_iter();
    lists
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
}

impl Request {
    /// The path, and the query if there is one.
    pub fn target(&self) -> String {
        match &*self.query {
            "" => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }

    /// The whole URL. Its scheme is `http` or `https`, also for a WebSocket.
    pub fn url(&self) -> String {
        format!("{}://{}{}", self.scheme, self.host, self.target())
    }

    /// Whether it asks to open a WebSocket.
    pub fn is_websocket(&self) -> bool {
        self.lists("upgrade", "websocket")
    }

    pub(crate) fn is_grpc(&self) -> bool {
        (self.header("content-type")).is_some_and(|it| it.starts_with("application/grpc"))
    }

    /// The first value of a header, unless it is empty or not ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// Whether a header that holds a list names `token`, in any case.
    pub fn lists(&self, name: &str, token: &str) -> bool {
        items(&self.headers, name).any(|item| item.eq_ignore_ascii_case(token))
    }
}

impl Response {
    /// The first value of a header, unless it is empty or not ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }
}

/// Headers as text, with the values of a repeated one joined by commas.
fn joined(headers: &HeaderMap) -> BTreeMap<&str, String> {
    let values = |name| {
        let values = headers.get_all(name).iter();
        let texts: Vec<_> = values
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        texts.join(", ")
    };
    let names = headers.keys();
    names.map(|name| (name.as_str(), values(name))).collect()
}

/// Writes bytes as text under `name`. Bytes that are not UTF-8 also go whole under `NAME_base64`.
fn bytes<M: SerializeMap>(map: &mut M, name: &str, bytes: &[u8]) -> Result<(), M::Error> {
    if let Ok(text) = str::from_utf8(bytes) {
        return map.serialize_entry(name, text);
    }
    map.serialize_entry(name, &String::from_utf8_lossy(bytes))?;
    map.serialize_entry(&format!("{name}_base64"), &BASE64_STANDARD.encode(bytes))
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("verb", &self.verb)?;
        map.serialize_entry("scheme", &self.scheme)?;
        map.serialize_entry("host", &self.host)?;
        map.serialize_entry("path", &self.path)?;
        map.serialize_entry("query", &self.query)?;
        map.serialize_entry("headers", &joined(&self.headers))?;
        bytes(&mut map, "body", &self.body)?;
        map.end()
    }
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("status", &self.status)?;
        map.serialize_entry("headers", &joined(&self.headers))?;
        bytes(&mut map, "body", &self.body)?;
        if !self.trailers.is_empty() {
            map.serialize_entry("trailers", &joined(&self.trailers))?;
        }
        map.end()
    }
}

/// Without its time, which the journal's entry has.
impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("from", &self.from)?;
        map.serialize_entry("binary", &self.binary)?;
        bytes(&mut map, "data", &self.data)?;
        map.end()
    }
}
