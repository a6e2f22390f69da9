//! What a method's handler is told, and what it gives.

use std::net::IpAddr;

use tokio::sync::oneshot;

use crate::{Json, Role};

/// Who makes a call.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub conn: u64,
    pub ip: IpAddr,
    pub local: bool,
    /// The role of a paired client, on an encrypted connection.
    pub role: Option<Role>,
}

/// What a handler gives.
pub(crate) enum Answer {
    Now(Json),
    /// `{}`, once the sender fires or is dropped.
    Later {
        done: oneshot::Receiver<()>,
        waits_for: &'static str,
    },
}

/// A handler's answer, or the text of its failure.
pub(crate) type Handled<T = Answer> = Result<T, String>;
