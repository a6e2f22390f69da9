//! The least gaps between calls, and the words for calls that come sooner.

use clivet_simulator::Span;

use super::calls::Call;

pub struct Limits {
    pub poll_gap: Span,
    pub settle: Span,
}

impl Limits {
    /// A caller on a fixed beat arrives a little early after one that was late, so a tenth is forgiven.
    pub fn is_under(first: &Call, second: &Call, least: Span) -> bool {
        second.at_ms - first.at_ms < least.get().as_secs_f64() * 900.0
    }
}

pub fn apart(first: &Call, second: &Call) -> String {
    format!("{:.2}s apart", (second.at_ms - first.at_ms) / 1000.0)
}

pub fn listed(calls: &[&Call]) -> String {
    let named: Vec<String> = calls.iter().map(ToString::to_string).collect();
    named.join(", ")
}
