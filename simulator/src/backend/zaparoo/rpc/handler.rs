//! What a method's handler is told, and what it gives.

use std::net::IpAddr;

use tokio::sync::oneshot;

use crate::{Json, Role, RpcError};

/// Who makes a call.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub conn: u64,
    pub ip: IpAddr,
    pub local: bool,
    /// The role of a paired client, on an encrypted connection.
    pub role: Option<Role>,
    /// It showed an API key to Core 2.23, which makes it an admin unless it is paired.
    pub has_key: bool,
    /// The call is a REST run, whose answer never waits.
    pub is_rest: bool,
}

/// What a handler gives.
pub(crate) enum Answer {
    Now(Json),
    /// An empty result or an error, once the sender fires.
    Later {
        done: oneshot::Receiver<Result<(), RpcError>>,
        /// The answer when that takes too long.
        late: RpcError,
    },
}

/// A handler's answer, or the text of its failure.
pub(crate) type Handled<T = Answer> = Result<T, String>;
