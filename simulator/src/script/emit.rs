//! What happens unasked.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::{
    faults::Hangup,
    span::Span,
    table::{at_most_one, close_code, given, positive, table},
};

table! {
    /// Something that happens unasked.
    Emit {
        /// How long after the first WebSocket or event stream opens.
        at: Span = impl Into<Span>,
        /// Send a notification of this name.
        method: String = impl Into<String>,
        /// Its params; by default, typical ones. `{{n}}` in a string counts the sendings from 1.
        params: Value = impl Into<Value>,
        /// Its params, as JSON text.
        params_json: String = impl Into<String>,
        /// Send exactly this text.
        raw: String = impl Into<String>,
        /// Scan a token that holds this text.
        tap: String = impl Into<String>,
        /// Drop the open connections.
        #[serde(rename = "do")]
        action: Hangup = Hangup,
        /// With `do = "close"`, the code in a WebSocket's close frame.
        close_code: u16 = u16,
        /// Do it this many times. The default is once, or for ever with `every`.
        times: u64 = u64,
        /// The gap between two times.
        every: Span = impl Into<Span>,
        /// It need not reach a client.
        optional: bool = bool,
    }
}

impl Emit {
    fn refusal(&self) -> Result<(), String> {
        let kinds = [
            ("method", self.method.is_some()),
            ("raw", self.raw.is_some()),
            ("tap", self.tap.is_some()),
            ("do", self.action.is_some()),
        ];
        let params = [
            ("params", self.params.is_some()),
            ("params-json", self.params_json.is_some()),
        ];
        at_most_one(&kinds)?;
        at_most_one(&params)?;
        positive("times", self.times)?;
        close_code(self.close_code)?;
        if self.close_code.is_some() && self.action != Some(Hangup::Close) {
            return Err("`close-code` needs do = \"close\"".into());
        }
        if given(&kinds).is_empty() {
            return Err("this emit does nothing; give it a `method`, `raw`, `tap` or `do`".into());
        }
        if self.times.is_none() && self.every.is_some_and(|every| every.get().is_zero()) {
            return Err("an endless emit needs an `every` longer than zero".into());
        }
        match given(&params).first() {
            Some(key) if self.method.is_none() => Err(format!("`{key}` needs a `method`")),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Emit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.method, &self.tap, self.action) {
            (Some(method), ..) => f.write_str(method),
            (_, Some(text), _) => write!(f, "tap {text:?}"),
            (.., Some(action)) => action.serialize(&mut *f),
            _ => f.write_str("raw text"),
        }?;
        write!(f, " at {}", self.at.unwrap_or_default())
    }
}
