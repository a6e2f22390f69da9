//! How and when the process ended.

use std::fmt;
use std::time::Duration;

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
                Breach::new("exit-code", format!("the program exited with {code}"))
                    .versus(wanted, run.ending)
            }),
        (_, Ending::Signal(_)) => Some(
            Breach::new("crash", format!("the program was ended by {}", run.ending))
                .versus(wanted, run.ending),
        ),
        (_, Ending::EndedByUs(Cause::Timeout)) => {
            let seen = format!("still running after {}", seconds(run.ended - run.started));
            Some(
                Breach::new("timeout", "the program did not end in time")
                    .versus(wanted, seen)
                    .of_timing(),
            )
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
            Breach::new("too-slow", "the program ended too late")
                .versus(format!("an exit within {limit} of {since}"), seconds(took))
                .of_timing()
        });
    how.into_iter().chain(when).collect()
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.2}s", duration.as_secs_f64())
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "signal {signal} ({name})"),
                None => write!(f, "signal {signal}"),
            },
            Self::EndedByUs(Cause::Timeout) => f.write_str("ended by clivet at the time limit"),
            Self::EndedByUs(Cause::Flood) => f.write_str("ended by clivet for flooding its output"),
            Self::EndedByUs(Cause::Interrupt) => {
                f.write_str("ended by clivet, which was interrupted")
            }
            Self::EndedByUs(Cause::Dismissed) => {
                f.write_str("ended by clivet, which had seen enough")
            }
        }
    }
}
