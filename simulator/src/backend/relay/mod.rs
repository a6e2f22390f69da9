//! Answers from a real server: the script's `upstream`, or the host that each request names.

mod pool;
mod upstream;
mod websocket;

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use hyper::{
    HeaderMap, Version,
    body::Incoming,
    header::{CONNECTION, HOST, HeaderValue},
};
use tokio_tungstenite::tungstenite;

use self::{
    pool::{Dialect, Key, Pool},
    upstream::Upstream,
};
use crate::{
    faults::Hangup,
    hub::{Hub, Success},
    message::{Request, items},
    net::{DialError, Endpoint, Stream, split_port},
    script::Script,
    server::{Arrival, BODY_LIMIT, Backend, Needs, NoReply, Payload, Reply},
    sync::lock,
};

#[derive(Clone)]
enum Target {
    Upstream(Arc<Upstream>),
    /// The same, for bytes of any protocol.
    Raw(Arc<Upstream>),
    /// The host that each request names.
    Passthrough,
}

enum Failure {
    Dial(DialError),
    /// The server took the request and gave no answer.
    Exchange(hyper::Error),
}

pub(super) struct Relay {
    own_address: SocketAddr,
    target: Mutex<Option<Target>>,
    pool: Arc<Pool>,
}

impl Relay {
    pub fn new(hub: &Arc<Hub>, own_address: SocketAddr) -> Self {
        Self {
            own_address,
            target: Mutex::default(),
            pool: Pool::new(hub).into(),
        }
    }

    fn is_own(&self, (host, port): (&str, Option<u16>)) -> bool {
        let own = self.own_address;
        let is_own_ip =
            |ip: IpAddr| ip == own.ip() || (own.ip().is_unspecified() && ip.is_loopback());
        port == Some(own.port()) && (host == "localhost" || host.parse().is_ok_and(is_own_ip))
    }

    fn is_own_endpoint(&self, endpoint: &Endpoint) -> bool {
        matches!(endpoint, Endpoint::Tcp { host, port, .. } if self.is_own((host, Some(*port))))
    }

    async fn relay(&self, mut arrival: Arrival) -> Result<Reply, NoReply> {
        let (request, client) = (Arc::clone(&arrival.request), Arc::clone(&arrival.client));
        let target = lock(&self.target).clone();
        let (endpoint, host) = match &target {
            Some(Target::Upstream(upstream) | Target::Raw(upstream)) => {
                let own_name = upstream
                    .authority
                    .as_ref()
                    .filter(|_| self.is_own(split_port(&request.host)));
                (upstream.endpoint.clone(), own_name.unwrap_or(&request.host))
            }
            _ => (
                upstream::endpoint(request.scheme == "https", &arrival.destination),
                &request.host,
            ),
        };
        if self.is_own_endpoint(&endpoint) {
            let why = format!(
                "{} is addressed to the simulator itself, which has no real server behind it; give an `upstream`",
                request.path
            );
            client.obstruct(why.clone(), None);
            return Ok(Reply::unrecorded(508, why));
        }
        let Ok(head) = outgoing_head(&mut arrival, &endpoint, host) else {
            return Ok(Reply::refusal(400));
        };
        let body = std::mem::replace(&mut arrival.body, Payload::Whole(Bytes::new()));
        let key = (endpoint.clone(), dialect(&arrival, &endpoint));
        let mut sending = send(Arc::clone(&self.pool), key, head, body).boxed();
        let Ok(answered) = client.attend(&mut sending).await else {
            // The request still reaches the server, as it would have with no relay between.
            client.hub.spawn(sending.map(drop));
            return Err(NoReply::Gone);
        };
        match answered {
            Ok(response) => {
                client
                    .hub
                    .state()
                    .obstacles
                    .note(Success::RealServerReached);
                if response.status() == 101 {
                    return Ok(open_websocket(&arrival, response));
                }
                let (head, body) = response.into_parts();
                Ok(Reply::relayed(head, Payload::of_incoming(body).await))
            }
            Err(Failure::Exchange(error)) if !error.is_parse() => {
                let reason = format!("the real server at {endpoint} gave no answer ({error})");
                client.hub.state().refuse(client.link.id, reason);
                Err(NoReply::Hangup(Hangup::Close))
            }
            Err(failure) => {
                let (cause, unless) = match failure {
                    Failure::Dial(DialError::Other(error)) => {
                        (error.to_string(), Some(Success::RealServerReached))
                    }
                    Failure::Dial(error) => (error.to_string(), None),
                    Failure::Exchange(error) => {
                        (format!("{error}; check the scheme of `upstream`"), None)
                    }
                };
                let why = format!("cannot relay to {endpoint}: {cause}");
                client.obstruct(why.clone(), unless);
                Ok(Reply::unrecorded(502, why))
            }
        }
    }
}

/// A server without TLS is asked in HTTP/2 only if the client would have done so itself.
fn dialect(arrival: &Arrival, endpoint: &Endpoint) -> Dialect {
    let request = &arrival.request;
    match endpoint {
        _ if arrival.version != Version::HTTP_2 => Dialect::Http1,
        Endpoint::Tcp {
            certified_as: Some(_),
            ..
        } => Dialect::Negotiated,
        _ if request.scheme == "http" || request.is_grpc() => Dialect::Http2,
        _ => Dialect::Http1,
    }
}

