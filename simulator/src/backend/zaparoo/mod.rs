//! A simulated Zaparoo Core. It answers when a script names no other source.

mod crypto;
mod device;
mod go_json;
mod library;
mod rpc;
mod transport;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use hyper::HeaderMap;

use self::{
    device::{Device, SharedDevice},
    transport::{endpoints, origin},
};
use crate::{
    faults::{Fault, On},
    hub::Hub,
    message::Request,
    script::Script,
    server::{Arrival, Backend, Needs, NoReply, Reply},
};

const IDLE_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Core {
    device: SharedDevice,
    answers: AtomicBool,
}

impl Core {
    pub fn start(hub: &Arc<Hub>, address: SocketAddr) -> Arc<Self> {
        let device = SharedDevice::new(Device::new(Arc::clone(hub), address));
        hub.spawn(device.keep_time());
        Arc::new(Self {
            device,
            answers: false.into(),
        })
    }
}

/// A delay on a misspelt method would never fire. A rule with an answer may invent a method.
fn check_method_exists(fault: &Fault) -> Result<(), String> {
    let invents = fault.result.is_some()
        || fault.result_json.is_some()
        || fault.error.is_some()
        || fault.raw.is_some();
    match &fault.method {
        Some(name)
            if fault.on == On::Call
                && !invents
                && !name.contains(['*', '?'])
                && rpc::find_in_any(name).is_none() =>
        {
            Err(format!(
                "Core has no method {name:?}; correct it, or give the rule a `result` or an `error`"
            ))
        }
        _ => Ok(()),
    }
}

impl Backend for Core {
    fn review(&self, script: &Script, change: &mut Script) -> Result<(), String> {
        device::check(change)?;
        for emit in change
            .emit
            .iter_mut()
            .filter(|emit| emit.params.is_none() && emit.params_json.is_none())
        {
            emit.params = emit.method.as_deref().and_then(rpc::typical_params);
        }
        for (fault, number) in change
            .fault
            .iter_mut()
            .zip(1..)
            .filter(|_| script.plays_core())
        {
            check_method_exists(fault).map_err(|why| format!("fault {number}: {why}"))?;
            // Calls are journalled under their current names, so a rule for an old name means the current one.
            for name in fault
                .method
                .iter_mut()
                .chain(fault.except.iter_mut().flatten())
            {
                if let Some(method) = Some(&**name)
                    .filter(|it| !it.contains(['*', '?']))
                    .and_then(rpc::find_in_any)
                {
                    method.name.clone_into(name);
                }
            }
        }
        Ok(())
    }

    fn configure(&self, script: &Script, change: &Script) {
        self.answers.store(script.plays_core(), Relaxed);
        self.device.lock().configure(script, change);
    }

    fn takes(&self, _: &Request) -> bool {
        self.answers.load(Relaxed)
    }

    fn answer(&self, arrival: Arrival) -> BoxFuture<'_, Result<Reply, NoReply>> {
        endpoints::answer(&self.device, arrival).boxed()
    }

    fn needs(&self) -> Needs {
        let idle_limit = self.answers.load(Relaxed).then_some(IDLE_LIMIT);
        Needs {
            idle_limit,
            ..Needs::default()
        }
    }

    fn label(&self, request: &Request, headers: &mut HeaderMap) {
        headers.extend(origin::label(Reply::empty(200), request, &self.device.lock()).headers);
    }

    fn request_writes(&self, request: &Request) -> Option<bool> {
        endpoints::writes(request)
    }

    fn method_writes(&self, method: &str) -> Option<bool> {
        rpc::find_in_any(method).map(|method| rpc::writes(Some(method)))
    }

    fn typical_params(&self, method: &str) -> Option<serde_json::Value> {
        rpc::typical_params(method)
    }

    fn tap(&self, text: &str) {
        self.device.lock().tap(text);
    }
}
