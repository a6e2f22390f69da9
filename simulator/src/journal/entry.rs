//! One thing that happened.

use std::{
    fmt::{self, Write},
    ops::Not,
    sync::Arc,
};

use serde::Serialize;
use serde_json::Value;

use crate::{
    faults::{Fault, On, RpcError},
    json::Json,
    message::{Message, Request, Response, Side},
};

/// One thing that happened, and when.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Milliseconds since the simulator started, on a monotonic clock.
    pub at_ms: f64,
    /// The connection it happened on, counted from 1.
    pub conn: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// What an entry of the journal records.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A client connected.
    Connect,
    /// A WebSocket upgrade arrived.
    Upgrade {
        /// Counts upgrades and other requests from 1.
        exchange: u64,
        /// What it asked for.
        #[serde(flatten)]
        request: Arc<Request>,
    },
    /// Any other HTTP request arrived.
    Http {
        /// Counts upgrades and other requests from 1.
        exchange: u64,
        /// What it asked for.
        #[serde(flatten)]
        request: Arc<Request>,
        /// It asks for a change.
        write: bool,
    },
    /// An HTTP answer is about to be written. A body that streams is filled in once it has passed.
    Response {
        /// The request that it answers.
        exchange: u64,
        /// The answer, with its headers as they are sent.
        #[serde(flatten)]
        response: Arc<Response>,
        /// The length of the body after content coding.
        #[serde(skip)]
        wire_length: Option<u64>,
        /// `response` lacks some of its body.
        #[serde(skip_serializing_if = "Not::not")]
        truncated: bool,
        /// Why the simulator had to make up this error.
        #[serde(skip_serializing_if = "Option::is_none")]
        unrecorded: Option<String>,
    },
    /// A WebSocket message passed.
    Message {
        /// The upgrade that opened the WebSocket.
        exchange: u64,
        /// The message, byte for byte.
        #[serde(flatten)]
        message: Message,
        /// The journal also has it as a call, a reply or a notification.
        #[serde(skip)]
        parsed: bool,
    },
    /// A JSON-RPC request arrived.
    Call {
        /// Counts calls from 1.
        seq: u64,
        /// The method's name.
        method: String,
        /// Null if it has none.
        id: Value,
        /// Null if it has none.
        params: Value,
        /// It asks for a change.
        write: bool,
        /// It came in an encrypted session.
        encrypted: bool,
    },
    /// The answer to a call is about to be written. Raw text has neither a result nor an error.
    Reply {
        /// The call that it answers.
        seq: u64,
        /// That call's method.
        method: String,
        /// The result of a call that succeeded.
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Json>,
        /// The error of a call that failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<RpcError>,
    },
    /// A notification went to at least one client.
    Notification {
        /// Empty for raw text that is no notification.
        method: String,
        /// Null if it has none.
        params: Value,
    },
    /// Something was turned away before it could become a request or a call.
    Refused {
        /// Why, in words.
        reason: String,
    },
    /// A fault applied.
    Fault {
        /// Counts the script's faults from 1. It is 0 for a fault from the director.
        rule: usize,
        /// The kind of event that it met.
        on: On,
        /// What it does, in words.
        action: String,
        /// The request or upgrade that it met.
        #[serde(skip_serializing_if = "Option::is_none")]
        exchange: Option<u64>,
        /// The fault itself.
        #[serde(skip)]
        fault: Arc<Fault>,
    },
    /// A layer of the simulated device changed.
    State {
        /// Which one.
        layer: Layer,
        /// The path of the media that it now shows.
        media: Option<String>,
    },
    /// A client finished pairing.
    Paired {
        /// The name that it gave.
        name: String,
        /// The token that identifies it.
        auth_token: String,
        /// The shared key, in base64.
        pairing_key: String,
    },
    /// A connection ended.
    Close {
        /// Who ended it.
        by: Side,
    },
}

/// A view of a device's state. One may lag the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// What a person at the device sees.
    Screen,
    /// What the API reports.
    Api,
}

impl Event {
    /// The number of the request or upgrade that this belongs to.
    pub fn exchange(&self) -> Option<u64> {
        match *self {
            Self::Upgrade { exchange, .. }
            | Self::Http { exchange, .. }
            | Self::Response { exchange, .. }
            | Self::Message { exchange, .. } => Some(exchange),
            Self::Fault { exchange, .. } => exchange,
            _ => None,
        }
    }
}

/// Over plain HTTP the host is nearly always the simulator's own address, so it is left out.
fn shown(request: &Request) -> String {
    if request.scheme == "https" {
        request.url()
    } else {
        request.target()
    }
}

/// Keeps a client's text on one short line, and its control characters out of a terminal.
struct Line<'a, 'f> {
    out: &'a mut fmt::Formatter<'f>,
    room: usize,
}

impl Write for Line<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars().take(self.room) {
            self.room -= 1;
            match character {
                _ if self.room == 0 => self.out.write_str("...")?,
                _ if character.is_control() => write!(self.out, "{}", character.escape_default())?,
                _ => self.out.write_char(character)?,
            }
        }
        Ok(())
    }
}

/// One line of at most 200 characters. With `{:#}` it may be far longer, so that a secret in it stays whole and can be masked.
impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let room = if out.alternate() { 8192 } else { 200 };
        let f = &mut Line { out, room };
        match self {
            Self::Connect => write!(f, "connect"),
            Self::Upgrade { request, .. } => write!(f, "upgrade {}", shown(request)),
            Self::Http { request, .. } => write!(f, "{} {}", request.verb, shown(request)),
            Self::Response {
                response,
                unrecorded,
                ..
            } => {
                write!(f, "response {}", response.status)?;
                unrecorded.iter().try_for_each(|why| write!(f, ": {why}"))
            }
            Self::Message { message, .. } => {
                let Message { from, data, .. } = message;
                let way = if *from == Side::Client { "from" } else { "to" };
                match str::from_utf8(data) {
                    Ok(text) if !message.binary => write!(f, "message {way} the client: {text}"),
                    _ => write!(f, "message {way} the client: {} bytes", data.len()),
                }
            }
            Self::Call {
                method,
                params: Value::Null,
                ..
            } => write!(f, "call {method}"),
            Self::Call { method, params, .. } => write!(f, "call {method} {params}"),
            Self::Reply {
                method,
                error: Some(error),
                ..
            } => write!(f, "reply {method}: error {} {}", error.code, error.message),
            Self::Reply {
                method,
                result: Some(result),
                ..
            } => write!(f, "reply {method} {result}"),
            Self::Reply { method, .. } => write!(f, "reply {method}: raw text"),
            Self::Notification {
                method,
                params: Value::Null,
            } => write!(f, "notification {method}"),
            Self::Notification { method, params } => write!(f, "notification {method} {params}"),
            Self::Refused { reason } => write!(f, "refused: {reason}"),
            Self::Fault {
                rule: 0,
                on,
                action,
                ..
            } => write!(f, "fault on {on}: {action}"),
            Self::Fault {
                rule, on, action, ..
            } => write!(f, "fault {rule} on {on}: {action}"),
            Self::State { layer, media } => {
                let layer = if *layer == Layer::Screen {
                    "screen"
                } else {
                    "API"
                };
                write!(f, "{layer} shows {}", media.as_deref().unwrap_or("nothing"))
            }
            Self::Paired { name, .. } => write!(f, "paired {name}"),
            Self::Close { by: Side::Client } => write!(f, "closed by the client"),
            Self::Close { by: Side::Device } => write!(f, "closed by the device"),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.event.fmt(f)
    }
}
