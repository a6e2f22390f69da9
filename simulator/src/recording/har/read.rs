//! Reads HAR as exporters really write it.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use hyper::{
    HeaderMap, Method,
    header::{CONTENT_TYPE, HeaderName, HeaderValue, UPGRADE},
};
use jiff::Timestamp;

use super::format::{self, BINARY, Content, Entry, File, Pair, TEXT};
use crate::{
    message::{Message, Request, Response, Side},
    recording::entry::{Recorded, unframed},
};

pub const LARGEST: u64 = 512 << 20;

/// Why a recording could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct RecordingError {
    path: PathBuf,
    cause: String,
}

/// A cause, which starts with the member that it is about.
type Flaw = String;

pub fn load(path: &Path) -> Result<Vec<Recorded>, RecordingError> {
    let error = |cause: String| RecordingError {
        path: path.to_owned(),
        cause,
    };
    let too_large = || {
        error(format!(
            "a recording may have {} MiB at most",
            LARGEST >> 20
        ))
    };
    let unreadable = |cause: std::io::Error| error(format!("cannot read the recording: {cause}"));
    let file = fs::File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    if length > LARGEST {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(LARGEST + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() as u64 > LARGEST {
        return Err(too_large());
    }
    parse(path, &bytes)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Recorded>, RecordingError> {
    entries(bytes).map_err(|cause| RecordingError {
        path: path.to_owned(),
        cause,
    })
}

fn entries(bytes: &[u8]) -> Result<Vec<Recorded>, Flaw> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if malformed {
        let valid = text
            .split(char::REPLACEMENT_CHARACTER)
            .next()
            .unwrap_or_default();
        let line = valid.matches('\n').count() + 1;
        return Err(format!("line {line} is not UTF-8, as a HAR file must be"));
    }
    let file: File<Vec<Entry>> =
        serde_json::from_str(&text).map_err(|error| located(&text, &error))?;
    let mut all = Vec::new();
    for (index, entry) in file.log.entries.into_iter().enumerate() {
        all.extend(recorded(entry).map_err(|flaw| format!("log.entries[{index}].{flaw}"))?);
    }
    Ok(all)
}

/// Tracking the path slows reading, so it is done only after a failure.
fn located(text: &str, error: &serde_json::Error) -> Flaw {
    let mut reader = serde_json::Deserializer::from_str(text);
    match serde_path_to_error::deserialize::<_, File<Vec<Entry>>>(&mut reader) {
        Err(located) if error.is_data() => located.to_string(),
        _ => format!("a recording is JSON in the HAR format, but: {error}"),
    }
}

/// Gives nothing for an entry that never got an answer, or that did not use HTTP.
fn recorded(entry: Entry) -> Result<Option<Recorded>, Flaw> {
    let answer = entry.response.filter(|answer| answer.status > 0);
    let Some((request, answer)) = request(entry.request)?.zip(answer) else {
        return Ok(None);
    };
    let status = u16::try_from(answer.status).ok();
    let status = status.filter(|status| (100..1000).contains(status));
    let status = status.ok_or(format!(
        "response.status: {} is no HTTP status",
        answer.status
    ))?;
    let content = answer.content.unwrap_or_default();
    let has_body = request.verb != "HEAD" && !matches!(status, ..200 | 204 | 300..400);
    let lacks_body = has_body && content.text.is_none() && content.size > Some(0);
    let mut fields = headers(answer.headers, "response.headers")?;
    let response = Response {
        status,
        body: body(content, &mut fields).map_err(|flaw| format!("response.content.{flaw}"))?,
        headers: fields,
        trailers: headers(answer.trailers, "response._trailers")?,
    };
    let started = entry.started_date_time.and_then(|time| time.parse().ok());
    let started = started.unwrap_or_default();
    Ok(Some(Recorded {
        response: unframed(&request, response),
        request: Arc::new(request),
        messages: messages(entry.messages.unwrap_or_default(), started)?,
        started,
        wait_ms: entry.time.unwrap_or_default().max(0.0),
        lacks_body,
        is_closed_by_server: entry.is_closed_by_server,
    }))
}

fn request(request: format::Request) -> Result<Option<Request>, Flaw> {
    let no_url = || "request.url: must be a whole URL, such as https://api.test/items".to_owned();
    let (scheme, rest) = request.url.split_once(':').ok_or_else(no_url)?;
    let (scheme, port, is_websocket) = match &*scheme.to_ascii_lowercase() {
        "http" => ("http", ":80", false),
        "https" => ("https", ":443", false),
        "ws" => ("http", ":80", true),
        "wss" => ("https", ":443", true),
        // A browser also lists what it loaded from `data:`, `blob:` and its extensions.
        _ => return Ok(None),
    };
    let rest = rest.strip_prefix("//").ok_or_else(no_url)?;
    let rest = rest.split('#').next().unwrap_or(rest);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
    let host = authority.rsplit('@').next().filter(|host| !host.is_empty());
    let host = host.ok_or_else(no_url)?;
    if Method::from_bytes(request.method.as_bytes()).is_err() {
        return Err(format!(
            "request.method: {:?} is no HTTP method",
            request.method
        ));
    }
    let mut headers = headers(request.headers, "request.headers")?;
    if is_websocket {
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    }
    let content = request.post_data.unwrap_or_default();
    Ok(Some(Request {
        verb: request.method.to_ascii_uppercase(),
        scheme: scheme.to_owned(),
        host: host.strip_suffix(port).unwrap_or(host).to_ascii_lowercase(),
        path: path.to_owned(),
        query: query.to_owned(),
        body: body(content, &mut headers).map_err(|flaw| format!("request.postData.{flaw}"))?,
        headers,
    }))
}

fn headers(pairs: Option<Vec<Pair>>, place: &str) -> Result<HeaderMap, Flaw> {
    let mut headers = HeaderMap::new();
    for (index, Pair { name, value }) in pairs.into_iter().flatten().enumerate() {
        // HTTP/2's `:path` and the like repeat the URL and the status.
        if name.starts_with(':') {
            continue;
        }
        let flaw = |cause: &str| format!("{place}[{index}]: {cause}");
        let name = HeaderName::try_from(&name).map_err(|_| flaw("this is no header name"))?;
        // Browsers join the values of a repeated header by line breaks.
        for line in value.unwrap_or_default().split('\n') {
            let line = HeaderValue::from_bytes(line.trim().as_bytes());
            let line = line.map_err(|_| flaw("its value has a control character"))?;
            let added = headers.try_append(&name, line);
            added.map_err(|_| flaw("there are too many headers"))?;
        }
    }
    Ok(headers)
}

/// Also gives `headers` the content's media type, if they have none.
fn body(content: Content, headers: &mut HeaderMap) -> Result<Bytes, Flaw> {
    let media = content.mime_type.filter(|media| media.contains('/'));
    if let Some(media) = media.and_then(|media| HeaderValue::try_from(media).ok()) {
        let entry = headers.try_entry(CONTENT_TYPE).ok();
        entry.map(|entry| entry.or_try_insert(media));
    }
    let text = content.text.unwrap_or_else(|| {
        let pairs = content.params.into_iter().flatten();
        let pairs = pairs.map(|pair| (pair.name, pair.value.unwrap_or_default()));
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs)
            .finish()
    });
    match content.encoding.as_deref() {
        Some("base64") => base64(&text).map_err(|flaw| format!("text: {flaw}")),
        // Exporters turn text into Unicode, and leave the header that names its old charset.
        None | Some("" | "utf-8" | "utf8") => Ok(match charset(headers) {
            Some(charset) if charset != UTF_8 => match charset.encode(&text) {
                (bytes, _, false) => bytes.into_owned().into(),
                _ => text.into(),
            },
            _ => text.into(),
        }),
        Some(other) => Err(format!(
            "encoding: {other:?} is unknown; it may be \"base64\""
        )),
    }
}

pub(super) fn charset(headers: &HeaderMap) -> Option<&'static Encoding> {
    let media = headers.get(CONTENT_TYPE)?.to_str().ok()?;
    let label = media.split_once("charset=")?.1.split(';').next()?;
    Encoding::for_label(label.trim_matches('"').as_bytes())
}

fn base64(text: &str) -> Result<Bytes, Flaw> {
    let decoded = BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
    decoded
        .map(Bytes::from)
        .map_err(|error| format!("this is not base64: {error}"))
}

fn messages(messages: Vec<format::Message>, started: Timestamp) -> Result<Vec<Message>, Flaw> {
    let mut all = Vec::new();
    for (index, message) in messages.into_iter().enumerate() {
        let flaw = |flaw: Flaw| format!("_webSocketMessages[{index}].data: {flaw}");
        let opcode = message.opcode.unwrap_or(TEXT);
        let from = match (&*message.kind, opcode) {
            ("send", TEXT | BINARY) => Side::Client,
            ("receive", TEXT | BINARY) => Side::Device,
            // Chromium also lists errors and control frames.
            _ => continue,
        };
        let at_ms = message.time.unwrap_or_default() * 1000.0 - started.as_millisecond() as f64;
        all.push(Message {
            at_ms: at_ms.max(0.0),
            from,
            binary: opcode == BINARY,
            data: match opcode {
                BINARY => base64(&message.data).map_err(flaw)?,
                _ => message.data.into(),
            },
        });
    }
    Ok(all)
}
