//! A rule that makes the device misbehave.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Span,
    table::{at_most_one, final_status, given, positive, table},
};
use crate::{Headers, rpc};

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

/// The error of a JSON-RPC reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RpcError {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    pub message: String,
    pub code: i64,
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self {
            data: None,
            message: message.into(),
            code,
        }
    }
}

table! {
    /// A rule that makes the device misbehave. Rules are tried in order; the first that applies decides.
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
        /// The body of the HTTP answer.
        body: String = impl Into<String>,
        /// Headers to set on the HTTP answer.
        headers: Headers = impl Into<Headers>,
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

    fn answers(&self) -> [(&'static str, bool); 6] {
        let http = if self.status.is_some() {
            "status"
        } else {
            "body"
        };
        [
            (http, self.status.is_some() || self.body.is_some()),
            ("result", self.result.is_some()),
            ("result-json", self.result_json.is_some()),
            ("error", self.error.is_some()),
            ("raw", self.raw.is_some()),
            ("do", self.action.is_some()),
        ]
    }

    fn refusal(&self) -> Result<(), String> {
        self.check_keys_fit()?;
        at_most_one(&self.answers())?;
        positive("times", self.times)?;
        positive("every", self.every)?;
        final_status(self.status)?;
        if self.during.is_some_and(|during| during.get().is_zero()) {
            return Err("`during` must be longer than zero".into());
        }
        if self.retry_after.is_some() && self.status.is_none() {
            return Err("`retry-after` needs a `status`, such as 429".into());
        }
        if self.on == On::Connect && self.action == Some(Action::DropReply) {
            return Err(
                "a connection has no reply to drop; use \"stall\", \"close\" or \"reset\"".into(),
            );
        }
        if self.effect().is_empty() {
            return Err("this fault does nothing; give it a `delay`, an answer or a `do`".into());
        }
        self.check_method_exists()
    }

    fn check_keys_fit(&self) -> Result<(), String> {
        let named = [
            ("method", self.method.is_some()),
            ("except", self.except.is_some()),
        ];
        let http = [
            ("verb", self.verb.is_some()),
            ("path", self.path.is_some()),
            ("status", self.status.is_some()),
            ("retry-after", self.retry_after.is_some()),
            ("body", self.body.is_some()),
            ("headers", self.headers.is_some()),
        ];
        let call = [
            ("result", self.result.is_some()),
            ("result-json", self.result_json.is_some()),
            ("error", self.error.is_some()),
            ("preface", self.preface.is_some()),
        ];
        let groups = [
            (given(&named), &[On::Call, On::Notification][..]),
            (given(&http), &[On::Upgrade, On::Http]),
            (given(&call), &[On::Call]),
        ];
        for (keys, fits) in groups {
            if let (Some(key), false) = (keys.first(), fits.contains(&self.on)) {
                let fits: Vec<_> = fits.iter().map(|on| format!("\"{on}\"")).collect();
                let (on, fits) = (self.on, fits.join(" or "));
                return Err(format!(
                    "`{key}` means nothing with on = \"{on}\"; it needs on = {fits}"
                ));
            }
        }
        Ok(())
    }

    /// A delay on a misspelt method would never fire. A rule with an answer may invent a method.
    fn check_method_exists(&self) -> Result<(), String> {
        let invents = self.action.is_none() && !given(&self.answers()).is_empty();
        match &self.method {
            Some(name)
                if self.on == On::Call
                    && !invents
                    && !name.contains(['*', '?', '{'])
                    && rpc::find(name).is_none() =>
            {
                Err(format!(
                    "Core has no method {name:?}; correct it, or give the rule a `result` or an `error`"
                ))
            }
            _ => Ok(()),
        }
    }

    /// What the rule does, in words.
    pub(crate) fn effect(&self) -> String {
        let parts = [
            self.delay.map(|delay| format!("delay {delay}")),
            self.jitter.map(|jitter| format!("jitter {jitter}")),
            self.preface.as_ref().map(|_| "preface".into()),
            self.status
                .or(self.body.as_ref().map(|_| 200))
                .map(|status| format!("status {status}")),
            self.headers.as_ref().map(|_| "headers".into()),
            (self.result.is_some() || self.result_json.is_some()).then(|| "result".into()),
            self.error
                .as_ref()
                .map(|error| format!("error {}", error.code)),
            self.raw.as_ref().map(|_| "raw".into()),
            self.action.map(|action| action.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.effect(), self.on)?;
        for narrowing in [&self.method, &self.verb, &self.path].into_iter().flatten() {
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
