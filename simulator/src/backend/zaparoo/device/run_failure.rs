//! The ways in which a script fails. Only Core 2.23 tells its clients of them.

use serde_json::json;

use crate::RpcError;

pub(super) const MOST_SCRIPT_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RunFailure {
    Busy,
    NotFound,
    Disabled,
    Invalid,
    TooLong,
    Blocked,
    Playtime,
    /// By a `stop`. What Core answers then is not known.
    CalledOff,
    Timeout,
}

impl RunFailure {
    /// Its category and its message.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Busy => ("busy", "another launch is in progress"),
            Self::NotFound => ("media_not_found", "media not found"),
            Self::Disabled => ("disabled", "ZapScript execution is disabled"),
            Self::Invalid => ("invalid_script", "ZapScript is invalid"),
            Self::TooLong => ("invalid_script", "ZapScript is longer than 8192 bytes"),
            Self::Blocked => ("blocked", "ZapScript execution was blocked"),
            Self::Playtime => ("playtime_limit", "playtime limit reached"),
            Self::CalledOff => ("execution_failed", "ZapScript execution failed"),
            Self::Timeout => (
                "timeout",
                "timed out waiting for ZapScript to complete; anything already started continues",
            ),
        }
    }
}

impl From<RunFailure> for RpcError {
    fn from(failure: RunFailure) -> Self {
        let (category, message) = failure.words();
        Self {
            data: Some(json!({ "category": category })),
            ..Self::new(1, message)
        }
    }
}
