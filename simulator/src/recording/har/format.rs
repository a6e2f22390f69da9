//! The members of a HAR file that replay needs. Exporters leave out others, or give them other types, so those are only written.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize, Serialize)]
#[serde(expecting = "a HAR file: an object with a `log`")]
pub struct File<Entries> {
    pub log: Log<Entries>,
}

#[derive(Deserialize, Serialize)]
#[serde(expecting = "an object with `entries`")]
pub struct Log<Entries> {
    #[serde(skip_deserializing)]
    pub version: &'static str,
    #[serde(skip_deserializing)]
    pub creator: Value,
    pub entries: Entries,
}

#[derive(Deserialize, Serialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with a `request` and a `response`"
)]
pub struct Entry {
    pub started_date_time: Option<String>,
    pub time: Option<f64>,
    pub request: Request,
    pub response: Option<Response>,
    #[serde(skip_deserializing)]
    pub cache: Value,
    #[serde(skip_deserializing)]
    pub timings: Value,
    /// Chromium's extension, which mitmproxy writes too.
    #[serde(rename = "_webSocketMessages", skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<Message>>,
    #[serde(
        rename = "_closedByServer",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_closed_by_server: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with a `method` and a `url`"
)]
pub struct Request {
    pub method: String,
    pub url: String,
    #[serde(skip_deserializing)]
    pub http_version: &'static str,
    #[serde(skip_deserializing)]
    pub cookies: [(); 0],
    pub headers: Option<Vec<Pair>>,
    #[serde(skip_deserializing)]
    pub query_string: Vec<Pair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_data: Option<Content>,
    #[serde(skip_deserializing)]
    pub headers_size: i64,
    #[serde(skip_deserializing)]
    pub body_size: usize,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `status`")]
pub struct Response {
    pub status: i64,
    #[serde(skip_deserializing)]
    pub status_text: &'static str,
    #[serde(skip_deserializing)]
    pub http_version: &'static str,
    #[serde(skip_deserializing)]
    pub cookies: [(); 0],
    pub headers: Option<Vec<Pair>>,
    pub content: Option<Content>,
    #[serde(rename = "redirectURL", skip_deserializing)]
    pub redirect_url: String,
    #[serde(skip_deserializing)]
    pub headers_size: i64,
    #[serde(skip_deserializing)]
    pub body_size: usize,
    #[serde(rename = "_trailers", skip_serializing_if = "Option::is_none")]
    pub trailers: Option<Vec<Pair>>,
}

/// A response's `content`, or a request's `postData`.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `text`")]
pub struct Content {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<i64>,
    pub mime_type: Option<String>,
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// A form, where there is no `text`.
    #[serde(skip_serializing)]
    pub params: Option<Vec<Pair>>,
}

#[derive(Deserialize, Serialize)]
#[serde(expecting = "an object with a `name` and a `value`")]
pub struct Pair {
    pub name: String,
    pub value: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(expecting = "an object with a `type` and `data`")]
pub struct Message {
    /// `send` or `receive`, as the client sees it.
    #[serde(rename = "type")]
    pub kind: String,
    /// In seconds since 1970.
    pub time: Option<f64>,
    pub opcode: Option<i64>,
    /// In base64, for a binary message.
    pub data: String,
}

pub const TEXT: i64 = 1;
pub const BINARY: i64 = 2;
