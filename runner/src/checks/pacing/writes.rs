//! Starts and stops that come too soon, too often, or after the device has failed to follow.

use clivet_suites::Rule;
use clivet_suites::checks::pacing::Pacing;

use super::calls::{Call, Kind, apart, are_closer, listed};
use crate::judge::Breach;

/// Starting the next command of a script can take this long.
const NO_PAUSE_MS: f64 = 500.0;

fn successive(calls: &[Call]) -> impl Iterator<Item = (&Call, &Call)> {
    let lifecycle = || calls.iter().filter(|call| call.is_lifecycle());
    lifecycle().zip(lifecycle().skip(1))
}

fn unsettled_pairs<'c>(
    calls: &'c [Call],
    pacing: &Pacing,
) -> impl Iterator<Item = (&'c Call, &'c Call)> {
    successive(calls).filter(|(first, second)| are_closer(first, second, pacing.settle))
}

fn too_soon(rule: Rule, what: &str, (first, second): (&Call, &Call), pacing: &Pacing) -> Breach {
    Breach::new(rule, format!("{what}: {first}, then {second}")).versus(
        format!("at least {} apart", pacing.settle),
        apart(first, second),
    )
}

pub fn unsettled(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    let pair = unsettled_pairs(calls, pacing).next()?;
    Some(too_soon(
        Rule::Unsettled,
        "the device had no time to settle",
        pair,
        pacing,
    ))
}

pub fn back_to_back(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    let pause_ms = NO_PAUSE_MS.max(pacing.settle.get().as_secs_f64() * 1000.0 / 3.0);
    let pair = unsettled_pairs(calls, pacing).find(|(first, second)| {
        first.kind != second.kind && second.at_ms - first.answered_ms < pause_ms
    })?;
    Some(too_soon(
        Rule::BackToBack,
        "a start and a stop came back to back",
        pair,
        pacing,
    ))
}

/// Doing again what has visibly been done, as a clean-up stop does, pushes nothing.
pub fn repeated_write(calls: &[Call], _: &Pacing) -> Option<Breach> {
    let mut repeats = successive(calls)
        .filter(|(first, second)| first.identity() == second.identity() && !second.agreed);
    let (first, second) = repeats.next()?;
    let message = format!(
        "a write was repeated before the device had shown its result: {}",
        listed(&[first, second])
    );
    Some(Breach::new(Rule::RepeatedWrite, message).versus(
        "one write, and then a wait",
        format!("{} writes", repeats.count() + 2),
    ))
}

/// A status check, made once the device should have settled, that did not show what was asked for.
struct Mismatch<'c> {
    asked: &'c Call,
    check: &'c Call,
    /// Up to the check that shows agreement, or the next start or stop.
    afterwards: &'c [Call],
}

impl Mismatch<'_> {
    fn in_words(&self) -> String {
        format!("{} did not show the result of {}", self.check, self.asked)
    }

    fn writes(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.afterwards
            .iter()
            .enumerate()
            .filter(|(_, call)| call.is_write())
    }
}

fn mismatches<'c>(calls: &'c [Call], pacing: &Pacing) -> impl Iterator<Item = Mismatch<'c>> {
    let lifecycle = calls
        .iter()
        .enumerate()
        .filter(|(_, call)| call.is_lifecycle());
    lifecycle.filter_map(|(index, asked)| {
        let rest = &calls[index + 1..];
        let is_end =
            |call: &Call| call.is_lifecycle() || (call.kind == Kind::ShowsMedia && call.agreed);
        let open = rest.split_inclusive(is_end).next()?;
        let at = open.iter().position(|call| {
            call.kind == Kind::ShowsMedia && !call.agreed && !are_closer(asked, call, pacing.settle)
        })?;
        Some(Mismatch {
            asked,
            check: &open[at],
            afterwards: &open[at + 1..],
        })
    })
}

pub fn write_after_mismatch(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    mismatches(calls, pacing).find_map(|mismatch| {
        let (_, write) = mismatch.writes().next()?;
        let message = format!("{}, yet {write} followed", mismatch.in_words());
        Some(Breach::new(Rule::WriteAfterMismatch, message).versus("no more writes", write))
    })
}

/// Other calls may belong to the very command that saw the mismatch.
pub fn no_pause(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    mismatches(calls, pacing).find_map(|mismatch| {
        let check = mismatch.check;
        let next = mismatch
            .afterwards
            .iter()
            .find(|call| call.is_write() || call.identity() == check.identity())?;
        are_closer(check, next, pacing.poll_gap).then(|| {
            Breach::new(
                Rule::NoPause,
                format!("{}, and {next} followed with no pause", mismatch.in_words()),
            )
            .versus(
                format!("a wait of at least {}", pacing.poll_gap),
                apart(check, next),
            )
        })
    })
}

/// Collecting has begun with a further status check, or with a write that is no start or stop.
pub fn write_while_collecting(calls: &[Call], pacing: &Pacing) -> Option<Breach> {
    mismatches(calls, pacing).find_map(|mismatch| {
        let is_collecting = |&(at, write): &(usize, &Call)| {
            !write.is_lifecycle() || mismatch.afterwards[..at].iter().any(Call::is_status)
        };
        let (_, write) = mismatch.writes().find(is_collecting)?;
        let message = format!(
            "{}, and what followed was not reads alone: {write}",
            mismatch.in_words()
        );
        Some(Breach::new(Rule::WriteWhileCollecting, message).versus("reads alone", write))
    })
}
