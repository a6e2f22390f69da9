//! The path of one HTTP request: journalled on arrival, met by its fault, answered, delivered.

use std::{io::ErrorKind, sync::Arc, time::SystemTime};

use bytes::Bytes;
use hyper::{
    HeaderMap, StatusCode, Version,
    body::Incoming,
    header::{CONTENT_LENGTH, DATE},
    http::request::Parts,
};

use super::{
    backend::{Arrival, Backend},
    body::{self, BODY_LIMIT, BODY_PAUSE, Body, Capture, Payload, Progress, Tee, content_length},
    client::{Client, NoReply, Sequel},
    delivery::{Delivery, Pacer, gzip},
    linger::Lingering,
    reply::{Origin, Reply},
    services::{Direction, Server},
    websocket,
};
use crate::{
    coding::decode,
    faults::{Action, Fault, Hangup, Hit, On, Subject},
    hub::Success,
    journal::Event,
    message::{Request, Response},
    sync::lock,
};

/// How a connection's requests reach the simulator.
#[derive(Clone)]
pub(super) struct Channel {
    pub server: Arc<Server>,
    pub client: Arc<Client>,
    pub secure: bool,
    /// The `HOST:PORT` that the client asked a tunnel to.
    pub tunnel: Option<String>,
}

/// A request that is in the journal.
struct Arrived {
    exchange: u64,
    place: usize,
    hit: Option<Hit>,
    directed: Option<Arc<Response>>,
}

/// Removes the coding of a request's body. One that cannot be decoded stays as it is.
fn decode_request(client: &Client, request: &mut Request, wire: Bytes, too_large: bool) {
    let decoded = decode(&request.headers, &wire, BODY_LIMIT);
    if too_large
        || decoded
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::FileTooLarge)
    {
        let (verb, path, limit) = (&request.verb, &request.path, BODY_LIMIT >> 20);
        let reason = format!(
            "the body of {verb} {path} is larger than the simulator keeps (at most {limit} MiB); test with a smaller one"
        );
        client.obstruct(reason, None);
    }
    request.body = decoded.unwrap_or(wire);
}

impl Channel {
    pub async fn answer(
        &self,
        request: hyper::Request<Incoming>,
    ) -> Result<hyper::Response<Body>, NoReply> {
        let (mut head, body) = request.into_parts();
        let mut request = self.request_of(&mut head);
        // A gRPC client may wait for an answer before it ends its request.
        let is_dialogue = request.is_grpc();
        let (wire, progress) =
            body::gather(body, self.server.settings().needs.streams, is_dialogue).await;
        let too_large = matches!(progress, Progress::TooLarge);
        decode_request(&self.client, &mut request, wire.clone(), too_large);
        let request = Arc::new(request);
        let backend = self.server.backend_for(&request);
        let counts = !matches!(progress, Progress::Cut | Progress::Stalled);
        let arrived = self.arrive(&request, &head, backend, counts);
        let mut body = match progress {
            Progress::Whole | Progress::TooLarge => Payload::Whole(wire),
            Progress::Streaming(mut body) => {
                if head.version == hyper::Version::HTTP_2 {
                    body = Lingering::wrap(body);
                }
                self.tee_request(body, &request, wire.len(), arrived.place)
            }
            Progress::Cut => return Err(NoReply::Gone),
            Progress::Stalled => {
                let (verb, path) = (&request.verb, &request.path);
                let reason = format!(
                    "the body of {verb} {path} paused for {BODY_PAUSE:?}, which is as long as the simulator waits"
                );
                self.client.obstruct(reason, None);
                return Err(NoReply::Hangup(Hangup::Close));
            }
        };
        let fault = arrived.hit.as_ref().map(|hit| &*hit.fault);
        let is_passed_on = arrived.directed.is_none()
            && fault
                .is_none_or(|fault| fault.own_status().is_none() && NoReply::check(fault).is_ok())
            && backend.is_some_and(|backend| backend.needs().streams);
        if !is_passed_on && !is_dialogue {
            body.drain().await;
        }
        if let Some(hit) = &arrived.hit {
            self.client.wait_out(hit).await?;
            NoReply::check(&hit.fault)?;
        }
        let own = self.own_reply(&request, fault, arrived.directed);
        let own = own.or_else(|| {
            too_large.then(|| Reply::unrecorded(413, "the body is larger than the simulator takes"))
        });
        let mut reply = match (own, backend) {
            (Some(reply), _) => reply,
            (None, None) => Reply::error(404, "404 page not found"),
            (None, Some(backend)) => {
                let arrival = Arrival {
                    destination: self.tunnel.as_ref().unwrap_or(&request.host).clone(),
                    request: Arc::clone(&request),
                    body,
                    version: head.version,
                    extensions: std::mem::take(&mut head.extensions),
                    client: Arc::clone(&self.client),
                    exchange: arrived.exchange,
                    method_writes: Arc::clone(&self.server.method_writes),
                };
                backend.answer(arrival).await?
            }
        };
        if let Some(backend) = backend {
            backend.label(&request, &mut reply.headers);
        }
        self.send(arrived.exchange, &head, reply, fault)
    }

