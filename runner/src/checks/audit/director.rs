//! Answers one run from the healthy recording, but for the one request that is to meet a fault.

use std::sync::Arc;
use std::time::Duration;

use clivet_simulator::{Direction, Fault, On, Request, Response};

use super::addresses::Addresses;
use super::attempts::has_lost_body;
use super::faults::Kind;
use super::requests::Requests;
use crate::case::Priority;

/// Long enough for a clock that counts seconds to tick, and for parallel requests to overtake.
const HELD_BACK: Duration = Duration::from_millis(1100);

/// What happens to one entry of the recording in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub entry: usize,
    pub treatment: Treatment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// A healthy run.
    None,
    /// A healthy run that is slow at this entry, as a run with a retry is.
    Delay,
    Once(Kind),
    ForGood(Kind),
    /// It always gets the answer of this earlier entry.
    LeadBack(usize),
}

impl Treatment {
    /// The runs that may wait for long go first. So does one that soon shows whether the program retries.
    pub fn priority(self) -> Priority {
        match self {
            Self::Once(kind) if !kind.makes_wait() && kind != Kind::Status(503) => Priority::Low,
            _ => Priority::Usual,
        }
    }
}

pub struct Director {
    requests: Arc<Requests>,
    addresses: Addresses,
    probe: Probe,
    /// Whether each entry has had its healthy answer.
    served: Vec<bool>,
    /// The entries that have been served since the fault was last applied, if it has been.
    since_fault: Option<Vec<usize>>,
}

impl Director {
    pub fn new(requests: Arc<Requests>, addresses: Addresses, probe: Probe) -> Self {
        Self {
            served: vec![false; requests.entries().len()],
            since_fault: None,
            requests,
            addresses,
            probe,
        }
    }

    pub fn direct(&mut self, sent: &Request) -> Direction {
        let request = self.addresses.as_recorded(sent);
        let Some(entry) = self.entry_for(&request) else {
            // It must not go on to a real server.
            let unanswered = Response {
                status: 501,
                body: "the healthy run made no such request\n".into(),
                ..Response::default()
            };
            return Direction {
                response: Some(unanswered.into()),
                fault: None,
            };
        };
        let (entries, is_first) = (self.requests.entries(), self.since_fault.is_none());
        let is_aimed_at = entry == self.probe.entry && !self.served[entry];
        let fault_of = |kind: Kind| {
            kind.fault(
                sent,
                &entries[entry].response.body,
                &self.addresses.elsewhere(sent),
            )
        };
        let (answer, fault, is_healthy) = match self.probe.treatment {
            _ if !is_aimed_at => (entry, None, true),
            Treatment::Delay => (entry, Some(Fault::on(On::Http).delay(HELD_BACK)), true),
            Treatment::Once(kind) if is_first => (
                entry,
                Some(fault_of(kind)),
                kind.is_legal() && kind != Kind::Redirect,
            ),
            Treatment::ForGood(kind) => (entry, Some(fault_of(kind)), false),
            Treatment::LeadBack(page) => (page, Some(fault_of(Kind::PageCycle)), false),
            Treatment::None | Treatment::Once(_) => (entry, None, true),
        };
        if is_healthy {
            self.served[entry] = true;
            self.since_fault
                .iter_mut()
                .for_each(|since| since.push(entry));
        } else {
            self.since_fault = Some(Vec::new());
        }
        // A WebSocket's messages are left to the replay.
        let response =
            (!sent.is_websocket()).then(|| self.addresses.as_served(&entries[answer].response));
        Direction { response, fault }
    }

    /// Like requests get their answers in order, and then the last one again.
    fn entry_for(&mut self, request: &Request) -> Option<usize> {
        let (aimed_at, same) = (self.probe.entry, self.requests.0.matching(request));
        if let Some(since) = &self.since_fault {
            if same.is_empty() && has_lost_body(&self.requests.entries()[aimed_at].request, request)
            {
                return Some(aimed_at);
            }
            // A program that has gone on with all that lay between is not retrying: it has come to the next like request.
            let next = same.iter().skip_while(|&&entry| entry != aimed_at).nth(1);
            if next.is_some_and(|&next| {
                next > aimed_at + 1 && (aimed_at + 1..next).all(|entry| since.contains(&entry))
            }) {
                self.served[aimed_at] = true;
            }
        }
        same.iter()
            .find(|&&entry| !self.served[entry])
            .or(same.last())
            .copied()
    }
}
