//! Writes HAR that browsers and proxies can open.

use std::io::{self, BufWriter, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use encoding_rs::UTF_8;
use hyper::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::{
    format::{BINARY, Content, Entry, File, Log, Message, Pair, Request, Response, TEXT},
    read::charset,
};
use crate::{
    message::{self, Side},
    recording::entry::Recorded,
};

const HTTP_VERSION: &str = "HTTP/1.1";
const UNKNOWN_SIZE: i64 = -1;

pub fn write(entries: &[Recorded], out: impl Write) -> io::Result<()> {
    let log = Log {
        version: "1.2",
        creator: json!({ "name": "clivet", "version": env!("CARGO_PKG_VERSION") }),
        entries: Entries(entries),
    };
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, &File { log })?;
    out.write_all(b"\n")?;
    out.flush()
}

/// Converts one entry at a time, as each copies its bodies.
struct Entries<'a>(&'a [Recorded]);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(entry))
    }
}

fn entry(recorded: &Recorded) -> Entry {
    let started_ms = recorded.started.as_millisecond() as f64;
    let messages = recorded.messages.iter().map(|it| message(it, started_ms));
    let wait = recorded.wait_ms.round();
    Entry {
        started_date_time: Some(format!("{:.3}", recorded.started)),
        time: Some(wait),
        request: request(&recorded.request),
        response: Some(response(&recorded.response, recorded.lacks_body)),
        cache: json!({}),
        timings: json!({ "send": 0, "wait": wait, "receive": 0 }),
        messages: (recorded.response.status == 101).then(|| messages.collect()),
        is_closed_by_server: recorded.is_closed_by_server,
    }
}

fn request(request: &message::Request) -> Request {
    let url = request.url();
    let query = form_urlencoded::parse(request.query.as_bytes()).map(|(name, value)| Pair {
        name: name.into(),
        value: Some(value.into()),
    });
    Request {
        method: request.verb.clone(),
        url: if request.is_websocket() {
            url.replacen("http", "ws", 1)
        } else {
            url
        },
        http_version: HTTP_VERSION,
        cookies: [],
        headers: Some(pairs(&request.headers)),
        query_string: query.collect(),
        post_data: (!request.body.is_empty()).then(|| content(&request.headers, &request.body)),
        headers_size: UNKNOWN_SIZE,
        body_size: request.body.len(),
    }
}

fn response(response: &message::Response, lacks_body: bool) -> Response {
    let status = StatusCode::from_u16(response.status).ok();
    let content = content(&response.headers, &response.body);
    Response {
        status: response.status.into(),
        status_text: status
            .and_then(|it| it.canonical_reason())
            .unwrap_or_default(),
        http_version: HTTP_VERSION,
        cookies: [],
        headers: Some(pairs(&response.headers)),
        content: Some(Content {
            size: Some(response.body.len().max(lacks_body.into()) as i64),
            text: content.text.filter(|_| !lacks_body),
            ..content
        }),
        redirect_url: response.header("location").unwrap_or_default().to_owned(),
        headers_size: UNKNOWN_SIZE,
        body_size: response.body.len(),
        trailers: (!response.trailers.is_empty()).then(|| pairs(&response.trailers)),
    }
}

fn pairs(headers: &HeaderMap) -> Vec<Pair> {
    let pairs = headers.iter().map(|(name, value)| Pair {
        name: name.to_string(),
        value: Some(String::from_utf8_lossy(value.as_bytes()).into()),
    });
    pairs.collect()
}

fn content(headers: &HeaderMap, body: &[u8]) -> Content {
    let is_unicode = charset(headers).is_none_or(|charset| charset == UTF_8);
    let is_text = |text: &&str| !text.contains('\0') && (is_unicode || text.is_ascii());
    let text = str::from_utf8(body).ok().filter(is_text);
    let media = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    Content {
        mime_type: Some(media.unwrap_or_default().to_owned()),
        text: Some(text.map_or_else(|| BASE64_STANDARD.encode(body), str::to_owned)),
        encoding: text.is_none().then(|| "base64".to_owned()),
        ..Content::default()
    }
}

fn message(message: &message::Message, started_ms: f64) -> Message {
    let (opcode, data) = if message.binary {
        (BINARY, BASE64_STANDARD.encode(&message.data))
    } else {
        (TEXT, String::from_utf8_lossy(&message.data).into())
    };
    let kind = match message.from {
        Side::Client => "send",
        Side::Device => "receive",
    };
    Message {
        kind: kind.to_owned(),
        time: Some((started_ms + message.at_ms).round() / 1000.0),
        opcode: Some(opcode),
        data,
    }
}
