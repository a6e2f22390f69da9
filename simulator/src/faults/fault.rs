//! A rule that makes the simulator misbehave.

mod validation;

use std::{collections::BTreeMap, fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::RequestPattern;
use crate::{headers::HeaderTable, span::Span, table::table};

/// The kind of event that a fault watches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum On {
    /// A new connection, before any of it is read.
    Connect,
    /// A WebSocket upgrade, on any path.
    Upgrade,
    /// Any other HTTP request.
    Http,
    /// A JSON-RPC request, on any transport.
    #[default]
    Call,
    /// A notification on its way out.
    Notification,
}

/// What a fault does in place of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Neither act nor answer, and keep the connection open.
    Stall,
    /// Close the connection in good order.
    Close,
    /// Abort the connection with a TCP reset.
    Reset,
    /// Act on the request, then lose the answer.
    DropReply,
}

/// A way to end a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Hangup {
    /// Close it in good order.
    Close,
    /// Abort it with a TCP reset.
    Reset,
}

/// How a connection is ended, with the close code for a WebSocket.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goodbye {
    pub how: Hangup,
    pub code: Option<u16>,
}

impl From<Hangup> for Goodbye {
    fn from(how: Hangup) -> Self {
        Self { how, code: None }
    }
}

impl Action {
    pub(crate) fn hangup(self) -> Option<Hangup> {
        match self {
            Self::Close => Some(Hangup::Close),
            Self::Reset => Some(Hangup::Reset),
            Self::Stall | Self::DropReply => None,
        }
    }
}

/// A content coding that a fault can apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Coding {
    /// `Content-Encoding: gzip`.
    Gzip,
}

/// The error of a JSON-RPC reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RpcError {
    /// More about the error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// What went wrong, in words.
    pub message: String,
    /// Such as -32601.
    pub code: i64,
}

impl RpcError {
    /// An error with no `data`.
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self {
            data: None,
            message: message.into(),
            code,
        }
    }
}

table! {
    /// A rule that makes the simulator misbehave. Rules are tried in order; the first that applies decides.
    Fault(
        /// The kind of event to watch.
        on: On
    ) {
        /// Only calls or notifications whose name matches this glob.
        method: String = impl Into<String>,
        /// Leave out the methods that match one of these globs.
        except: Vec<String> = Vec<String>,
        /// Only requests whose verb matches this glob.
        verb: String = impl Into<String>,
        /// Only requests whose path matches this glob.
        path: String = impl Into<String>,
        /// Only requests whose host matches this glob, with or without its port.
        host: String = impl Into<String>,
        /// Only requests that have each of these query parameters, with a value that matches its glob.
        query: BTreeMap<String, String> = impl Into<BTreeMap<String, String>>,
        /// Only requests that have each of these headers, with a value that matches its glob.
        request_headers: BTreeMap<String, String> = impl Into<BTreeMap<String, String>>,
        /// Only requests whose decoded body matches this glob.
        request_body: String = impl Into<String>,
        /// Apply this many times. Without it, for ever.
        times: u64 = u64,
        /// Let this many matching events pass first.
        after: u64 = u64,
        /// Apply to every Nth matching event.
        every: u64 = u64,
        /// Apply for this long, from the first time that it applies.
        during: Span = impl Into<Span>,
        /// The rule need not fire.
        optional: bool = bool,
        /// Wait this long after the event arrives.
        delay: Span = impl Into<Span>,
        /// Wait up to this much longer, drawn from the script's seed.
        jitter: Span = impl Into<Span>,
        /// Answer with this HTTP status.
        status: u16 = u16,
        /// The Retry-After header: a duration becomes whole seconds, other text is sent as it is.
        retry_after: String = impl Into<String>,
        /// The Retry-After header, as the date that lies this long after the answer, rounded up to a second.
        retry_after_date: Span = impl Into<Span>,
        /// The body of the HTTP answer.
        body: String = impl Into<String>,
        /// The body, read from this file.
        body_file: PathBuf = impl Into<PathBuf>,
        /// The body, as bytes in base64.
        body_base64: String = impl Into<String>,
        /// Headers to set on the HTTP answer.
        headers: HeaderTable = impl Into<HeaderTable>,
        /// Send the body in two writes, a moment apart. The first has this many bytes.
        split_at: u64 = u64,
        /// Send the body in small pieces, this far apart.
        drip: Span = impl Into<Span>,
        /// Send the head and this many bytes of the body first, then `do`.
        after_bytes: u64 = u64,
        /// Compress the body.
        compress: Coding = Coding,
        /// Close the WebSocket with this code. On an upgrade, it opens and is closed at once.
        close_code: u16 = u16,
        /// Answer the call with this result.
        result: Value = impl Into<Value>,
        /// Answer the call with this JSON text as its result.
        result_json: String = impl Into<String>,
        /// Answer the call with this error.
        error: RpcError = RpcError,
        /// Send exactly this text. For a call, `{{id}}` stands for the request's id.
        raw: String = impl Into<String>,
        /// WebSocket messages to send just ahead of the reply.
        preface: Vec<String> = Vec<String>,
        /// What to do in place of an answer.
        #[serde(rename = "do")]
        action: Action = Action,
    }
}

