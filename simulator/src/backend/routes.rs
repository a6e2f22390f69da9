//! Answers from the script's routes.

use std::sync::Mutex;

use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{BoxFuture, ready},
};
use hyper::HeaderMap;

use crate::{
    faults::RequestPattern,
    message::Request,
    script::{Route, Script},
    server::{Arrival, Backend, NoReply, Payload, Reply, scripted_body},
    sync::lock,
};

struct Loaded {
    pattern: RequestPattern,
    times_left: Option<u64>,
    status: u16,
    headers: HeaderMap,
    body: Bytes,
}

impl Loaded {
    fn new(route: &Route) -> Result<Self, String> {
        RequestPattern::check(route.host.as_deref(), Some(&route.path))?;
        let body = scripted_body(
            route.body.as_deref(),
            route.body_file.as_deref(),
            route.body_base64.as_deref(),
        )?;
        let (status, body) = (route.status.unwrap_or(200), body.unwrap_or_default());
        let mut headers = Reply::scripted(status, body.clone()).headers;
        if let Some(table) = &route.headers {
            headers.extend(table.to_map()?);
        }
        Ok(Self {
            pattern: route.pattern(),
            times_left: route.times,
            status,
            headers,
            body,
        })
    }
}

#[derive(Default)]
pub(super) struct Routes {
    current: Mutex<Vec<Loaded>>,
    /// The routes of the change under review, with their files read.
    reviewed: Mutex<Vec<Loaded>>,
}

/// The first matching route that is not used up, or else the last. `HEAD` falls back on the routes for `GET`.
fn find(routes: &[Loaded], request: &Request) -> Option<usize> {
    let verbs = [
        Some(&*request.verb),
        (request.verb == "HEAD").then_some("GET"),
    ];
    verbs.into_iter().flatten().find_map(|verb| {
        let matching =
            || (0..routes.len()).filter(|&index| routes[index].pattern.matches_as(verb, request));
        let unused = matching().find(|&index| routes[index].times_left != Some(0));
        unused.or_else(|| matching().next_back())
    })
}

impl Backend for Routes {
    fn review(&self, _: &Script, change: &mut Script) -> Result<(), String> {
        let numbered = change.route.iter().zip(1..);
        let loaded = numbered.map(|(route, number)| {
            Loaded::new(route).map_err(|why| format!("route {number}: {why}"))
        });
        *lock(&self.reviewed) = loaded.collect::<Result<_, _>>()?;
        Ok(())
    }

    fn configure(&self, _: &Script, change: &Script) {
        if !change.route.is_empty() || change.cleared.contains(&"route") {
            *lock(&self.current) = std::mem::take(&mut lock(&self.reviewed));
        }
    }

    fn takes(&self, request: &Request) -> bool {
        find(&lock(&self.current), request).is_some()
    }

    fn answer(&self, arrival: Arrival) -> BoxFuture<'_, Result<Reply, NoReply>> {
        let mut routes = lock(&self.current);
        let reply = find(&routes, &arrival.request).map(|index| {
            let route = &mut routes[index];
            route.times_left = route.times_left.map(|left| left.saturating_sub(1));
            let mut reply = Reply::with_body(route.status, Payload::Whole(route.body.clone()));
            reply.headers = route.headers.clone();
            reply
        });
        ready(Ok(reply.unwrap_or_else(|| Reply::refusal(404)))).boxed()
    }
}
