//! What one step did, on both sides, as plain data.

mod device;
mod run;
mod stream;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use clivet_simulator::{Entry, Event};
use serde_json::{Map, Value};

pub use self::run::{Cause, Ending, Run};
pub use self::stream::{Stream, Wants};

#[derive(Clone)]
pub struct Observation {
    pub run: Run,
    /// What the device recorded during the step.
    pub journal: Vec<Entry>,
    /// The zero of the journal's times.
    pub device_epoch: Instant,
    /// The text of each file that it left behind, if the case selects from those, or why they are unknown.
    pub files: Result<Map<String, Value>, String>,
    /// Something on clivet's side that keeps the run from being judged, with its remedy.
    pub obstacle: Option<String>,
    /// The machine ran short of processes, memory or disk space meanwhile.
    pub was_starved: bool,
    /// The simulator was the program's proxy.
    pub is_intercepted: bool,
}

impl Observation {
    /// Of a run that had no simulator.
    pub fn of(run: Run) -> Self {
        Self {
            device_epoch: run.started,
            run,
            journal: Vec::new(),
            files: Ok(Map::new()),
            obstacle: None,
            was_starved: false,
            is_intercepted: false,
        }
    }

    /// Of a process that someone else ran, at some time since `epoch`.
    pub fn of_status(status: ExitStatus, epoch: Instant) -> Self {
        let exited = || Ending::Exit(status.code().unwrap_or_default() as u8);
        let ending = status.signal().map_or_else(exited, Ending::Signal);
        Self::of(Run {
            ended: Instant::now(),
            ..Run::new(epoch, ending)
        })
    }

    pub fn instant_of(&self, journal_ms: f64) -> Instant {
        self.device_epoch + Duration::from_secs_f64(journal_ms.max(0.0) / 1000.0)
    }

    /// In words, each request for which the simulator had to make up an error.
    pub fn unanswered(&self) -> impl Iterator<Item = &String> {
        self.journal.iter().filter_map(|entry| match &entry.event {
            Event::Response { unrecorded, .. } => unrecorded.as_ref(),
            _ => None,
        })
    }

    /// The content coding of a request whose body could not be decoded.
    pub fn opaque_coding(&self) -> Option<String> {
        self.journal.iter().find_map(|entry| match &entry.event {
            Event::Http { request, .. } => Some(request.opaque_coding()?.to_string()),
            _ => None,
        })
    }

    pub fn first_contact(&self) -> Option<Instant> {
        let first = self.journal.iter().find(|entry| entry.conn.is_some())?;
        Some(self.instant_of(first.at_ms))
    }

    /// The journal sorted into lists, with each answer joined to its request.
    pub fn device(&self) -> Value {
        device::lists(&self.journal)
    }
}
