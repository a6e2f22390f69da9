//! What a source of answers must do.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use hyper::{HeaderMap, Version, http::Extensions};

use super::{
    body::Payload,
    client::{Client, NoReply},
    reply::Reply,
};
use crate::{message::Request, net::Stream, script::Script};

/// A request that no fault has answered.
pub(crate) struct Arrival {
    /// As the journal has it. The body of a request that still streams is only its start.
    pub request: Arc<Request>,
    /// The body as it was sent.
    pub body: Payload,
    pub version: Version,
    /// What hyper knows besides, such as the case of header names.
    pub extensions: Extensions,
    /// The `HOST[:PORT]` that the client wants to reach.
    pub destination: String,
    pub client: Arc<Client>,
    /// Its number in the journal.
    pub exchange: u64,
    /// Whether calling a JSON-RPC method asks for a change.
    pub method_writes: Arc<dyn Fn(&str) -> bool + Send + Sync>,
}

/// How a backend wants connections to be served.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// It takes a request whose body is still arriving, and the case of header names matters to it.
    pub streams: bool,
    /// It takes the bytes of each connection, through `Backend::connect`.
    pub raw: bool,
    /// A connection is closed when it sends no request for this long.
    pub idle_limit: Option<Duration>,
}

/// A source of answers. Each simulator has one of each kind, and asks them in order.
pub(crate) trait Backend: Send + Sync {
    /// Refuses a change that it cannot play, or completes it. `script` is the whole, with the change merged in.
    fn review(&self, _script: &Script, _change: &mut Script) -> Result<(), String> {
        Ok(())
    }

    /// Follows a change that every backend has accepted.
    fn configure(&self, script: &Script, change: &Script);

    /// Whether it would answer this request. A fault may still get in the way.
    fn takes(&self, request: &Request) -> bool;

    fn answer(&self, arrival: Arrival) -> BoxFuture<'_, Result<Reply, NoReply>>;

    /// As it is configured now.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// The other end for a connection's bytes, if it needs them raw.
    fn connect(&self) -> Option<BoxFuture<'_, Result<Stream, String>>> {
        None
    }

    /// Adds headers to any answer to a request that it takes, also to a fault's.
    fn label(&self, _request: &Request, _headers: &mut HeaderMap) {}

    /// Whether a request that it takes asks for a change, where the verb does not tell.
    fn request_writes(&self, _request: &Request) -> Option<bool> {
        None
    }

    /// Whether a JSON-RPC method that it knows asks for a change, whichever backend answers it.
    fn method_writes(&self, _method: &str) -> Option<bool> {
        None
    }

    /// Params that a client may expect of a notification, if it knows that one.
    fn typical_params(&self, _method: &str) -> Option<serde_json::Value> {
        None
    }

    /// Scans a token, if it has a reader.
    fn tap(&self, _text: &str) {}
}
