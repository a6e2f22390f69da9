//! What one step did, on both sides, as plain data.

mod run;
mod stream;

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use clivet_simulator::{Entry, Event};
use clivet_suites::observation::DEVICE_MEMBERS;
use serde_json::{Map, Value, json};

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

    pub fn first_contact(&self) -> Option<Instant> {
        let first = self.journal.iter().find(|entry| entry.conn.is_some())?;
        Some(self.instant_of(first.at_ms))
    }

    /// The journal sorted into lists, with each answer joined to its request.
    pub fn device(&self) -> Value {
        let mut lists: HashMap<&str, Vec<Value>> = HashMap::new();
        let mut unanswered: HashMap<String, (&str, usize)> = HashMap::new();
        for entry in self.journal.iter().filter_map(listed) {
            let (exchange, call) = (
                format!("exchange {}", entry["exchange"]),
                format!("call {}", entry["seq"]),
            );
            let (list, answered_as) = match entry["event"].as_str().unwrap_or_default() {
                "connect" => ("connections", None),
                "upgrade" => ("upgrades", Some(exchange)),
                "http" => ("requests", Some(exchange)),
                "call" => ("calls", Some(call)),
                "notification" => ("notifications", None),
                "fault" => ("faults", None),
                "state" => ("states", None),
                "paired" => ("pairings", None),
                answer @ ("response" | "reply") => {
                    let asked =
                        unanswered.remove(if answer == "reply" { &call } else { &exchange });
                    if let Some(request) =
                        asked.and_then(|(list, index)| lists.get_mut(list)?.get_mut(index))
                    {
                        join_answer(request, &entry);
                    }
                    continue;
                }
                _ => continue,
            };
            let entries = lists.entry(list).or_default();
            unanswered.extend(answered_as.map(|key| (key, (list, entries.len()))));
            entries.push(with_parsed_body(entry));
        }
        let asked = ["calls", "requests"]
            .iter()
            .filter_map(|list| lists.get(list))
            .flatten();
        let writes = asked
            .filter(|request| request["write"] == true)
            .cloned()
            .collect();
        lists.insert("writes", writes);
        let members = DEVICE_MEMBERS.map(|name| {
            (
                name.to_owned(),
                lists.remove(name).unwrap_or_default().into(),
            )
        });
        Map::from_iter(members).into()
    }
}

/// An entry as JSON, without the bytes that no list shows.
fn listed(entry: &Entry) -> Option<Value> {
    match &entry.event {
        Event::Message { .. } => None,
        Event::Response {
            exchange, response, ..
        } => Some(json!({
            "at_ms": entry.at_ms, "event": "response", "exchange": exchange, "status": response.status,
        })),
        _ => serde_json::to_value(entry).ok(),
    }
}

fn join_answer(request: &mut Value, answer: &Value) {
    request["answered_ms"] = answer["at_ms"].clone();
    for member in ["status", "result", "error"] {
        if let Some(value) = answer.get(member) {
            request[member] = value.clone();
        }
    }
}

fn with_parsed_body(mut entry: Value) -> Value {
    if let Some(json) = entry["body"]
        .as_str()
        .and_then(|body| crate::framing::value(body.as_bytes()))
    {
        entry["json"] = json;
    }
    entry
}
