//! How and when the process ended.

use std::time::Duration;

use clivet_suites::Rule;
use clivet_suites::Step;
use clivet_suites::step::Reader;

use super::Breach;
use crate::observation::{Cause, Ending, Observation, Run};

/// The exit codes that a step allows.
#[derive(Clone, Debug)]
pub struct Exits {
    pub codes: Vec<u8>,
    pub in_words: String,
}

/// The exit code. Death by a signal that the step provoked counts as a shell reports it, but an abort is still a crash.
pub fn code(step: &Step, run: &Run) -> Option<u8> {
    let pipe_closed = matches!(step.reader, Reader::Closed | Reader::FirstLine);
    match run.ending {
        Ending::Exit(code) => Some(code),
        Ending::Signal(signal)
            if (run.signalled.is_some()
                && [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].contains(&signal))
                || (pipe_closed && signal == libc::SIGPIPE) =>
        {
            u8::try_from(128 + signal).ok()
        }
        Ending::Signal(_) | Ending::EndedByUs(_) => None,
    }
}

pub fn check(step: &Step, allowed: Option<&Exits>, observation: &Observation) -> Vec<Breach> {
    let run = &observation.run;
    let wanted = allowed.map_or("an exit".to_owned(), |exits| {
        format!("exit {}", exits.in_words)
    });
    let how = match (code(step, run), run.ending) {
        (Some(code), _) => allowed
            .filter(|exits| !exits.codes.contains(&code))
            .map(|_| {
                Breach::new(Rule::ExitCode, format!("the program exited with {code}"))
                    .versus(wanted, run.ending)
            }),
        (_, Ending::Signal(_)) => Some(
            Breach::new(
                Rule::Crash,
                format!("the program was ended by {}", run.ending),
            )
            .versus(wanted, run.ending),
        ),
        (_, Ending::EndedByUs(Cause::Timeout)) => {
            let seen = format!("still running after {}", seconds(run.ended - run.started));
            Some(Breach::new(Rule::Timeout, "the program did not end in time").versus(wanted, seen))
        }
        _ => None,
    };
    let contact = observation.first_contact();
    let took = run
        .ended
        .saturating_duration_since(run.signalled.or(contact).unwrap_or(run.started));
    let when = step
        .within
        .filter(|limit| took > limit.get() && code(step, run).is_some())
        .map(|limit| {
            let since = run
                .signalled
                .map(|_| "the signal")
                .or(contact.map(|_| "first contact"))
                .unwrap_or("its start");
            Breach::new(Rule::TooSlow, "the program ended too late")
                .versus(format!("an exit within {limit} of {since}"), seconds(took))
        });
    how.into_iter().chain(when).collect()
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.2}s", duration.as_secs_f64())
}
