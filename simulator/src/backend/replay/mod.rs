//! Answers from a recording.

mod ids;
mod order;
mod socket;

use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, future::BoxFuture};

use self::order::Order;
use crate::{
    message::{Request, Response},
    recording::{Recorded, Recording},
    script::Script,
    server::{Arrival, Backend, NoReply, Reply},
    sync::lock,
};

const NOT_RECORDED: u16 = 501;

#[derive(Default)]
pub(super) struct Replay(Mutex<Option<Playing>>);

struct Playing {
    recording: Arc<Recording>,
    order: Order,
}

impl Backend for Replay {
    fn configure(&self, script: &Script, change: &Script) {
        if change.recording.is_some() || script.recording.is_none() {
            *lock(&self.0) = script.recording.clone().map(|recording| Playing {
                recording,
                order: Order::default(),
            });
        }
    }

    fn takes(&self, _request: &Request) -> bool {
        lock(&self.0).is_some()
    }

    fn answer(&self, arrival: Arrival) -> BoxFuture<'_, Result<Reply, NoReply>> {
        let recording = lock(&self.0).as_ref().map(|it| Arc::clone(&it.recording));
        let recording = recording.unwrap_or_default();
        let like = recording.matching(&arrival.request);
        let index = lock(&self.0).as_mut().and_then(|it| it.order.next(like));
        let reply = match index {
            Some(index) => reply(&arrival, &recording.entries()[index]),
            None => Reply::unrecorded(NOT_RECORDED, recording.describe_miss(&arrival.request)),
        };
        std::future::ready(Ok(reply)).boxed()
    }
}

fn reply(arrival: &Arrival, entry: &Recorded) -> Reply {
    let (request, response) = (&*arrival.request, &*entry.response);
    let is_conditional = ["if-none-match", "if-modified-since"]
        .iter()
        .any(|name| request.header(name).is_some());
    // A browser that was told "not modified" exports the body from its cache.
    let is_cached = response.status == 304 && !is_conditional;
    if entry.lacks_body || (is_cached && response.body.is_empty()) {
        let why = format!(
            "the recording has {} {}, but not the body of its answer",
            request.verb, request.path
        );
        return Reply::unrecorded(NOT_RECORDED, why);
    }
    if response.status == 101 && request.is_websocket() {
        let (entry, client) = (entry.clone(), Arc::clone(&arrival.client));
        let on_miss = move |why: String| client.obstruct(why, None);
        return Reply::websocket(arrival, response.headers.clone(), |peer| {
            socket::play(entry, peer, on_miss)
        });
    }
    let ids = ids::Renaming::of_calls(&entry.request.body, &request.body);
    Reply::decoded(&Response {
        status: if is_cached { 200 } else { response.status },
        body: ids.apply(&response.body),
        ..response.clone()
    })
}
