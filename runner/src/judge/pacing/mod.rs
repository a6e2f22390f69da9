//! Judges from the journal how patiently a caller drives a device.

mod calls;
mod reads;
mod writes;

use clivet_simulator::{Entry, Span};
use clivet_suites::pacing::{OF_MISMATCH, OF_READS, OF_WRITES, Pacing};

use self::calls::{Call, Kind};
use super::Breach;

type Rule = fn(&[Call], &Limits) -> Option<Breach>;

struct Limits {
    poll_gap: Span,
    settle: Span,
}

impl Limits {
    /// A caller on a fixed beat arrives a little early after one that was late, so a tenth is forgiven.
    fn is_under(first: &Call, second: &Call, least: Span) -> bool {
        second.at_ms - first.at_ms < least.get().as_secs_f64() * 900.0
    }
}

fn apart(first: &Call, second: &Call) -> String {
    format!("{:.2}s apart", (second.at_ms - first.at_ms) / 1000.0)
}

fn listed(calls: &[&Call]) -> String {
    let named: Vec<String> = calls.iter().map(ToString::to_string).collect();
    named.join(", ")
}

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
    let limits = Limits {
        poll_gap: pacing.poll_gap,
        settle: pacing.settle,
    };
    let last_asked = calls.iter().rfind(|call| call.is_lifecycle());
    let started = calls.iter().any(|call| call.kind == Kind::Start);
    let groups: [(&[&str], &[Rule], bool); 3] = [
        (
            &OF_READS,
            &[reads::poll_gap, reads::tight_loop],
            !calls.is_empty(),
        ),
        (
            &OF_WRITES,
            &[
                writes::unsettled,
                writes::back_to_back,
                writes::repeated_write,
            ],
            last_asked.is_some(),
        ),
        (
            &OF_MISMATCH,
            &[
                writes::write_after_mismatch,
                writes::no_pause,
                writes::write_while_collecting,
            ],
            started,
        ),
    ];
    let tested = groups
        .into_iter()
        .filter(|&(.., was_tested)| was_tested)
        .flat_map(|(names, rules, _)| names.iter().zip(rules))
        .filter_map(|(name, rule)| Some((pacing.clauses.get(*name)?, rule(&calls, &limits))));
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
