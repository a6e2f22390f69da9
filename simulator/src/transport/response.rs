//! HTTP answers, with the headers that Core puts on them.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    StatusCode,
    body::Frame,
    header::{HeaderName, HeaderValue},
};
use serde::de::IgnoredAny;

use crate::{Fault, HeaderTable, Span};

pub(super) type Body = UnsyncBoxBody<Bytes, hyper::Error>;

pub(super) const PLAIN: &str = "text/plain; charset=utf-8";
pub(super) const JSON: &str = "application/json";

pub(super) struct Response(pub hyper::Response<Body>);

impl Response {
    fn with_body(status: u16, body: Body) -> Self {
        let mut response = hyper::Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self(response)
    }

    pub fn empty(status: u16) -> Self {
        Self::with_body(status, Body::default())
    }

    pub fn new(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        let body = Full::new(body.into()).map_err(|never: Infallible| match never {});
        Self::with_body(status, body.boxed_unsync()).header("content-type", content_type)
    }

    pub fn chunked(
        content_type: &str,
        chunks: impl Stream<Item = String> + Send + 'static,
    ) -> Self {
        let body = StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk.into()))));
        Self::with_body(200, body.boxed_unsync()).header("content-type", content_type)
    }

    /// A text error as Go's HTTP server writes one.
    pub fn error(status: u16, text: &str) -> Self {
        Self::new(status, PLAIN, format!("{text}\n")).header("x-content-type-options", "nosniff")
    }

    /// The error whose text is the name of its status.
    pub fn refusal(status: u16) -> Self {
        let reason = StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason());
        Self::error(status, reason.unwrap_or("Error"))
    }

    /// An answer from the script.
    pub fn scripted(status: Option<u16>, body: Option<&str>) -> Self {
        let status = status.unwrap_or(200);
        match body {
            None | Some("") => Self::empty(status),
            Some(body) if serde_json::from_str::<IgnoredAny>(body).is_ok() => {
                Self::new(status, JSON, body.to_owned())
            }
            Some(body) => Self::new(status, PLAIN, body.to_owned()),
        }
    }

    /// The answer that a fault gives, if it has one.
    pub fn of_fault(fault: &Fault) -> Option<Self> {
        let response = match (fault.status, &fault.body) {
            (None, None) => return None,
            (Some(status), None) => Self::refusal(status),
            (status, body) => Self::scripted(status, body.as_deref()),
        };
        let Some(text) = &fault.retry_after else {
            return Some(response);
        };
        let seconds = text
            .parse()
            .map(|span: Span| span.get().as_secs_f64().ceil().to_string());
        Some(response.header("retry-after", seconds.as_ref().unwrap_or(text)))
    }

    /// Sets a header. A script's headers were checked when it was loaded.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let (Ok(name), Ok(value)) = (
            HeaderName::try_from(name),
            HeaderValue::from_bytes(value.as_bytes()),
        ) {
            self.0.headers_mut().insert(name, value);
        }
        self
    }

    pub fn header_unless_set(self, name: &str, value: &str) -> Self {
        if self.0.headers().contains_key(name) {
            self
        } else {
            self.header(name, value)
        }
    }

    pub fn headers(mut self, headers: Option<&HeaderTable>) -> Self {
        self.0.headers_mut().extend(
            headers
                .and_then(|table| table.to_map().ok())
                .unwrap_or_default(),
        );
        self
    }

    pub fn uncached(self) -> Self {
        self.header(
            "cache-control",
            "no-cache, no-store, no-transform, must-revalidate, private, max-age=0",
        )
        .header("pragma", "no-cache")
        .header("expires", "Thu, 01 Jan 1970 00:00:00 GMT")
        .header("x-accel-expires", "0")
    }

    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }
}
