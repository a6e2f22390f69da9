//! The device's state. It does no I/O and reads no monotonic clock: it is told the time.

mod access;
mod agenda;
mod audience;
mod emits;
mod media;
mod methods;
mod reader;
mod setup;
mod store;
#[cfg(test)]
mod tests;
mod tokens;
mod zapscript;

use std::{net::SocketAddr, time::Instant};

use jiff::Timestamp;
use serde::Serialize;

use self::store::Collection;
pub(crate) use self::{
    access::{Channel, Entrance},
    audience::{MOST_WAITING, Push},
};
use crate::{
    Entry, Event, Json, On, Profile, Route, Script,
    faults::{Hit, RequestPattern, Rules, Subject},
    journal::Journal,
    rpc::{Answer, Handled},
};

pub(crate) struct Device {
    pub address: SocketAddr,
    pub epoch: Instant,
    pub now: Instant,
    pub first_contact: Option<Instant>,
    /// The first script, with every later change merged in.
    pub script: Script,
    pub journal: Journal,
    pub agenda: agenda::Agenda,
    pub audience: audience::Audience,
    /// How many calls have arrived.
    pub calls: u64,
    pub requests: u64,
    rules: Rules,
    emits: emits::Emits,
    routes: Vec<RequestPattern>,
    /// What earlier scripts left unfired.
    missed: Vec<String>,
    gate: access::Gate,
    pairing: access::Pairing,
    settings: store::Settings,
    mappings: Collection<store::Mapping>,
    inbox: Collection<store::Letter>,
    profiles: store::Profiles,
    backups: store::Backups,
    tokens: tokens::Tokens,
    guard: reader::Guard,
    holdings: media::Holdings,
    stage: media::Stage,
    history: media::History,
    chores: media::Chores,
    limits: media::Limits,
}

impl Device {
    pub fn new(address: SocketAddr, now: Instant) -> Self {
        Self {
            address,
            epoch: now,
            now,
            first_contact: None,
            script: Default::default(),
            journal: Default::default(),
            agenda: Default::default(),
            audience: Default::default(),
            calls: 0,
            requests: 0,
            rules: Default::default(),
            emits: Default::default(),
            routes: Vec::new(),
            missed: Vec::new(),
            gate: Default::default(),
            pairing: Default::default(),
            settings: Default::default(),
            mappings: Default::default(),
            inbox: Default::default(),
            profiles: Default::default(),
            backups: Default::default(),
            tokens: Default::default(),
            guard: Default::default(),
            holdings: Default::default(),
            stage: Default::default(),
            history: Default::default(),
            chores: Default::default(),
            limits: Default::default(),
        }
    }

    pub fn record(&mut self, conn: Option<u64>, event: Event) {
        let at_ms = (self.now - self.epoch).as_micros() as f64 / 1000.0;
        self.journal.push(Entry { at_ms, conn, event });
    }

    pub fn refuse(&mut self, conn: u64, reason: String) {
        self.record(Some(conn), Event::Refused { reason });
    }

    /// Counts an event against the script's faults, and journals the one that applies.
    pub fn fault(&mut self, conn: Option<u64>, on: On, subject: Subject) -> Option<Hit> {
        let hit = self.rules.decide(on, subject, self.now)?;
        self.record(
            conn,
            Event::Fault {
                rule: hit.number,
                on,
                action: hit.fault.effect(),
                exchange: matches!(subject, Subject::Request(_)).then_some(self.requests),
                fault: hit.fault.clone(),
            },
        );
        Some(hit)
    }

    pub fn route(&self, request: &crate::Request) -> Option<&Route> {
        self.script
            .route
            .get(self.routes.iter().position(|glob| glob.matches(request))?)
    }

    pub fn profile(&self) -> Profile {
        self.script.profile.unwrap_or_default()
    }

    pub fn unfired(&self) -> Vec<String> {
        self.missed
            .iter()
            .cloned()
            .chain(self.rules.unfired())
            .chain(self.emits.unfired())
            .collect()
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
