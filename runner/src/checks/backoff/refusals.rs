//! Finds the refused requests in a journal, and the one among them that is retried.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use clivet_simulator::{Action, Entry, Event, Fault, Request, Response, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::curve::QUICK_MS;
use crate::observation::{Ending, Observation};

#[derive(Clone, Copy, Debug, Default)]
pub struct Refusal {
    pub arrived_ms: f64,
    /// Just before the answer was written, or the connection ended.
    pub refused_ms: f64,
    pub retry_after: Option<RetryAfter>,
    /// It ended a connection that had served before, so an HTTP stack sends the request again by itself.
    pub ends_used_connection: bool,
}

/// The header as it was sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RetryAfter {
    /// From the refusal.
    pub wait_ms: f64,
    pub is_date: bool,
}

/// One run of the program against the refusing device.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// The request that was refused most often, such as `GET api.test/items`.
    pub request: String,
    /// Of that request. Never empty.
    pub refusals: Vec<Refusal>,
    /// How many requests were refused, those for other paths included.
    pub requests: usize,
    /// The other requests that were refused.
    pub others: Vec<String>,
    /// No request came twice with the same query and body.
    pub all_differ: bool,
    /// On the same clock as the refusals.
    pub ended_ms: f64,
    /// It was still running when the observation ended.
    pub dismissed: bool,
}

impl Trial {
    /// Nothing, if no request was refused.
    pub fn of(observation: &Observation) -> Option<Self> {
        let (run, mut refusals) = (&observation.run, Refusals::since(observation.device_epoch));
        observation
            .journal
            .iter()
            .for_each(|entry| refusals.record(entry));
        let (request, of_request) = refusals.of_main_request()?;
        let mut others: Vec<String> = refusals
            .by_request
            .keys()
            .filter(|other| **other != request)
            .cloned()
            .collect();
        others.sort();
        Some(Self {
            request,
            refusals: of_request,
            requests: refusals.count,
            others,
            all_differ: !refusals.has_repeat,
            ended_ms: run
                .ended
                .saturating_duration_since(observation.device_epoch)
                .as_secs_f64()
                * 1000.0,
            dismissed: matches!(run.ending, Ending::EndedByUs(_)),
        })
    }
}

/// The refused requests of one trial, by what they asked for.
#[derive(Clone, Debug, Default)]
pub struct Refusals {
    /// The zero of the journal, on the clock that dates are read from.
    epoch: Timestamp,
    unanswered: HashMap<u64, (String, Refusal)>,
    used_connections: HashSet<Option<u64>>,
    by_request: HashMap<String, Vec<Refusal>>,
    pub first_ms: Option<f64>,
    pub count: usize,
    /// Of each request's path, query and body.
    hashes: HashSet<u64>,
    hasher: RandomState,
    /// Some request came twice, with the same query and body.
    has_repeat: bool,
}

impl Refusals {
    fn since(epoch: Instant) -> Self {
        Self {
            epoch: Timestamp::now() - epoch.elapsed(),
            ..Self::default()
        }
    }

    pub fn record(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Upgrade { exchange, request }
            | Event::Http {
                exchange, request, ..
            } => self.arrive(entry, *exchange, request),
            Event::Response {
                exchange,
                response,
                unrecorded: None,
                ..
            } if matches!(response.status, 429 | 500..) => {
                let retry_after = self.retry_after(response, entry.at_ms);
                self.refuse(*exchange, |asked| Refusal {
                    refused_ms: entry.at_ms,
                    retry_after,
                    ends_used_connection: false,
                    ..asked
                });
            }
            Event::Fault {
                exchange: Some(exchange),
                fault,
                ..
            } if hangs_up(fault) => {
                let refused_ms =
                    entry.at_ms + fault.delay.unwrap_or_default().get().as_secs_f64() * 1000.0;
                self.refuse(*exchange, |asked| Refusal {
                    refused_ms,
                    ..asked
                });
            }
            _ => {}
        }
    }

    fn arrive(&mut self, entry: &Entry, exchange: u64, request: &Request) {
        // Each trial's simulator has a port of its own.
        let host = if request.host.starts_with("127.0.0.1:") {
            ""
        } else {
            &request.host
        };
        let verb = if request.is_websocket() {
            "WebSocket"
        } else {
            &request.verb
        };
        let name = format!("{verb} {host}{}", request.path);
        let hash = self.hasher.hash_one((&name, &request.query, &request.body));
        self.has_repeat |= !self.hashes.insert(hash);
        let ends_used_connection = !self.used_connections.insert(entry.conn);
        self.unanswered.insert(
            exchange,
            (
                name,
                Refusal {
                    arrived_ms: entry.at_ms,
                    ends_used_connection,
                    ..Refusal::default()
                },
            ),
        );
    }

    fn refuse(&mut self, exchange: u64, refused: impl FnOnce(Refusal) -> Refusal) {
        if let Some((request, asked)) = self.unanswered.remove(&exchange) {
            self.first_ms.get_or_insert(asked.arrived_ms);
            self.count += 1;
            self.by_request
                .entry(request)
                .or_default()
                .push(refused(asked));
        }
    }

    fn retry_after(&self, response: &Response, at_ms: f64) -> Option<RetryAfter> {
        let text = response
            .headers
            .get(header::RETRY_AFTER)?
            .to_str()
            .ok()?
            .trim();
        if let Ok(seconds) = text.parse::<u32>() {
            return Some(RetryAfter {
                wait_ms: f64::from(seconds) * 1000.0,
                is_date: false,
            });
        }
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(RetryAfter {
            wait_ms: date.duration_since(self.epoch).as_millis_f64() - at_ms,
            is_date: true,
        })
    }

    /// The request that was refused most often, or else last. The others are probes, or came along with it.
    pub fn of_main_request(&self) -> Option<(String, Vec<Refusal>)> {
        let (request, all) = self.by_request.iter().max_by(|(_, one), (_, other)| {
            one.len()
                .cmp(&other.len())
                .then(one[0].arrived_ms.total_cmp(&other[0].arrived_ms))
        })?;
        let mut refusals = all.clone();
        refusals.sort_by(|one, other| one.arrived_ms.total_cmp(&other.arrived_ms));
        if let [first, second, ..] = refusals[..]
            && first.ends_used_connection
            && second.arrived_ms - first.refused_ms < 4.0 * QUICK_MS
        {
            refusals.remove(0);
        }
        Some((request.clone(), refusals))
    }
}

pub fn hangs_up(fault: &Fault) -> bool {
    fault.close_code.is_some()
        || matches!(
            fault.action,
            Some(Action::Close | Action::Reset | Action::DropReply)
        )
}