    fn request_of(&self, head: &mut Parts) -> Request {
        let over_tls = if self.secure { "https" } else { "http" };
        let (scheme, default_port) = match head.uri.scheme_str().unwrap_or(over_tls) {
            "https" | "wss" => ("https", ":443"),
            _ => ("http", ":80"),
        };
        let in_header = head.headers.get("host").and_then(|host| host.to_str().ok());
        let named = head.uri.authority().map(|it| it.as_str()).or(in_header);
        let host = match named.or(self.tunnel.as_deref()) {
            Some(host) => host.rsplit('@').next().unwrap_or(host).to_ascii_lowercase(),
            None => self.server.address.to_string(),
        };
        Request {
            verb: head.method.to_string(),
            scheme: scheme.into(),
            host: host.strip_suffix(default_port).unwrap_or(&host).into(),
            path: head.uri.path().into(),
            query: head.uri.query().unwrap_or_default().into(),
            headers: std::mem::take(&mut head.headers),
            body: Bytes::new(),
        }
    }

    /// Journals a request. If it `counts`, the director and the script then decide on it.
    fn arrive(
        &self,
        request: &Arc<Request>,
        head: &Parts,
        backend: Option<&dyn Backend>,
        counts: bool,
    ) -> Arrived {
        let write = backend.and_then(|backend| backend.request_writes(request));
        // Held throughout, so that the director sees requests in the journal's order.
        let mut director = lock(&self.server.director);
        let direction = director
            .as_mut()
            .filter(|_| counts)
            .map(|direct| direct(request));
        let Direction { response, fault } = direction.unwrap_or_default();
        let (conn, mut state) = (Some(self.client.link.id), self.client.hub.state());
        state.exchanges += 1;
        state.obstacles.note(Success::Request);
        if self.secure {
            state.obstacles.note(Success::RequestOverTls);
        }
        let (on, event) = {
            let (exchange, request) = (state.exchanges, Arc::clone(request));
            let write = write.unwrap_or(!head.method.is_safe());
            match request.is_websocket() {
                true => (On::Upgrade, Event::Upgrade { exchange, request }),
                false => (
                    On::Http,
                    Event::Http {
                        exchange,
                        request,
                        write,
                    },
                ),
            }
        };
        let place = state.record(conn, event);
        let hit = match fault.map(Hit::directed) {
            Some(hit) => Some(hit).inspect(|hit| state.note_fault(conn, on, hit)),
            None if counts => state.fault(conn, on, Subject::Request(request)),
            None => None,
        };
        Arrived {
            exchange: state.exchanges,
            place,
            hit,
            directed: response,
        }
    }

    /// Completes the request in the journal once more of its body has passed than was `gathered`.
    fn tee_request(&self, body: Body, request: &Request, gathered: usize, place: usize) -> Payload {
        let (client, mut whole) = (Arc::clone(&self.client), request.clone());
        whole.body = Bytes::new();
        let room = client.hub.state().journal.room();
        Tee::wrap(body, &request.headers, room, move |capture| {
            if capture.length <= gathered as u64 {
                return;
            }
            decode_request(&client, &mut whole, capture.kept.into(), capture.too_large);
            client
                .hub
                .state()
                .journal
                .amend(place, whole.body.len(), |event| {
                    if let Event::Http { request, .. } = event {
                        *request = whole.into();
                    }
                });
        })
    }

    /// The answer that a fault or the director gives in place of the backend's.
    fn own_reply(
        &self,
        request: &Request,
        fault: Option<&Fault>,
        directed: Option<Arc<Response>>,
    ) -> Option<Reply> {
        if let Some(code) = fault.and_then(|fault| fault.close_code) {
            return Some(websocket::open_and_close(request, &self.client, code));
        }
        let scripted = fault
            .map_or(Ok(None), Reply::of_fault)
            .unwrap_or_else(|why| {
                self.client.obstruct(why.clone(), None);
                Some(Reply::unrecorded(500, why))
            });
        scripted.or_else(|| directed.as_deref().map(Reply::decoded))
    }

