//! Connections to real servers, kept for the next request.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use hyper::{
    Uri,
    body::Incoming,
    client::conn::{http1, http2},
    header::{COOKIE, HOST, HeaderValue, PROXY_AUTHORIZATION},
    rt::Executor,
};
use hyper_util::rt::TokioIo;

use crate::{
    hub::Hub,
    net::{DialError, Dialled, Endpoint, split_port},
    server::Body,
    sync::lock,
};

/// How many connections to one server are kept.
const MOST_KEPT: usize = 64;

/// No common server closes a connection that has been idle for less.
const FRESH: Duration = Duration::from_secs(1);

/// The version of HTTP to speak to a server.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Dialect {
    Http1,
    /// HTTP/2 if the TLS handshake agrees on it.
    Negotiated,
    Http2,
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

pub(super) struct Connection {
    sender: Sender,
    /// It leads to a proxy, which wants absolute URLs and maybe this `Proxy-Authorization`.
    forwarder: Option<Option<HeaderValue>>,
    last_used: Instant,
}

#[derive(Clone)]
struct OnHub(Arc<Hub>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for OnHub {
    fn execute(&self, task: F) {
        self.0.spawn(task);
    }
}

pub(super) type Key = (Endpoint, Dialect);

pub(super) struct Pool {
    hub: Arc<Hub>,
    kept: Mutex<HashMap<Key, Vec<Connection>>>,
}

impl Connection {
    /// Whether the server may be closing it just now. In HTTP/2 it would say so first.
    pub fn may_be_stale(&self) -> bool {
        matches!(self.sender, Sender::Http1(_)) && self.last_used.elapsed() > FRESH
    }

    fn is_closed(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender) => sender.is_closed(),
            Sender::Http2(sender) => sender.is_closed(),
        }
    }

    /// Another handle on an HTTP/2 connection, which carries many requests at once.
    fn share(&self) -> Option<Self> {
        let Sender::Http2(sender) = &self.sender else {
            return None;
        };
        Some(Self {
            sender: Sender::Http2(sender.clone()),
            forwarder: None,
            last_used: self.last_used,
        })
    }

    /// Sends a request whose URI is absolute, in the form that this connection takes.
    pub async fn send(
        &mut self,
        mut request: hyper::Request<Body>,
    ) -> hyper::Result<hyper::Response<Incoming>> {
        let sender = match &mut self.sender {
            Sender::Http1(sender) => sender,
            Sender::Http2(sender) => {
                request.headers_mut().remove(HOST);
                return sender.send_request(request).await;
            }
        };
        let headers = request.headers_mut();
        // HTTP/2 may split what HTTP/1 must have as one header.
        let cookies: Vec<_> = headers
            .get_all(COOKIE)
            .iter()
            .map(HeaderValue::as_bytes)
            .collect();
        if let (2.., Ok(joined)) = (
            cookies.len(),
            HeaderValue::from_bytes(&cookies.join(&b"; "[..])),
        ) {
            headers.insert(COOKIE, joined);
        }
        match &self.forwarder {
            Some(authorization) => headers.extend(
                authorization
                    .clone()
                    .map(|value| (PROXY_AUTHORIZATION, value)),
            ),
            None => {
                *request.uri_mut() = request
                    .uri()
                    .path_and_query()
                    .cloned()
                    .map(Uri::from)
                    .unwrap_or_default()
            }
        }
        sender.send_request(request).await
    }
}

impl Pool {
    pub fn new(hub: &Arc<Hub>) -> Self {
        Self {
            hub: Arc::clone(hub),
            kept: Mutex::default(),
        }
    }

    /// A kept connection that is free.
    pub fn take(&self, key: &Key) -> Option<Connection> {
        let mut kept = lock(&self.kept);
        let connections = kept.get_mut(key)?;
        connections.retain(|connection| !connection.is_closed());
        let is_free =
            |it: &Connection| matches!(&it.sender, Sender::Http1(sender) if sender.is_ready());
        match connections.iter().rposition(is_free) {
            Some(index) => Some(connections.swap_remove(index)),
            None => connections.iter().find_map(Connection::share),
        }
    }

    /// An HTTP/1 connection becomes free once its answer has been read.
    pub fn keep(&self, key: Key, connection: Connection) {
        let mut kept = lock(&self.kept);
        let connections = kept.entry(key).or_default();
        let is_shared = |it: &Connection| it.share().is_some() && !it.is_closed();
        if connections.len() < MOST_KEPT && !connections.iter().any(is_shared) {
            connections.push(Connection {
                last_used: Instant::now(),
                ..connection
            });
        }
    }

    /// Opens a connection for a request to `asked_host`.
    pub async fn open(
        &self,
        (endpoint, dialect): &Key,
        asked_host: &str,
    ) -> Result<Connection, DialError> {
        let Dialled {
            stream,
            http2,
            forwarder,
        } = dial(endpoint, *dialect != Dialect::Http1, asked_host).await?;
        let failed = |error| DialError::Other(std::io::Error::other(error));
        let (io, hub) = (TokioIo::new(stream), &self.hub);
        let sender = if http2 || (*dialect == Dialect::Http2 && forwarder.is_none()) {
            let builder = http2::Builder::new(OnHub(Arc::clone(hub)));
            let (sender, connection) = builder.handshake(io).await.map_err(failed)?;
            hub.spawn(async { drop(connection.await) });
            Sender::Http2(sender)
        } else {
            let mut builder = http1::Builder::new();
            builder.preserve_header_case(true).title_case_headers(true);
            let (sender, connection) = builder.handshake(io).await.map_err(failed)?;
            hub.spawn(async { drop(connection.with_upgrades().await) });
            Sender::Http1(sender)
        };
        let forwarder =
            forwarder.map(|proxy| proxy.authorization.and_then(|it| it.try_into().ok()));
        Ok(Connection {
            sender,
            forwarder,
            last_used: Instant::now(),
        })
    }
}

/// A server that is named by its address may instead prove to be the host that the client asked for.
async fn dial(
    endpoint: &Endpoint,
    offer_http2: bool,
    asked_host: &str,
) -> Result<Dialled, DialError> {
    let dialled = endpoint.dial(offer_http2).await;
    let (asked_host, mut as_asked) = (split_port(asked_host).0, endpoint.clone());
    if let (
        Err(DialError::Certificate(_)),
        Endpoint::Tcp {
            host, certified_as, ..
        },
    ) = (&dialled, &mut as_asked)
        && (host == "localhost" || host.parse::<IpAddr>().is_ok())
        && host != asked_host
    {
        *certified_as = Some(asked_host.into());
        return as_asked.dial(offer_http2).await;
    }
    dialled
}
