//! What the connections of one simulator share. It does no I/O, and is told the time.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use super::{
    audience::Audience,
    obstacles::{Obstacles, Success},
    schedule::Schedule,
};
use crate::{
    agenda::Agenda,
    faults::{Hit, On, Rules, Subject},
    journal::{Entry, Event, Journal},
    net::Link,
};

pub(crate) struct State {
    pub epoch: Instant,
    pub now: Instant,
    pub first_contact: Option<Instant>,
    pub journal: Journal,
    pub audience: Audience,
    pub obstacles: Obstacles,
    pub agenda: Agenda<State>,
    /// How many requests and upgrades have arrived.
    pub exchanges: u64,
    /// The keys that were set for Core, while no script has let it answer. `None` once one has.
    pub idle_keys: Option<BTreeSet<&'static str>>,
    pub(super) calls: u64,
    pub(super) rules: Rules,
    pub(super) emits: Schedule,
    /// What earlier scripts left unfired.
    pub(super) missed: Vec<String>,
}

impl State {
    pub fn new(now: Instant) -> Self {
        Self {
            epoch: now,
            now,
            first_contact: None,
            journal: Journal::default(),
            audience: Audience::default(),
            obstacles: Obstacles::default(),
            agenda: Agenda::default(),
            exchanges: 0,
            idle_keys: Some(BTreeSet::new()),
            calls: 0,
            rules: Rules::default(),
            emits: Schedule::default(),
            missed: Vec::new(),
        }
    }

    pub fn now_ms(&self) -> f64 {
        (self.now - self.epoch).as_micros() as f64 / 1000.0
    }

    /// Returns the entry's place in the journal.
    pub fn record(&mut self, conn: Option<u64>, event: Event) -> usize {
        let at_ms = self.now_ms();
        self.journal.push(Entry { at_ms, conn, event })
    }

    pub fn refuse(&mut self, conn: u64, reason: String) {
        self.record(Some(conn), Event::Refused { reason });
    }

    /// Journals something that keeps the run from being judged, unless a success shows that it did no harm.
    pub fn obstruct(&mut self, conn: u64, reason: String, unless: Option<Success>) {
        self.obstacles.add(&reason, unless);
        self.refuse(conn, reason);
    }

    pub fn standing_obstacles(&self) -> Vec<String> {
        let overflow = self.journal.overflowed.then(|| {
            format!(
                "the program sent more than the {} MiB that the simulator's journal keeps; make it send less in one case",
                Journal::CAPACITY >> 20
            )
        });
        self.obstacles.standing().chain(overflow).collect()
    }

    /// Counts an event against the script's faults, and journals the one that applies.
    pub fn fault(&mut self, conn: Option<u64>, on: On, subject: Subject) -> Option<Hit> {
        let hit = self.rules.decide(on, subject, self.now)?;
        self.note_fault(conn, on, &hit);
        Some(hit)
    }

    /// A fault on a request belongs to the one that arrived last.
    pub fn note_fault(&mut self, conn: Option<u64>, on: On, hit: &Hit) {
        let event = Event::Fault {
            rule: hit.number,
            on,
            action: hit.fault.effect(),
            exchange: matches!(on, On::Http | On::Upgrade).then_some(self.exchanges),
            fault: Arc::clone(&hit.fault),
        };
        self.record(conn, event);
    }

    pub fn replace_rules(&mut self, rules: Rules) {
        self.missed.extend(self.rules.unfired());
        self.rules = rules;
    }

    pub fn unfired(&self) -> Vec<String> {
        let current = self.rules.unfired().chain(self.emits.unfired());
        let idle = self.idle_keys.iter().flatten();
        let idle = idle
            .map(|key| format!("`{key}` had no effect, since the simulated Core does not answer"));
        self.missed
            .iter()
            .cloned()
            .chain(current)
            .chain(idle)
            .collect()
    }

    /// Takes in a connection, which `link` makes from its number.
    pub fn connect(&mut self, link: impl FnOnce(u64) -> Link) -> (Arc<Link>, Option<Hit>) {
        let link = self.audience.add(link);
        self.first_contact.get_or_insert(self.now);
        self.record(Some(link.id), Event::Connect);
        let hit = self.fault(Some(link.id), On::Connect, Subject::Connection);
        (link, hit)
    }

    pub fn disconnect(&mut self, link: &Link) {
        self.audience.remove(link.id);
        let by = link.ended_by();
        self.record(Some(link.id), Event::Close { by });
    }
}
