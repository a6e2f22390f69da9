//! All that one run of a step is held to, with its placeholders expanded.

use clivet_suites::assertion::{Assertion, StreamTest};
use clivet_suites::step::Reader;
use clivet_suites::{At, Contract, Step};
use serde_json::Value;

use super::breach::Unjudged;
use super::view::{View, Wanted};
use crate::observation::{Ending, Run};

/// A member that a named check adds to the observation, or why it has no value.
pub type Member = (&'static str, Result<Value, Unjudged>);

pub struct Expectation<'a> {
    pub contract: &'a Contract,
    /// For how it was run, and for its limits. Its assertions are taken from the fields below.
    pub step: &'a Step,
    /// With none, any exit will do.
    pub exits: Option<Exits>,
    pub cutoff: Cutoff,
    /// The program's own clock decides how far it gets.
    pub timed: bool,
    /// The mode's assertions for the way that the run ended.
    pub of_mode: Vec<At<Assertion>>,
    pub requires: Vec<At<Assertion>>,
    pub proof: Vec<At<Assertion>>,
    pub expect: Vec<At<Assertion>>,
    /// The members of the observation that anything in the case selects from.
    pub wanted: &'a Wanted,
    pub members: Vec<Member>,
    /// What the named steps before this one did.
    pub earlier: View,
}

/// The exit codes that a step allows.
#[derive(Clone, Debug)]
pub struct Exits {
    pub codes: Vec<u8>,
    pub in_words: String,
}

/// What it means that clivet ended the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cutoff {
    /// At the time limit it is a hang. A program that was dismissed is judged as far as it got.
    #[default]
    Hang,
    /// Taking long is no fault, so the time limit only dismisses the program.
    Harmless,
    /// As `Hang`, but the exit of a program that was dismissed is still due, and so unknown.
    ExitUnknown,
}

impl Exits {
    /// Whether a step with these exits may succeed, or else may fail.
    pub fn allow(exits: Option<&Self>, contract: &Contract, success: bool) -> bool {
        exits.is_none_or(|exits| {
            exits
                .codes
                .iter()
                .any(|&code| contract.is_success(code) == success)
        })
    }
}

impl Expectation<'_> {
    /// The exit code. Death by a signal that the step provoked counts as a shell reports it, but an abort is still a crash.
    pub fn code(&self, run: &Run) -> Option<u8> {
        let pipe_closed = matches!(self.step.reader, Reader::Closed | Reader::FirstLine);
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

    pub fn allows(&self, success: bool) -> bool {
        Exits::allow(self.exits.as_ref(), self.contract, success)
    }

    /// A run with no exit code is read as a success, if the step allows one.
    pub fn is_success(&self, run: &Run) -> bool {
        self.code(run)
            .map_or(self.allows(true), |code| self.contract.is_success(code))
    }

    /// The rules that say how the streams are framed.
    pub fn stream_tests(&self) -> Vec<&StreamTest> {
        let all = [&self.of_mode, &self.requires, &self.proof, &self.expect];
        all.into_iter()
            .flatten()
            .filter_map(|assertion| assertion.stream_test())
            .collect()
    }
}
