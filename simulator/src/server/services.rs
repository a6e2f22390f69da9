//! The backends and the director of one simulator, as its script sets them up.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use super::{
    backend::{Backend, Needs},
    reply::Reply,
};
use crate::{
    faults::{Fault, On, RequestPattern, Rules},
    hub::Hub,
    message::{Request, Response},
    script::Script,
    sync::lock,
};

/// What the director decides for one request.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Direction {
    /// Sent in place of the backend's answer.
    pub response: Option<Arc<Response>>,
    /// Applied as a script's rule would be, and journalled.
    pub fault: Option<Fault>,
}

type Director = Box<dyn FnMut(&Request) -> Direction + Send>;

#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub intercept: bool,
    pub needs: Needs,
}

pub(crate) struct Server {
    pub hub: Arc<Hub>,
    pub address: SocketAddr,
    pub director: Mutex<Option<Director>>,
    pub(super) backends: Arc<[Arc<dyn Backend>]>,
    pub(super) method_writes: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    settings: Mutex<Settings>,
}

impl Server {
    pub fn start(hub: Arc<Hub>, address: SocketAddr, backends: Vec<Arc<dyn Backend>>) -> Arc<Self> {
        let backends: Arc<[_]> = backends.into();
        let known = Arc::clone(&backends);
        // Nothing says that an unknown method is harmless, so it counts as a write.
        let method_writes =
            move |name: &str| known.iter().find_map(|it| it.method_writes(name)) != Some(false);
        let server = Arc::new(Self {
            hub,
            address,
            director: Mutex::default(),
            backends,
            method_writes: Arc::new(method_writes),
            settings: Mutex::default(),
        });
        let timed = Arc::clone(&server);
        let clock = server.hub.state().agenda.keep_time(move || {
            let tap = timed.hub.state().run_due();
            tap.inspect(|text| timed.tap(text));
            timed.hub.state().agenda.next_due()
        });
        server.hub.spawn(clock);
        server
    }

    pub(super) fn settings(&self) -> Settings {
        *lock(&self.settings)
    }

    pub(super) fn backend_for(&self, request: &Request) -> Option<&dyn Backend> {
        let mut backends = self.backends.iter().map(Arc::as_ref);
        backends.find(|backend| backend.takes(request))
    }

    pub fn typical_params(&self, method: &str) -> Option<serde_json::Value> {
        let mut backends = self.backends.iter();
        backends.find_map(|backend| backend.typical_params(method))
    }

    pub fn tap(&self, text: &str) {
        self.backends.iter().for_each(|backend| backend.tap(text));
    }

    /// Follows `change`, after which the whole is `script`. A refused change alters nothing.
    pub fn configure(&self, script: &Script, mut change: Script) -> Result<(), String> {
        for (fault, number) in change.fault.iter().zip(1..) {
            check_texts(fault, script).map_err(|why| format!("fault {number}: {why}"))?;
        }
        for backend in self.backends.iter() {
            backend.review(script, &mut change)?;
        }
        {
            let mut state = self.hub.state();
            match &mut state.idle_keys {
                Some(keys) if !script.plays_core() => keys.extend(change.core_keys()),
                keys => *keys = None,
            }
            if !change.fault.is_empty() || change.cleared.contains(&"fault") {
                state.replace_rules(Rules::new(&change.fault, script.seed.unwrap_or_default()));
            }
            if !change.emit.is_empty() || change.cleared.contains(&"emit") {
                state.replace_emits(&change.emit);
            }
        }
        let mut needs = Needs::default();
        for backend in self.backends.iter() {
            backend.configure(script, &change);
            let its = backend.needs();
            needs.streams |= its.streams;
            needs.raw |= its.raw;
            needs.idle_limit = needs.idle_limit.or(its.idle_limit);
        }
        let intercept = script.intercept == Some(true);
        // A client of a proxy expects the habits of its real server, which are not known.
        needs.idle_limit.take_if(|_| intercept);
        *lock(&self.settings) = Settings { intercept, needs };
        Ok(())
    }
}

/// Checks the free text of a fault, which loading cannot, as it may still hold placeholders then.
fn check_texts(fault: &Fault, script: &Script) -> Result<(), String> {
    RequestPattern::check(fault.host.as_deref(), fault.path.as_deref())?;
    Reply::of_fault(fault)?;
    fault
        .headers
        .iter()
        .try_for_each(|table| table.to_map().map(drop))?;
    match (fault.on, script.relays_bytes()) {
        (On::Connect, false) if fault.shapes_delivery() => Err(
            "on a connection, `split-at`, `drip` and `after-bytes` need upstream = \"tcp://HOST:PORT\"; for an HTTP body, use on = \"http\"".into(),
        ),
        (on, true) if on != On::Connect && fault.optional != Some(true) => Err(format!(
            "a tcp:// upstream gets raw bytes, so on = \"{on}\" never fires; use on = \"connect\""
        )),
        _ => Ok(()),
    }
}
