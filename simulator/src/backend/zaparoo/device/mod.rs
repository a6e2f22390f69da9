//! The device's state. It does no I/O and reads no monotonic clock: it is told the time.

mod access;
mod calls;
mod media;
mod methods;
mod reader;
mod run_failure;
mod setup;
mod store;
#[cfg(test)]
mod tests;
mod tokens;
mod zapscript;

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use self::store::Collection;
pub(crate) use self::{
    access::{Channel, Entrance},
    calls::{Call, Outcome, Progress},
    setup::check,
};
use super::rpc::{Answer, Handled};
use crate::{
    Event, Json, Profile, Script,
    agenda::{Agenda, TASKS_PER_TURN},
    hub::{Hub, State},
    sync::lock,
};

pub(crate) struct Device {
    pub address: SocketAddr,
    pub epoch: Instant,
    pub now: Instant,
    /// The first script, with every later change merged in.
    pub script: Script,
    hub: Arc<Hub>,
    agenda: Agenda<Device>,
    gate: access::Gate,
    pairing: access::Pairing,
    settings: store::Settings,
    mappings: Collection<store::Mapping>,
    inbox: Collection<store::Letter>,
    decks: store::Decks,
    profiles: store::Profiles,
    backups: store::Backups,
    tokens: tokens::Tokens,
    guard: reader::Guard,
    database: media::MediaDatabase,
    stage: media::Stage,
    history: media::History,
    jobs: media::BackgroundJobs,
    limits: media::Limits,
}

impl Device {
    pub fn new(hub: Arc<Hub>, address: SocketAddr) -> Self {
        let now = hub.state().epoch;
        Self {
            address,
            epoch: now,
            now,
            script: Default::default(),
            hub,
            agenda: Default::default(),
            gate: Default::default(),
            pairing: Default::default(),
            settings: Default::default(),
            mappings: Default::default(),
            inbox: Default::default(),
            decks: Default::default(),
            profiles: Default::default(),
            backups: Default::default(),
            tokens: Default::default(),
            guard: Default::default(),
            database: Default::default(),
            stage: Default::default(),
            history: Default::default(),
            jobs: Default::default(),
            limits: Default::default(),
        }
    }

    /// The journal, the faults and the listeners, at the device's time.
    pub fn shared(&self) -> MutexGuard<'_, State> {
        self.hub.state_at(self.now)
    }

    fn record(&self, conn: Option<u64>, event: Event) {
        self.shared().record(conn, event);
    }

    fn refuse(&self, conn: u64, reason: String) {
        self.shared().refuse(conn, reason);
    }

    fn notify(&self, method: &str, params: Value) {
        self.shared().notify(method, params);
    }

    fn at(&mut self, due: Instant, task: impl FnOnce(&mut Device) + Send + 'static) {
        self.agenda.at(due, task);
    }

    fn after(&mut self, wait: Duration, task: impl FnOnce(&mut Device) + Send + 'static) {
        self.at(self.now + wait, task);
    }

    /// Does what is due, and says when the next task is.
    fn run_due(&mut self) -> Option<Instant> {
        for _ in 0..TASKS_PER_TURN {
            let Some(task) = self.agenda.pop_due(self.now) else {
                break;
            };
            task(self);
        }
        self.agenda.next_due()
    }

    pub fn profile(&self) -> Profile {
        self.script.profile.unwrap_or_default()
    }
}

/// A device that is joined to real time, for connections to share.
#[derive(Clone)]
pub(crate) struct SharedDevice(Arc<Mutex<Device>>);

impl SharedDevice {
    pub fn new(device: Device) -> Self {
        Self(Arc::new(Mutex::new(device)))
    }

    /// The device, with its clock set to now.
    pub fn lock(&self) -> MutexGuard<'_, Device> {
        let mut device = lock(&self.0);
        device.now = Instant::now();
        device
    }

    pub fn keep_time(&self) -> impl Future<Output = ()> + use<> {
        let device = self.clone();
        self.lock()
            .agenda
            .keep_time(move || device.lock().run_due())
    }
}

fn answer(result: impl Serialize) -> Handled {
    Ok(Answer::Now(Json::of(&result)))
}

/// The answer of a method that has nothing to return.
fn done() -> Handled {
    answer(serde_json::Map::new())
}

fn whole_seconds(time: Timestamp) -> String {
    format!("{time:.0}")
}