    fn send(
        &self,
        exchange: u64,
        asked: &Parts,
        mut reply: Reply,
        fault: Option<&Fault>,
    ) -> Result<hyper::Response<Body>, NoReply> {
        if let Some(fault) = fault {
            let table = fault.headers.as_ref().and_then(|table| table.to_map().ok());
            reply.headers.extend(table.unwrap_or_default());
            reply = if fault.compress.is_some() {
                gzip(reply)
            } else {
                reply
            };
        }
        let is_shaped = fault.is_some_and(Fault::shapes_delivery);
        complete_head(&mut reply, asked.method == "HEAD", is_shaped);
        let is_empty = reply.body.whole().is_some_and(Bytes::is_empty);
        match fault.and_then(|fault| Some((fault.action?, fault.after_bytes))) {
            Some((action @ Action::DropReply, _)) => return Err(action.into()),
            // With no body to cut, the head is what the client must not get.
            Some((action, Some(_))) if is_empty => return Err(action.into()),
            _ => {}
        }
        let body = self.journal(exchange, &mut reply);
        if let Some(takeover) = reply.takeover {
            self.client.follow_with(Sequel::Takeover(takeover));
        }
        let body = match body {
            Payload::Whole(_) if reply.trailers.is_empty() && (is_empty || !is_shaped) => {
                body.into_body()
            }
            _ => {
                let length = body.whole().map(|bytes| bytes.len() as u64);
                let pacer = Pacer::new(fault, length.or(content_length(&reply.headers)));
                let http2 = asked.version == Version::HTTP_2;
                Delivery::start(body, reply.trailers, pacer, Arc::clone(&self.client), http2)
            }
        };
        let mut response = hyper::Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        *response.headers_mut() = reply.headers;
        *response.extensions_mut() = reply.extensions;
        Ok(response)
    }

    /// Journals an answer, and takes its body. One that streams completes its entry later.
    fn journal(&self, exchange: u64, reply: &mut Reply) -> Payload {
        let body = std::mem::replace(&mut reply.body, Payload::Whole(Bytes::new()));
        let whole = body.whole();
        let (decoded, lacks_some) = whole
            .map(|wire| decode_response(&reply.headers, wire))
            .unwrap_or_default();
        let response = Arc::new(Response {
            status: reply.status,
            headers: reply.headers.clone(),
            body: decoded,
            trailers: reply.trailers.clone(),
        });
        let event = Event::Response {
            exchange,
            response: Arc::clone(&response),
            wire_length: whole.map(|wire| wire.len() as u64),
            truncated: lacks_some,
            unrecorded: reply.unrecorded.take(),
        };
        let hub = Arc::clone(&self.client.hub);
        let (place, room) = {
            let mut state = hub.state();
            (
                state.record(Some(self.client.link.id), event),
                state.journal.room(),
            )
        };
        let Payload::Stream(body) = body else {
            return body;
        };
        // Half, so that bodies alone never fill the journal.
        Tee::wrap(body, &reply.headers, room / 2, move |capture: Capture| {
            let (body, lacks_some) = decode_response(&response.headers, &capture.kept.into());
            drop(response);
            hub.state().journal.amend(place, body.len(), |event| {
                if let Event::Response {
                    response,
                    wire_length,
                    truncated,
                    ..
                } = event
                {
                    let response = Arc::make_mut(response);
                    (response.body, response.trailers) = (body, capture.trailers);
                    *wire_length = Some(capture.length);
                    *truncated = lacks_some || capture.too_large || !capture.complete;
                }
            });
        })
    }
}

/// A response's body without its coding, and whether it was too large to keep.
fn decode_response(headers: &HeaderMap, wire: &Bytes) -> (Bytes, bool) {
    match decode(headers, wire, BODY_LIMIT) {
        Ok(body) => (body, false),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => (Bytes::new(), true),
        Err(_) => (wire.clone(), false),
    }
}

/// Sets the headers that hyper cannot, and drops a body that must not be sent.
fn complete_head(reply: &mut Reply, is_head: bool, is_shaped: bool) {
    let has_no_body = is_head || matches!(reply.status, 101 | 204 | 304);
    if reply.origin == Origin::Recording && !has_no_body {
        reply.headers.remove(CONTENT_LENGTH);
    }
    let length = reply
        .body
        .whole()
        .map(Bytes::len)
        .filter(|&length| length > 0);
    if let Some(length) = length.filter(|_| (is_head || is_shaped) && reply.trailers.is_empty()) {
        reply.headers.entry(CONTENT_LENGTH).or_insert(length.into());
    }
    if has_no_body {
        reply.body = Payload::Whole(Bytes::new());
    }
    if reply.origin != Origin::RealServer
        && reply.status != 101
        && let Ok(now) = httpdate::fmt_http_date(SystemTime::now()).try_into()
    {
        reply.headers.entry(DATE).or_insert(now);
    }
}
