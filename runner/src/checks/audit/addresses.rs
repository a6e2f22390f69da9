//! The hosts that differ from run to run: the simulator's own, and the one that a redirect leads to.

use std::borrow::Cow;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use clivet_simulator::{Exchange, Request, Response, Simulator};

use crate::case::StepRun;

/// Stands for the simulator's address in a recording and in a result.
const SIMULATOR: &str = "simulator.test";
const ELSEWHERE: &str = "elsewhere.invalid";

#[derive(Clone)]
pub struct Addresses {
    simulator: SocketAddr,
    /// As recorded: the host of the request that may be redirected.
    redirected: String,
}

impl Addresses {
    pub fn new(simulator: SocketAddr, redirected: &str) -> Self {
        Self {
            simulator,
            redirected: redirected.into(),
        }
    }

    pub fn of(step: &StepRun, redirected: &str) -> Self {
        let simulator = step.scope().simulator.as_ref();
        Self::new(
            simulator.map_or((Ipv4Addr::LOCALHOST, 0).into(), Simulator::address),
            redirected,
        )
    }

    /// A program that was given the simulator's address may know no proxy, but it can reach `localhost`.
    fn other_host(&self) -> String {
        match self.redirected.as_str() {
            SIMULATOR => format!("localhost:{}", self.simulator.port()),
            _ => ELSEWHERE.into(),
        }
    }

    pub fn is_elsewhere(&self, request: &Request) -> bool {
        request.host == self.other_host()
    }

    /// The same URL on an unrelated host.
    pub fn elsewhere(&self, request: &Request) -> String {
        Request {
            host: self.other_host(),
            ..request.clone()
        }
        .url()
    }

    pub fn as_recorded<'r>(&self, request: &'r Request) -> Cow<'r, Request> {
        let host = self.in_text(&request.host);
        if host == request.host {
            Cow::Borrowed(request)
        } else {
            Cow::Owned(Request {
                host,
                ..request.clone()
            })
        }
    }

    pub fn in_text(&self, text: &str) -> String {
        text.replace(&self.other_host(), &self.redirected)
            .replace(&self.simulator.to_string(), SIMULATOR)
    }

    /// Links in an answer must lead to this run's simulator.
    pub fn as_served(&self, response: &Arc<Response>) -> Arc<Response> {
        replaced(response, SIMULATOR, &self.simulator.to_string())
    }

    /// The exchanges of a healthy run, fit to be replayed by another simulator.
    pub fn portable(&self, mut exchanges: Vec<Exchange>) -> Vec<Exchange> {
        for exchange in &mut exchanges {
            exchange.request = self.as_recorded(&exchange.request).into_owned().into();
            let response = exchange.response.as_ref();
            exchange.response =
                response.map(|response| replaced(response, &self.simulator.to_string(), SIMULATOR));
        }
        exchanges
    }
}

fn replaced(response: &Arc<Response>, from: &str, to: &str) -> Arc<Response> {
    let change = |bytes: &[u8]| {
        memchr::memmem::find(bytes, from.as_bytes())?;
        Some(str::from_utf8(bytes).ok()?.replace(from, to))
    };
    let body = change(&response.body);
    if body.is_none()
        && response
            .headers
            .values()
            .all(|value| change(value.as_bytes()).is_none())
    {
        return response.clone();
    }
    let mut changed = Response::clone(response);
    changed.body = body.map_or(changed.body, Into::into);
    for value in changed.headers.values_mut() {
        if let Some(new) = change(value.as_bytes()).and_then(|text| text.parse().ok()) {
            *value = new;
        }
    }
    changed.into()
}
