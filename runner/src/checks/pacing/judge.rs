//! Judges from the journal how patiently a caller drives a device.

use clivet_simulator::Entry;
use clivet_suites::Rule;
use clivet_suites::checks::pacing::Pacing;

use super::calls::{self, Call, Kind};
use super::{reads, writes};
use crate::judge::Breach;

type Judge = fn(&[Call], &Pacing) -> Option<Breach>;

/// What a caller has done so far.
pub struct Conduct<'p> {
    /// Each rule that its calls put to the test, as its clause and what breaks it.
    pub tested: Vec<(&'p String, Option<Breach>)>,
    pub calls: usize,
    pub notes: Vec<String>,
    /// When it last asked for something that the device has not shown since.
    pub waiting_since_ms: Option<f64>,
}

pub fn check<'p>(pacing: &'p Pacing, journal: &[Entry], offset_ms: f64) -> Conduct<'p> {
    let (calls, is_agreed) = calls::of(pacing, journal, offset_ms);
    let last_asked = calls.iter().rfind(|call| call.is_lifecycle());
    let started = calls.iter().any(|call| call.kind == Kind::Start);
    let (called, wrote) = (!calls.is_empty(), last_asked.is_some());
    // Each rule, and whether the caller has done what puts it to the test.
    let rules: [(Rule, Judge, bool); 8] = [
        (Rule::PollGap, reads::poll_gap, called),
        (Rule::TightLoop, reads::tight_loop, called),
        (Rule::Unsettled, writes::unsettled, wrote),
        (Rule::BackToBack, writes::back_to_back, wrote),
        (Rule::RepeatedWrite, writes::repeated_write, wrote),
        (
            Rule::WriteAfterMismatch,
            writes::write_after_mismatch,
            started,
        ),
        (Rule::NoPause, writes::no_pause, started),
        (
            Rule::WriteWhileCollecting,
            writes::write_while_collecting,
            started,
        ),
    ];
    let tested = rules
        .into_iter()
        .filter(|&(.., was_tested)| was_tested)
        .filter_map(|(rule, judge, _)| {
            Some((pacing.clauses.get(rule.id())?, judge(&calls, pacing)))
        });
    let note = (!started && !calls.is_empty()).then(|| {
        "the caller started no media, so what it does while it waits for a launch is untested"
            .to_owned()
    });
    Conduct {
        tested: tested.collect(),
        calls: calls.len(),
        notes: note.into_iter().collect(),
        waiting_since_ms: last_asked.filter(|_| !is_agreed).map(|call| call.at_ms),
    }
}
