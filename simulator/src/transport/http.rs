//! Serves one connection: each request is journalled, meets its fault, and finds its answer.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{body::Incoming, http::request::Parts, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use jiff::{Timestamp, fmt::rfc2822::DateTimePrinter};
use tokio::{
    io::AsyncWriteExt,
    time::{sleep, timeout},
};

use super::{
    Link, endpoints, origin,
    response::{Body, Response},
    upstream, ws,
};
use crate::{
    Action, Event, Fault, Hangup, On,
    faults::{Hit, Subject},
    hub::Hub,
};

const HEAD_TIME: Duration = Duration::from_secs(10);
const BODY_TIME: Duration = Duration::from_secs(30);
const CORE_BODY_LIMIT: usize = 1 << 20;
/// For routes and an upstream.
const BODY_LIMIT: usize = 64 << 20;

/// A request that has arrived in full.
pub(super) struct Request {
    pub head: Parts,
    pub body: Bytes,
    /// The body was cut off at its limit.
    pub too_large: bool,
}

impl Request {
    pub fn verb(&self) -> &str {
        self.head.method.as_str()
    }

    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .headers
            .get(name)?
            .to_str()
            .ok()
            .filter(|value| !value.is_empty())
    }

    /// Whether a header that holds a list names `token`.
    pub fn lists(&self, name: &str, token: &str) -> bool {
        let lists = self
            .head
            .headers
            .get_all(name)
            .iter()
            .filter_map(|value| value.to_str().ok());
        lists
            .flat_map(|list| list.split(','))
            .any(|item| item.trim().eq_ignore_ascii_case(token))
    }

    fn is_upgrade(&self) -> bool {
        self.lists("upgrade", "websocket")
    }

    fn event(&self, exchange: u64, request: Arc<crate::Request>, by_core: bool) -> Event {
        if self.is_upgrade() {
            return Event::Upgrade { exchange, request };
        }
        let write = by_core
            .then(|| endpoints::writes(self))
            .flatten()
            .unwrap_or(!self.head.method.is_safe());
        Event::Http {
            exchange,
            request,
            write,
        }
    }
}

fn plain(head: &Parts, body: Bytes) -> crate::Request {
    let host = head.headers.get("host").and_then(|host| host.to_str().ok());
    crate::Request {
        verb: head.method.to_string(),
        scheme: "http".into(),
        host: host.unwrap_or_default().to_lowercase(),
        path: head.uri.path().into(),
        query: head.uri.query().unwrap_or_default().into(),
        headers: head.headers.clone(),
        body,
    }
}

/// Who answers a request that no fault answers.
enum Source {
    Route(Response),
    Upstream(String),
    Core,
    Nobody,
}

/// What the requests of one connection share.
pub(super) struct Exchange {
    pub hub: Arc<Hub>,
    pub link: Arc<Link>,
    upgraded: AtomicBool,
}

pub(super) async fn serve(hub: Arc<Hub>, link: Arc<Link>, hit: Option<Hit>) {
    let exchange = Exchange {
        hub,
        link,
        upgraded: false.into(),
    };
    exchange.converse(hit).await;
    let Exchange { hub, link, .. } = exchange;
    hub.device().disconnect(&link);
    link.finish().await;
}

