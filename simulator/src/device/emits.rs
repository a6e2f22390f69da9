//! Plays a script's emits.

use std::time::{Duration, Instant};

use super::{Device, audience::Notice};
use crate::{Emit, json::value_or_text, rpc::CANNED};

/// How long a burst pauses for a client that is behind.
const PAUSE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Emits {
    list: Vec<Emit>,
    fired: Vec<bool>,
    started: bool,
    /// Tells this list from the ones it replaced, whose deeds are still on the agenda.
    edition: u64,
}

/// One sending of one emit.
#[derive(Clone, Copy)]
struct Turn {
    edition: u64,
    index: usize,
    count: u64,
    due: Instant,
}

impl Emits {
    pub fn replace(&mut self, list: &[Emit]) {
        *self = Self {
            list: list.into(),
            fired: vec![false; list.len()],
            started: false,
            edition: self.edition + 1,
        };
    }

    pub fn unfired(&self) -> impl Iterator<Item = String> {
        let idle = self
            .list
            .iter()
            .enumerate()
            .filter(|(index, emit)| !self.fired[*index] && emit.optional != Some(true));
        idle.map(|(index, emit)| format!("emit {} ({emit}) never reached a client", index + 1))
    }

    fn mark(&mut self, turn: Turn) {
        if turn.edition == self.edition {
            self.fired[turn.index] = true;
        }
    }
}

impl Device {
    /// Starts the clock of the emits, once somebody listens.
    pub(super) fn start_emits(&mut self) {
        if self.emits.started || !self.audience.is_listening() {
            return;
        }
        self.emits.started = true;
        for index in 0..self.emits.list.len() {
            let due = self.now + self.emits.list[index].at.unwrap_or_default().get();
            let turn = Turn {
                edition: self.emits.edition,
                index,
                count: 1,
                due,
            };
            self.at(due, move |device| device.emit(turn));
        }
    }

    fn emit(&mut self, turn: Turn) {
        if turn.edition != self.emits.edition {
            return;
        }
        if self.audience.is_congested() {
            return self.after(PAUSE, move |device| device.emit(turn));
        }
        let emit = self.emits.list[turn.index].clone();
        let numbered = |text: &str| text.replace("{{n}}", &turn.count.to_string());
        let mark = move |device: &mut Device| device.emits.mark(turn);
        if let Some(method) = &emit.method {
            let notice = match (&emit.params, &emit.params_json) {
                (Some(params), _) => {
                    Notice::new(method, value_or_text(&numbered(&params.to_string())))
                }
                (_, Some(json)) => Notice::verbatim(method, &numbered(json)),
                _ => Notice::new(
                    method,
                    CANNED
                        .notifications
                        .get(method)
                        .cloned()
                        .unwrap_or_default(),
                ),
            };
            self.announce(notice, mark);
        } else if let Some(raw) = &emit.raw {
            self.announce(Notice::raw(numbered(raw)), mark);
        } else if let Some(text) = &emit.tap {
            self.tap(&numbered(text));
            if self.audience.is_listening() {
                mark(self);
            }
        } else if emit.action.is_some_and(|how| self.audience.hang_up(how)) {
            mark(self);
        }
        // The rest of a burst would pass in an instant, so it ends with its last listener.
        let goes_on =
            emit.every.is_some() || (emit.times.is_some() && self.audience.is_listening());
        if goes_on && emit.times.is_none_or(|times| turn.count < times) {
            let next = Turn {
                count: turn.count + 1,
                due: turn.due + emit.every.unwrap_or_default().get(),
                ..turn
            };
            self.at(next.due, move |device| device.emit(next));
        }
    }
}