/// The head of the request to send, with an absolute URI.
fn outgoing_head(
    arrival: &mut Arrival,
    endpoint: &Endpoint,
    host: &str,
) -> hyper::http::Result<hyper::Request<()>> {
    let request = &arrival.request;
    let is_secure = matches!(
        endpoint,
        Endpoint::Tcp {
            certified_as: Some(_),
            ..
        }
    );
    let uri = hyper::Uri::builder()
        .scheme(if is_secure { "https" } else { "http" })
        .authority(host)
        .path_and_query(request.target());
    let mut head = hyper::Request::builder()
        .method(&*request.verb)
        .uri(uri.build()?)
        .body(())?;
    let headers = head.headers_mut();
    *headers = end_to_end(request);
    if host != request.host || !headers.contains_key(HOST) {
        headers.insert(HOST, HeaderValue::try_from(host)?);
    }
    if request.is_websocket() {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert("upgrade", HeaderValue::from_static("websocket"));
    }
    *head.extensions_mut() = std::mem::take(&mut arrival.extensions);
    Ok(head)
}

/// A request's headers, less those that concern only its connection to the simulator.
fn end_to_end(request: &Request) -> HeaderMap {
    const HOP_BY_HOP: [&str; 8] = [
        "connection",
        "expect",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        // The journal and the faults need messages that are not compressed.
        "sec-websocket-extensions",
        "transfer-encoding",
        "upgrade",
    ];
    let is_listed =
        |name: &str| items(&request.headers, "connection").any(|it| it.eq_ignore_ascii_case(name));
    let headers = request.headers.iter().filter(|(name, _)| {
        !HOP_BY_HOP.contains(&name.as_str()) && (*name == "te" || !is_listed(name.as_str()))
    });
    headers
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

async fn send(
    pool: Arc<Pool>,
    key: Key,
    head: hyper::Request<()>,
    body: Payload,
) -> Result<hyper::Response<Incoming>, Failure> {
    // Only a request that is safe to repeat risks a connection that the server may be closing.
    let is_safe = head.method().is_safe();
    if let Some(bytes) = body.whole()
        && let Some(mut connection) = pool.take(&key).filter(|it| is_safe || !it.may_be_stale())
    {
        let was_risky = connection.may_be_stale();
        match connection
            .send(
                head.clone()
                    .map(|()| Payload::Whole(bytes.clone()).into_body()),
            )
            .await
        {
            Ok(response) => {
                pool.keep(key, connection);
                return Ok(response);
            }
            Err(error) if was_risky || error.is_canceled() => {}
            Err(error) => return Err(Failure::Exchange(error)),
        }
    }
    let asked_host = head.uri().authority().map_or("", |it| it.as_str());
    let mut connection = pool.open(&key, asked_host).await.map_err(Failure::Dial)?;
    let response = connection.send(head.map(|()| body.into_body())).await;
    pool.keep(key, connection);
    response.map_err(Failure::Exchange)
}

fn open_websocket(arrival: &Arrival, mut response: hyper::Response<Incoming>) -> Reply {
    let (upgrade, client) = (
        hyper::upgrade::on(&mut response),
        Arc::clone(&arrival.client),
    );
    Reply::websocket(
        arrival,
        response.into_parts().0.headers,
        |peer| async move {
            if let Some(tungstenite::Error::Capacity(_)) = websocket::relay(upgrade, peer).await {
                let limit = BODY_LIMIT >> 20;
                let reason = format!(
                    "the real server sent a WebSocket message larger than the simulator's limit of {limit} MiB"
                );
                client.obstruct(reason, None);
            }
        },
    )
}

impl Backend for Relay {
    fn review(&self, _: &Script, change: &mut Script) -> Result<(), String> {
        match change
            .upstream
            .as_deref()
            .map(Upstream::parse)
            .transpose()?
        {
            Some(upstream) if self.is_own_endpoint(&upstream.endpoint) => Err(format!(
                "upstream: {} is the simulator's own address",
                upstream.endpoint
            )),
            _ => Ok(()),
        }
    }

    fn configure(&self, script: &Script, _: &Script) {
        let upstream = script
            .upstream
            .as_deref()
            .and_then(|text| Upstream::parse(text).ok());
        *lock(&self.target) = match upstream.map(Arc::new) {
            Some(upstream) if script.relays_bytes() => Some(Target::Raw(upstream)),
            Some(upstream) => Some(Target::Upstream(upstream)),
            None => (script.passthrough == Some(true)).then_some(Target::Passthrough),
        };
    }

    fn takes(&self, _: &Request) -> bool {
        lock(&self.target).is_some()
    }

    fn answer(&self, arrival: Arrival) -> BoxFuture<'_, Result<Reply, NoReply>> {
        self.relay(arrival).boxed()
    }

    fn needs(&self) -> Needs {
        let target = lock(&self.target);
        Needs {
            streams: target.is_some(),
            raw: matches!(*target, Some(Target::Raw(_))),
            idle_limit: None,
        }
    }

    fn connect(&self) -> Option<BoxFuture<'_, Result<Stream, String>>> {
        let Some(Target::Raw(upstream)) = lock(&self.target).clone() else {
            return None;
        };
        let connecting = async move {
            let dialled = upstream.endpoint.dial(false).await;
            dialled
                .map(|it| it.stream)
                .map_err(|error| format!("cannot relay to {}: {error}", upstream.endpoint))
        };
        Some(connecting.boxed())
    }
}
