//! Speaks HTTP/1 and HTTP/2 on a stream, for as long as that lasts.

use std::{convert::Infallible, future::poll_fn, sync::Arc, task::Poll};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use hyper::{
    Method, Version,
    body::Incoming,
    rt::Executor,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::mpsc;

use super::{
    body::{Body, Payload},
    client::{NoReply, Sequel},
    exchange::Channel,
};
use crate::{faults::Hangup, hub::Success, net::Stream};

const MOST_HEADER_BYTES: u32 = 400 << 10;

async fn respond(
    channel: Arc<Channel>,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Body>, Infallible> {
    let http2 = request.version() == Version::HTTP_2;
    if request.method() == Method::CONNECT {
        return Ok(open_tunnel(&channel, request.uri().to_string(), http2));
    }
    match channel.answer(request).await {
        Ok(response) => Ok(response),
        Err(why) => channel.client.give_up(why, http2).await,
    }
}

/// CONNECT is addressed to a proxy. It is no request of the program's, so the journal does not count it as one.
fn open_tunnel(channel: &Channel, target: String, http2: bool) -> hyper::Response<Body> {
    let mut response = hyper::Response::new(Payload::Whole(Default::default()).into_body());
    if channel.server.settings().intercept && !http2 {
        channel.client.follow_with(Sequel::Tunnel(target));
    } else {
        let remedy = if http2 {
            "tunnels are served only over HTTP/1"
        } else {
            "set `intercept = true` in the script, or give the program the simulator's own address"
        };
        let reason = format!(
            "the program asked for a tunnel to {target}, which the simulator refused; {remedy}"
        );
        channel.client.obstruct(reason, None);
        *response.status_mut() = hyper::StatusCode::NOT_IMPLEMENTED;
    }
    response
}

pub(super) async fn serve_http1(channel: &Channel, stream: &mut Stream) {
    let settings = channel.server.settings();
    let shared = Arc::new(channel.clone());
    let service = service_fn(move |request| respond(Arc::clone(&shared), request).boxed());
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(settings.needs.idle_limit)
        .half_close(true)
        .auto_date_header(false)
        .title_case_headers(true)
        .preserve_header_case(settings.needs.streams);
    let connection = builder.serve_connection(TokioIo::new(&mut *stream), service);
    let client = &channel.client;
    let ended = tokio::select! {
        biased;
        ended = connection.without_shutdown() => ended.map(|parts| parts.read_buf),
        () = client.interrupted() => return,
    };
    match ended {
        Ok(early) => return stream.unread(&early),
        Err(error) if error.is_parse_too_large() => client.obstruct(
            format!("a request has more than 100 headers, a URL over 64 KiB or a head over {} KiB, which is more than the simulator reads", MOST_HEADER_BYTES >> 10),
            None,
        ),
        Err(error) if error.is_parse() => client.obstruct(
            format!("the program speaks something other than HTTP ({error}); for such a protocol, use upstream = \"tcp://HOST:PORT\""),
            (!settings.intercept).then_some(Success::Request),
        ),
        Err(error) if error.is_timeout() => {}
        Err(_) => return,
    }
    client.follow_with(Sequel::End(NoReply::Hangup(Hangup::Close)));
}

/// Runs the requests of an HTTP/2 connection in that connection's task, so that `settle` sees their work.
#[derive(Clone)]
struct InTask(mpsc::UnboundedSender<BoxFuture<'static, ()>>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for InTask {
    fn execute(&self, request: F) {
        let _ = self.0.send(request.boxed());
    }
}

pub(super) async fn serve_http2(channel: &Channel, stream: &mut Stream) {
    let shared = Arc::new(channel.clone());
    let service = service_fn(move |request| respond(Arc::clone(&shared), request).boxed());
    let (executor, mut arrivals) = mpsc::unbounded_channel();
    let mut connection = http2::Builder::new(InTask(executor))
        .auto_date_header(false)
        .max_header_list_size(MOST_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut requests = FuturesUnordered::new();
    let serving = poll_fn(|cx| {
        let ended = connection.poll_unpin(cx);
        // Also once it has ended: what a client sent before it left is still journalled.
        while let Poll::Ready(Some(mut request)) = arrivals.poll_recv(cx) {
            if request.poll_unpin(cx).is_pending() {
                requests.push(request);
            }
        }
        while let Poll::Ready(Some(())) = requests.poll_next_unpin(cx) {}
        ended
    });
    tokio::select! {
        biased;
        _ = serving => {}
        () = channel.client.interrupted() => {}
    }
}
