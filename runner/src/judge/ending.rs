//! How and when the process ended.

use std::time::Duration;

use clivet_suites::Rule;

use super::breach::{Breach, Judged, Unjudged};
use super::expectation::{Cutoff, Expectation};
use crate::observation::{Cause, Ending, Observation, Run};

pub fn check(expectation: &Expectation, observation: &Observation) -> Judged {
    let run = &observation.run;
    let breaches = how(expectation, run)?
        .into_iter()
        .chain(too_late(expectation, observation));
    Ok(breaches.map(|breach| breach.at(run.ended)).collect())
}

fn how(expectation: &Expectation, run: &Run) -> Result<Option<Breach>, Unjudged> {
    let allowed = expectation.exits.as_ref();
    let wanted = in_words(expectation);
    Ok(
        match (expectation.code(run), run.ending, expectation.cutoff) {
            (Some(code), ..) => allowed
                .filter(|exits| !exits.codes.contains(&code))
                .map(|_| {
                    Breach::new(Rule::ExitCode, format!("the program exited with {code}"))
                        .versus(wanted, run.ending)
                        .showing(run.ending)
                }),
            (_, Ending::Signal(_), _) => Some(
                Breach::new(
                    Rule::Crash,
                    format!("the program was ended by {}", run.ending),
                )
                .versus(wanted, run.ending)
                .showing(run.ending),
            ),
            (_, Ending::EndedByUs(Cause::Timeout), Cutoff::Hang | Cutoff::ExitUnknown) => {
                let seen = format!("still running after {}", seconds(run.ended - run.started));
                Some(
                    Breach::new(Rule::Timeout, "the program did not end in time")
                        .versus(wanted, seen),
                )
            }
            (_, Ending::EndedByUs(Cause::Flood), _) => {
                return Err(Unjudged(
                    "the program's output passed the size limit".into(),
                ));
            }
            (_, Ending::EndedByUs(Cause::Dismissed), Cutoff::ExitUnknown) if allowed.is_some() => {
                let why = "the program was still running when the observation ended, so its exit is unknown; a longer `observe` may show it";
                return Err(Unjudged(why.into()));
            }
            _ => None,
        },
    )
}

/// The exits that are allowed, as they read after "expected".
fn in_words(expectation: &Expectation) -> String {
    let Some(exits) = &expectation.exits else {
        return "an exit".into();
    };
    let mut failures = (0..=u8::MAX).filter(|&code| !expectation.contract.is_success(code));
    match failures.all(|code| exits.codes.contains(&code)) {
        true if expectation.allows(true) => "an exit".into(),
        true => "an exit code that means failure".into(),
        false => format!("exit {}", exits.in_words),
    }
}

fn too_late(expectation: &Expectation, observation: &Observation) -> Option<Breach> {
    let (run, limit) = (&observation.run, expectation.step.within?);
    expectation.code(run)?;
    let (start, since) = match (run.signalled, observation.first_contact()) {
        (Some(signalled), _) => (signalled, "the signal"),
        (None, Some(contact)) => (contact, "first contact"),
        (None, None) => (run.started, "its start"),
    };
    let took = run.ended.saturating_duration_since(start);
    (took > limit.get()).then(|| {
        Breach::new(Rule::TooSlow, "the program ended too late")
            .versus(format!("an exit within {limit} of {since}"), seconds(took))
    })
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.2}s", duration.as_secs_f64())
}
