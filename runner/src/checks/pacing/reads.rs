//! Polling: the same question, asked again too soon.

use std::collections::{BTreeSet, HashMap, HashSet};

use clivet_suites::Rule;
use clivet_suites::checks::pacing::Pacing;

use super::calls::{Call, apart, are_closer, listed};
use crate::judge::Breach;

/// So many like calls in quick succession are a loop. A handshake may well be repeated a few times.
const STATUS_LOOP: usize = 3;
const OTHER_LOOP: usize = 6;

/// Two commands that happen to share a call are not polling, so a check is known by all that its
/// WebSocket asks. The first check after a start or stop asks about something new.
pub fn poll_gap(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    let mut asked_on: HashMap<Option<u64>, BTreeSet<&str>> = HashMap::new();
    for call in calls.iter().filter(|call| call.conn.is_some()) {
        asked_on.entry(call.conn).or_default().insert(&call.method);
    }
    let mut last = HashMap::new();
    let mut too_close = Vec::new();
    for call in calls {
        if call.is_lifecycle() {
            last.clear();
        } else if call.is_status() {
            let before = last.insert((call.identity(), asked_on.get(&call.conn)), call);
            let before = before.filter(|before| are_closer(before, call, pacing.poll_gap));
            too_close.extend(before.map(|before| (before, call)));
        }
    }
    let &(first, second) = too_close.first()?;
    let message = format!("status checks are too close together: {first}, then {second}");
    let seen = match too_close.len() {
        1 => apart(first, second),
        times => format!("{}; {times} checks came too soon", apart(first, second)),
    };
    Some(
        Breach::new(Rule::PollGap, message)
            .versus(format!("at least {} apart", pacing.poll_gap), seen),
    )
}

/// A read that comes with each of many different requests is their handshake, and no loop.
pub fn tight_loop(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    let tight_ms = pacing.poll_gap.get().as_secs_f64() * 1000.0 / 3.0;
    let (mut seen, mut last_novelty) = (HashSet::new(), f64::MIN);
    let mut streaks: HashMap<(&str, &str), Vec<&Call>> = HashMap::new();
    for call in calls {
        if seen.insert(call.identity()) {
            last_novelty = call.at_ms;
        }
        if call.is_write() {
            continue;
        }
        let streak = streaks.entry(call.identity()).or_default();
        let goes_on =
            |last: &&Call| call.at_ms - last.at_ms < tight_ms && last.at_ms >= last_novelty;
        if !streak.last().is_some_and(goes_on) {
            streak.clear();
        }
        streak.push(call);
        let loop_length = if call.is_status() {
            STATUS_LOOP
        } else {
            OTHER_LOOP
        };
        if streak.len() == loop_length {
            let total = calls
                .iter()
                .filter(|other| other.identity() == call.identity())
                .count();
            let message = format!("a tight polling loop: {}", listed(streak));
            let seen = format!(
                "{} calls in {:.2}s, and {total} in all",
                streak.len(),
                (call.at_ms - streak[0].at_ms) / 1000.0
            );
            return Some(Breach::new(Rule::TightLoop, message).versus(
                format!("a pause of {} between polls", pacing.poll_gap),
                seen,
            ));
        }
    }
    None
}
