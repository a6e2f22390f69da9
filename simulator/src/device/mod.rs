//! The device's state. It does no I/O and reads no monotonic clock: it is told the time.

mod agenda;
mod audience;
mod emits;
mod gate;
mod setup;

use std::{net::SocketAddr, time::Instant};

pub(crate) use self::{
    audience::{MOST_WAITING, Push},
    gate::Entrance,
};
use crate::{
    Entry, Event, On, Profile, Route, Script,
    faults::{Hit, RequestGlob, Rules, Subject},
    journal::Journal,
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
    rules: Rules,
    emits: emits::Emits,
    routes: Vec<RequestGlob>,
    /// What earlier scripts left unfired.
    missed: Vec<String>,
    gate: gate::Gate,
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
            rules: Default::default(),
            emits: Default::default(),
            routes: Vec::new(),
            missed: Vec::new(),
            gate: Default::default(),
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
            },
        );
        Some(hit)
    }

    pub fn route(&self, verb: &str, path: &str) -> Option<&Route> {
        self.script.route.get(
            self.routes
                .iter()
                .position(|glob| glob.matches(verb, path))?,
        )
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

#[derive(Default)]
pub(crate) struct Channel;
impl Channel {
    pub fn role(&self) -> Option<crate::Role> {
        None
    }
    pub fn seal(&mut self, text: String) -> String {
        text
    }
}
impl Device {
    fn requires_encryption(&self) -> bool {
        self.script.encryption == Some(true)
    }
    pub fn unseal<'a>(
        &mut self,
        _: &crate::transport::Link,
        _: &mut Channel,
        text: &'a str,
    ) -> Result<std::borrow::Cow<'a, str>, Option<String>> {
        Ok(text.into())
    }
    pub fn pair_start(
        &mut self,
        _: u64,
        _: &[u8],
    ) -> Result<serde_json::Value, (u16, &'static str)> {
        Err((400, "no pairing in progress"))
    }
    pub fn pair_finish(
        &mut self,
        _: u64,
        _: &[u8],
    ) -> Result<serde_json::Value, (u16, &'static str)> {
        Err((404, "unknown pairing session"))
    }
    pub fn tap(&mut self, text: &str) {
        self.notify("tokens.added", serde_json::json!({ "text": text }));
    }
    pub fn invoke(
        &mut self,
        method: &crate::rpc::Method,
        caller: crate::rpc::Caller,
        _: Option<serde_json::Value>,
    ) -> crate::rpc::Handled {
        let result = match method.name {
            "version" => serde_json::json!({ "version": "2.16.1", "platform": "linux" }),
            "health" => serde_json::json!({ "status": "ok" }),
            "stop" if caller.local => {
                return Ok(crate::rpc::Answer::Later {
                    done: tokio::sync::oneshot::channel().1,
                    waits_for: "",
                });
            }
            _ => return Err("not simulated yet".into()),
        };
        Ok(crate::rpc::Answer::Now(crate::Json::of(&result)))
    }
}
