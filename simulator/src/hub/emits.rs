//! Plays a script's emits.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;
use tokio::sync::mpsc;

use super::{audience::Push, notifications::Notice, state::State};
use crate::{
    agenda::TASKS_PER_TURN, faults::Goodbye, json::value_or_text, net::Link, script::Emit,
};

/// How long a burst pauses for a client that is behind.
const PAUSE: Duration = Duration::from_millis(1);

/// One sending of one emit.
#[derive(Clone, Copy)]
struct Turn {
    edition: u64,
    index: usize,
    count: u64,
    due: Instant,
}

impl State {
    pub fn replace_emits(&mut self, list: &[Emit]) {
        self.missed.extend(self.emits.unfired());
        self.emits.replace(list);
        self.start_emits();
    }

    /// Makes a connection a listener. The first one starts the emits.
    pub fn subscribe(&mut self, link: &Arc<Link>) -> mpsc::Receiver<Push> {
        let pushes = self.audience.subscribe(link);
        self.start_emits();
        pushes
    }

    /// Runs the tasks that are due. It stops at a `tap`, and gives its text.
    pub fn run_due(&mut self) -> Option<String> {
        for _ in 0..TASKS_PER_TURN {
            self.agenda.pop_due(self.now)?(self);
            if self.emits.tap.is_some() {
                break;
            }
        }
        self.emits.tap.take()
    }

    /// Starts the clock of the emits, once somebody listens.
    fn start_emits(&mut self) {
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
            self.agenda.at(due, move |state| state.emit(turn));
        }
    }

    fn emit(&mut self, turn: Turn) {
        if turn.edition != self.emits.edition {
            return;
        }
        if self.audience.is_congested() {
            return self
                .agenda
                .at(self.now + PAUSE, move |state| state.emit(turn));
        }
        let emit = self.emits.list[turn.index].clone();
        let numbered = |text: &str| text.replace("{{n}}", &turn.count.to_string());
        let mark = move |state: &mut State| {
            if turn.edition == state.emits.edition {
                state.emits.fired[turn.index] = true;
            }
        };
        let goodbye = emit.action.map(|how| Goodbye {
            how,
            code: emit.close_code,
        });
        if let Some(method) = &emit.method {
            let notice = match (&emit.params, &emit.params_json) {
                (Some(params), _) => {
                    Notice::new(method, value_or_text(&numbered(&params.to_string())))
                }
                (_, Some(json)) => Notice::verbatim(method, &numbered(json)),
                _ => Notice::new(method, Value::Null),
            };
            self.announce(notice, mark);
        } else if let Some(raw) = &emit.raw {
            self.announce(Notice::raw(numbered(raw)), mark);
        } else if let Some(text) = &emit.tap {
            self.emits.tap = Some(numbered(text));
            if self.audience.is_listening() {
                mark(self);
            }
        } else if goodbye.is_some_and(|goodbye| self.audience.hang_up(goodbye)) {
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
            self.agenda.at(next.due, move |state| state.emit(next));
        }
    }
}
