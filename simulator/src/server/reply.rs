//! An HTTP answer on its way to the client.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::FutureExt;
use hyper::{
    HeaderMap, StatusCode,
    header::{CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING},
    http::{Extensions, response::Parts},
};
use serde::de::IgnoredAny;

use super::{body::Payload, client::Takeover};
use crate::{coding, faults::Fault, headers, message::Response, net::Stream, span::Span};

pub(crate) const PLAIN: &str = "text/plain; charset=utf-8";
pub(crate) const JSON: &str = "application/json";

const BODY_FILE_LIMIT: u64 = 256 << 20;

/// Where an answer comes from, which decides what the server adds to its head.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Simulator,
    /// Its `Content-Length` may be that of a coding which the body has lost.
    Recording,
    /// Nothing is added.
    RealServer,
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub(super) body: Payload,
    pub(super) trailers: HeaderMap,
    pub(super) extensions: Extensions,
    pub(super) origin: Origin,
    pub(super) unrecorded: Option<String>,
    pub(super) takeover: Option<Takeover>,
}

/// The body that a route or a fault gives, in whichever of its three forms.
pub(crate) fn scripted_body(
    text: Option<&str>,
    file: Option<&Path>,
    base64: Option<&str>,
) -> Result<Option<Bytes>, String> {
    let read = |path: &Path| {
        let mut bytes = Vec::new();
        match File::open(path)?
            .take(BODY_FILE_LIMIT + 1)
            .read_to_end(&mut bytes)? as u64
        {
            ..=BODY_FILE_LIMIT => Ok(bytes),
            _ => Err(io::Error::other(format!(
                "it is larger than the limit of {} MiB",
                BODY_FILE_LIMIT >> 20
            ))),
        }
    };
    let bytes = match (text, file, base64) {
        (Some(text), ..) => Ok(text.into()),
        (_, Some(path), _) => {
            read(path).map_err(|error| format!("body-file {}: {error}", path.display()))
        }
        (.., Some(text)) => BASE64_STANDARD
            .decode(String::from_iter(text.split_whitespace()))
            .map_err(|error| format!("`body-base64` is not base64: {error}")),
        _ => return Ok(None),
    };
    bytes.map(|bytes| Some(bytes.into()))
}

impl Reply {
    pub fn with_body(status: u16, body: Payload) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body,
            trailers: HeaderMap::new(),
            extensions: Extensions::new(),
            origin: Origin::Simulator,
            unrecorded: None,
            takeover: None,
        }
    }

    pub fn empty(status: u16) -> Self {
        Self::with_body(status, Payload::Whole(Bytes::new()))
    }

    pub fn new(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self::with_body(status, Payload::Whole(body.into())).header("content-type", content_type)
    }

    /// A text error, as Go's HTTP server writes one.
    pub fn error(status: u16, text: &str) -> Self {
        Self::new(status, PLAIN, format!("{text}\n")).header("x-content-type-options", "nosniff")
    }

    /// The error whose text is the name of its status.
    pub fn refusal(status: u16) -> Self {
        let reason = StatusCode::from_u16(status).ok();
        let reason = reason.and_then(|status| status.canonical_reason());
        Self::error(status, reason.unwrap_or("Error"))
    }

    /// An error that the simulator makes up, because it has no real answer to give.
    pub fn unrecorded(status: u16, why: impl Into<String>) -> Self {
        let why = why.into();
        let reply = Self::error(status, &why);
        Self {
            unrecorded: Some(why),
            ..reply
        }
    }

    /// An answer from the script, with the content type that its body seems to have.
    pub fn scripted(status: u16, body: Bytes) -> Self {
        let content_type = match str::from_utf8(&body) {
            Ok("") => return Self::empty(status),
            Ok(text) if serde_json::from_str::<IgnoredAny>(text).is_ok() => JSON,
            Ok(_) => PLAIN,
            Err(_) => "application/octet-stream",
        };
        Self::new(status, content_type, body)
    }

    /// An answer that was kept without its content coding. It is sent without one, too.
    pub fn decoded(response: &Response) -> Self {
        let mut headers = response.headers.clone();
        headers.remove(TRANSFER_ENCODING);
        if !response.body.is_empty() {
            headers.remove(CONTENT_LENGTH);
        }
        if coding::is_decodable(&headers) {
            headers.remove(CONTENT_ENCODING);
        }
        Self {
            headers,
            trailers: response.trailers.clone(),
            origin: Origin::Recording,
            ..Self::with_body(response.status, Payload::Whole(response.body.clone()))
        }
    }

    /// A real server's answer, to pass on as it is.
    pub fn relayed(head: Parts, body: Payload) -> Self {
        Self {
            headers: head.headers,
            extensions: head.extensions,
            origin: Origin::RealServer,
            ..Self::with_body(head.status.as_u16(), body)
        }
    }

    /// The answer that a fault gives in place of the backend's, if it has one.
    pub(super) fn of_fault(fault: &Fault) -> Result<Option<Self>, String> {
        let Some(status) = fault.own_status() else {
            return Ok(None);
        };
        let body = scripted_body(
            fault.body.as_deref(),
            fault.body_file.as_deref(),
            fault.body_base64.as_deref(),
        )?;
        let mut reply = body.map_or_else(
            || Self::refusal(status),
            |body| Self::scripted(status, body),
        );
        let in_seconds = |text: &String| {
            let seconds = text
                .parse()
                .map(|span: Span| span.get().as_secs_f64().ceil());
            seconds.map_or_else(|_| text.clone(), |seconds| seconds.to_string())
        };
        // A date has no fraction of a second, and must not come sooner than was asked.
        let as_date = |span: Span| {
            httpdate::fmt_http_date(
                SystemTime::now() + span.get() + Duration::from_nanos(999_999_999),
            )
        };
        let retry_after = fault.retry_after.as_ref().map(in_seconds);
        if let Some(value) = retry_after.or(fault.retry_after_date.map(as_date)) {
            reply
                .headers
                .extend([headers::parse("retry-after", &value)?]);
        }
        Ok(Some(reply))
    }

    /// Sets a header, unless no header can have that value.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Ok((name, value)) = headers::parse(name, value) {
            self.headers.insert(name, value);
        }
        self
    }

    /// Gives the connection to `serve` once this answer is written.
    pub fn then<F>(self, serve: impl FnOnce(Stream) -> F + Send + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let takeover: Takeover = Box::new(|stream| serve(stream).boxed());
        Self {
            takeover: Some(takeover),
            ..self
        }
    }
}
