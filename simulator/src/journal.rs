//! The record of all that a device saw and did.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt::{self, Write},
};

use serde::Serialize;
use serde_json::Value;

use crate::{Json, On, RpcError};

/// HTTP headers by name.
pub type Headers = BTreeMap<String, String>;

/// One thing that happened, and when.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Milliseconds since the device started, on a monotonic clock.
    pub at_ms: f64,
    /// The connection it happened on, counted from 1.
    pub conn: Option<u64>,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Connect,
    /// A WebSocket upgrade arrived. `query` is the text after `?`; header names are in lower case.
    Upgrade {
        path: String,
        query: String,
        headers: Headers,
    },
    /// Any other HTTP request arrived.
    Http {
        verb: String,
        path: String,
        query: String,
        headers: Headers,
        body: String,
        write: bool,
    },
    /// An HTTP answer is about to be written.
    Response {
        status: u16,
    },
    /// A JSON-RPC request arrived. An absent `id` or `params` is null.
    Call {
        seq: u64,
        method: String,
        id: Value,
        params: Value,
        write: bool,
        encrypted: bool,
    },
    /// The answer to the call with the same `seq` is about to be written.
    Reply {
        seq: u64,
        method: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Json>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<RpcError>,
    },
    /// A notification went to at least one client. Raw text that is no notification has no method.
    Notification {
        method: String,
        params: Value,
    },
    /// A message was turned away before it could become a call.
    Refused {
        reason: String,
    },
    /// A fault applied. `rule` counts the script's faults from 1.
    Fault {
        rule: usize,
        on: On,
        action: String,
    },
    /// The path of the media that a layer now shows.
    State {
        layer: Layer,
        media: Option<String>,
    },
    /// A client finished pairing. The key is in base64.
    Paired {
        name: String,
        auth_token: String,
        pairing_key: String,
    },
    Close {
        by: Side,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// What a person at the device sees.
    Screen,
    /// What the API reports.
    Api,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Client,
    Device,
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

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let f = &mut Line { out, room: 200 };
        match self {
            Self::Connect => write!(f, "connect"),
            Self::Upgrade { path, .. } => write!(f, "upgrade {path}"),
            Self::Http { verb, path, .. } => write!(f, "{verb} {path}"),
            Self::Response { status } => write!(f, "response {status}"),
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
            Self::Fault { rule, on, action } => write!(f, "fault {rule} on {on}: {action}"),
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

impl Event {
    /// Roughly the memory that an entry with this event takes.
    fn weight(&self) -> usize {
        fn of(value: &Value) -> usize {
            size_of::<Value>()
                + match value {
                    Value::String(text) => text.len(),
                    Value::Array(items) => items.iter().map(of).sum(),
                    Value::Object(members) => members
                        .iter()
                        .map(|(name, value)| name.len() + of(value))
                        .sum(),
                    _ => 0,
                }
        }
        let texts = |headers: &Headers| {
            headers
                .iter()
                .map(|(name, value)| name.len() + value.len())
                .sum::<usize>()
        };
        size_of::<Entry>()
            + match self {
                Self::Upgrade {
                    path,
                    query,
                    headers,
                } => path.len() + query.len() + texts(headers),
                Self::Http {
                    path,
                    query,
                    headers,
                    body,
                    ..
                } => path.len() + query.len() + texts(headers) + body.len(),
                Self::Call {
                    method, id, params, ..
                } => method.len() + of(id) + of(params),
                Self::Reply {
                    method,
                    result,
                    error,
                    ..
                } => {
                    let result = result.as_ref().map_or(0, |result| result.text().len());
                    method.len() + result + error.as_ref().map_or(0, |error| error.message.len())
                }
                Self::Notification { params, .. } => of(params),
                Self::State { media, .. } => media.as_ref().map_or(0, String::len),
                _ => 0,
            }
    }
}

pub(crate) type Observer = Box<dyn Fn(&Entry) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Journal {
    entries: VecDeque<Entry>,
    weight: usize,
    /// With a budget in bytes, the oldest entries make room for new ones.
    pub budget: Option<usize>,
    pub observers: Vec<Observer>,
}

impl Journal {
    pub fn push(&mut self, entry: Entry) {
        self.observers.iter().for_each(|observe| observe(&entry));
        self.weight += entry.event.weight();
        self.entries.push_back(entry);
        while self.budget.is_some_and(|budget| self.weight > budget)
            && let Some(oldest) = self.entries.pop_front()
        {
            self.weight -= oldest.event.weight();
        }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.iter()
    }
}
