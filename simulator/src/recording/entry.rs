//! One recorded request and its answer.

use std::sync::Arc;

use hyper::header::{CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use jiff::{SignedDuration, Timestamp};

use crate::{
    journal::Exchange,
    message::{Message, Request, Response, Side, items},
};

/// The codings that HAR writers, and the simulator, remove from a body.
const REMOVED_CODINGS: [&str; 6] = ["br", "deflate", "gzip", "identity", "x-gzip", "zstd"];

/// One request of a recording, with its answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recorded {
    /// What the client asked.
    pub request: Arc<Request>,
    /// Its headers describe its body as it is here: not compressed, and not in chunks.
    pub response: Arc<Response>,
    /// The messages of a WebSocket. Their times count from the request.
    pub messages: Vec<Message>,
    /// When the request was made.
    pub started: Timestamp,
    /// How long the answer took to begin.
    pub wait_ms: f64,
    /// The answer had a body that the file does not hold, so it cannot be replayed.
    pub lacks_body: bool,
    /// It was the server that ended this WebSocket.
    pub is_closed_by_server: bool,
}

impl Recorded {
    pub(super) fn of(exchange: &Exchange, now_ms: f64) -> Option<Self> {
        let response = exchange.response.as_ref();
        let response = response.filter(|_| exchange.unrecorded.is_none())?;
        let arrived = exchange.arrived_ms;
        let messages = exchange.messages.iter().map(|message| Message {
            at_ms: message.at_ms - arrived,
            ..message.clone()
        });
        Some(Self {
            request: Arc::clone(&exchange.request),
            response: unframed(&exchange.request, Response::clone(response)),
            messages: messages.collect(),
            started: Timestamp::now() - SignedDuration::from_millis((now_ms - arrived) as i64),
            wait_ms: exchange.answered_ms.map_or(0.0, |at| at - arrived),
            lacks_body: exchange.truncated && response.body.is_empty(),
            is_closed_by_server: response.status == 101 && exchange.closed_by == Some(Side::Device),
        })
    }
}

/// Drops the headers that told how the body travelled on the recorded connection.
pub fn unframed(request: &Request, mut response: Response) -> Arc<Response> {
    let is_removed = |coding: &str| REMOVED_CODINGS.contains(&&*coding.to_ascii_lowercase());
    let is_decoded = items(&response.headers, "content-encoding").all(is_removed);
    let headers = &mut response.headers;
    if request.verb != "HEAD" && response.status != 304 {
        if is_decoded {
            headers.remove(CONTENT_ENCODING);
        }
        if let Some(length) = headers.get_mut(CONTENT_LENGTH) {
            *length = response.body.len().into();
        }
    }
    headers.remove(TRANSFER_ENCODING);
    if response.status != 101 {
        headers.remove(CONNECTION);
        headers.remove("keep-alive");
    }
    Arc::new(response)
}