impl Fault {
    /// A rule for every event of a kind.
    pub fn on(on: On) -> Self {
        Self {
            on,
            ..Self::default()
        }
    }

    /// A rule for the calls that match a glob.
    pub fn call(method: impl Into<String>) -> Self {
        Self::on(On::Call).method(method)
    }

    pub(crate) fn pattern(&self) -> RequestPattern {
        RequestPattern::new(
            [&self.verb, &self.host, &self.path, &self.request_body].map(Option::as_deref),
            self.query.as_ref(),
            self.request_headers.as_ref(),
        )
    }

    fn bodies(&self) -> [(&'static str, bool); 3] {
        [
            ("body", self.body.is_some()),
            ("body-file", self.body_file.is_some()),
            ("body-base64", self.body_base64.is_some()),
        ]
    }

    /// The status of the HTTP answer that the fault gives in place of the backend's.
    pub(crate) fn own_status(&self) -> Option<u16> {
        let has_body = self.bodies().iter().any(|(_, given)| *given);
        self.status.or(has_body.then_some(200))
    }

    /// What the fault does in place of an answer. With `after-bytes`, the answer begins first.
    pub(crate) fn action_at_once(&self) -> Option<Action> {
        let implied = self.close_code.map(|_| Action::Close);
        self.action
            .or(implied)
            .filter(|_| self.after_bytes.is_none())
    }

    /// How the fault ends the connection in place of an answer, if it does.
    pub(crate) fn goodbye(&self) -> Option<Goodbye> {
        let (how, code) = (self.action_at_once()?.hangup()?, self.close_code);
        Some(Goodbye { how, code })
    }

    fn deliveries(&self) -> [(&'static str, bool); 3] {
        [
            ("split-at", self.split_at.is_some()),
            ("drip", self.drip.is_some()),
            ("after-bytes", self.after_bytes.is_some()),
        ]
    }

    /// Whether it changes how an answer's bytes arrive.
    pub(crate) fn shapes_delivery(&self) -> bool {
        self.deliveries().iter().any(|(_, given)| *given)
    }

    /// What the rule does, in words.
    pub(crate) fn effect(&self) -> String {
        let parts = [
            self.delay.map(|delay| format!("delay {delay}")),
            self.jitter.map(|jitter| format!("jitter {jitter}")),
            self.preface.as_ref().map(|_| "preface".into()),
            self.own_status().map(|status| format!("status {status}")),
            self.headers.as_ref().map(|_| "headers".into()),
            (self.result.is_some() || self.result_json.is_some()).then(|| "result".into()),
            self.error
                .as_ref()
                .map(|error| format!("error {}", error.code)),
            self.raw.as_ref().map(|_| "raw".into()),
            self.compress.map(|_| "gzip".into()),
            self.split_at.map(|at| format!("split at byte {at}")),
            self.drip.map(|gap| format!("drip every {gap}")),
            self.action.map(|action| match self.after_bytes {
                Some(count) => format!("{action} after {count} bytes"),
                None => action.to_string(),
            }),
            self.close_code.map(|code| format!("close code {code}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.effect(), self.on)?;
        for narrowing in [&self.method, &self.verb, &self.host, &self.path]
            .into_iter()
            .flatten()
        {
            write!(f, " {narrowing}")?;
        }
        self.after
            .map_or(Ok(()), |after| write!(f, ", after {after}"))
    }
}

impl fmt::Display for On {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