impl Exchange {
    async fn converse(&self, hit: Option<Hit>) -> Option<()> {
        if let Some(hit) = hit {
            // What a client sent before it gave up is still read.
            self.wait(&hit).await;
            self.obstruct(&hit.fault).await?;
        }
        let service = service_fn(|request| {
            Box::pin(async {
                self.answer(request)
                    .await
                    .ok_or(io::Error::other("no answer"))
            })
        });
        let mut server = http1::Builder::new();
        server
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME);
        server
            .half_close(true)
            .auto_date_header(false)
            .title_case_headers(true);
        match server
            .serve_connection(TokioIo::new(self.link.wire()), service)
            .without_shutdown()
            .await
        {
            Ok(parts) if self.upgraded.load(Relaxed) => {
                let early = parts.read_buf.to_vec();
                drop(parts);
                ws::serve(&self.hub, &self.link, early).await;
            }
            Err(error) if error.is_timeout() || error.is_parse() => {
                self.link.will_hang_up(Hangup::Close)
            }
            _ => {}
        }
        Some(())
    }

    async fn wait(&self, hit: &Hit) -> Option<()> {
        if hit.delay.is_zero() {
            Some(())
        } else {
            self.link.unless_gone(sleep(hit.delay)).await
        }
    }

    /// Carries out a fault that leaves no room for an HTTP answer, and gives `None` if it is one.
    async fn obstruct(&self, fault: &Fault) -> Option<()> {
        if let Some(raw) = &fault.raw {
            let _ = self.link.wire().write_all(raw.as_bytes()).await;
            return self.hang_up(Hangup::Close);
        }
        match fault.action {
            Some(Action::Stall) => self.stall().await,
            Some(Action::Close) => self.hang_up(Hangup::Close),
            Some(Action::Reset) => self.hang_up(Hangup::Reset),
            Some(Action::DropReply) | None => Some(()),
        }
    }

    pub fn hang_up<T>(&self, how: Hangup) -> Option<T> {
        self.link.will_hang_up(how);
        None
    }

    pub async fn stall<T>(&self) -> Option<T> {
        self.link.discard_input().await;
        None
    }

    /// `None` ends the connection with no answer.
    async fn answer(&self, request: hyper::Request<Incoming>) -> Option<hyper::Response<Body>> {
        let (head, body) = request.into_parts();
        let source = self.source(&head);
        let by_core = matches!(source, Source::Core);
        let limit = if by_core { CORE_BODY_LIMIT } else { BODY_LIMIT };
        let (body, whole) = read(body, limit).await;
        let request = Request {
            head,
            too_large: body.len() > limit,
            body,
        };
        let plain = Arc::new(plain(&request.head, request.body.clone()));
        let exchange;
        let hit = {
            let mut device = self.hub.device();
            device.requests += 1;
            exchange = device.requests;
            device.record(
                Some(self.link.id),
                request.event(exchange, Arc::clone(&plain), by_core),
            );
            let on = if request.is_upgrade() {
                On::Upgrade
            } else {
                On::Http
            };
            let subject = Subject::Request(&plain);
            whole.then(|| device.fault(Some(self.link.id), on, subject))?
        };
        let fault = hit.as_ref().map(|hit| &*hit.fault);
        if let Some(hit) = &hit {
            self.wait(hit).await?;
            self.obstruct(&hit.fault).await?;
        }
        let mut response = match (fault.and_then(Response::of_fault), source) {
            (Some(response), _) => response,
            (_, Source::Core) => endpoints::answer(self, &request).await?,
            _ if request.too_large => Response::refusal(413),
            (_, Source::Route(response)) => response,
            (_, Source::Upstream(address)) => upstream::forward(self, address, &request).await?,
            (_, Source::Nobody) => Response::error(404, "404 page not found"),
        };
        if fault.is_some_and(|fault| fault.action == Some(Action::DropReply)) {
            return self.hang_up(Hangup::Close);
        }
        let mut device = self.hub.device();
        if by_core {
            response = origin::label(response, &request, &device);
        }
        if response.status() == 101 {
            self.upgraded.store(true, Relaxed);
        } else if let Ok(date) =
            DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::now())
        {
            response = response.header_unless_set("date", &date);
        }
        device.record(
            Some(self.link.id),
            Event::Response {
                exchange,
                response: Arc::new(crate::Response {
                    status: response.status(),
                    headers: response.0.headers().clone(),
                    ..Default::default()
                }),
                wire_length: None,
                truncated: false,
                unrecorded: None,
            },
        );
        Some(
            response
                .headers(fault.and_then(|fault| fault.headers.as_ref()))
                .0,
        )
    }

    fn source(&self, head: &Parts) -> Source {
        let device = self.hub.device();
        let request = plain(head, Bytes::new());
        let plain = !head.headers.contains_key("upgrade");
        match (device.route(&request), &device.script.upstream) {
            (Some(route), _) => Source::Route(
                Response::scripted(route.status, route.body.as_deref())
                    .headers(route.headers.as_ref()),
            ),
            (_, Some(address)) if plain => Source::Upstream(address.clone()),
            _ if device.script.core == Some(false) => Source::Nobody,
            _ => Source::Core,
        }
    }
}

/// Reads a body, keeping one byte more than `limit` at most. Also says whether all of it came.
async fn read(mut body: Incoming, limit: usize) -> (Bytes, bool) {
    let mut kept = Vec::new();
    let reading = async {
        while let Some(frame) = body.frame().await {
            if let Some(data) = frame.ok()?.data_ref() {
                kept.extend_from_slice(&data[..data.len().min(limit + 1 - kept.len())]);
            }
        }
        Some(())
    };
    let whole = timeout(BODY_TIME, reading).await == Ok(Some(()));
    (kept.into(), whole)
}
