//! What the device will do later, in order of time.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::Notify;

use super::Device;

/// How many deeds are done before connections get the device again.
const DEEDS_PER_TURN: usize = 32;

pub(super) type Deed = Box<dyn FnOnce(&mut Device) + Send>;

#[derive(Default)]
pub(crate) struct Agenda {
    /// Deeds that are due together keep the order in which they were planned.
    deeds: BTreeMap<(Instant, u64), Deed>,
    planned: u64,
    pub changed: Arc<Notify>,
}

impl Device {
    pub(super) fn at(&mut self, due: Instant, deed: impl FnOnce(&mut Device) + Send + 'static) {
        self.agenda.planned += 1;
        self.agenda
            .deeds
            .insert((due, self.agenda.planned), Box::new(deed));
        self.agenda.changed.notify_one();
    }

    pub(super) fn after(
        &mut self,
        wait: Duration,
        deed: impl FnOnce(&mut Device) + Send + 'static,
    ) {
        self.at(self.now + wait, deed);
    }

    /// Does what is due, and says when the next deed is.
    pub fn run_due(&mut self) -> Option<Instant> {
        for _ in 0..DEEDS_PER_TURN {
            match self.agenda.deeds.first_entry() {
                Some(first) if first.key().0 <= self.now => first.remove()(self),
                _ => break,
            }
        }
        self.agenda
            .deeds
            .first_key_value()
            .map(|((due, _), _)| *due)
    }
}
