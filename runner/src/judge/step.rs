//! Judges one run of a step: how it ended, and each of its assertions.

use clivet_suites::assertion::{Assertion, Test};
use clivet_suites::{At, Rule};

use super::breach::{Breach, Judged, Unjudged, objection};
use super::ending;
use super::expectation::{Cutoff, Expectation};
use super::framing::Framed;
use super::view::View;
use crate::observation::{Cause, Ending, Observation, Run};

const UNEXPECTED_EXIT: &str = "the program did not exit as the step expects";

pub struct Judgement {
    /// Of the mode's assertions, which hold whether or not the stimulus happened.
    pub of_mode: Vec<Outcome>,
    /// Of the step's ending, and then of its `expect`.
    pub of_step: Result<Vec<Outcome>, NoStimulus>,
    /// The run did what the later steps of its case rely on.
    pub may_go_on: bool,
    /// What captures and later steps select from.
    pub view: View,
}

/// What became of one check.
#[derive(Debug)]
pub struct Outcome {
    /// When the check names one of its own.
    pub clause: Option<String>,
    /// Where its file gives the assertion.
    pub offset: Option<usize>,
    pub judged: Judged,
}

/// Why the step's own checks would show nothing.
#[derive(Debug, PartialEq, Eq)]
pub enum NoStimulus {
    /// It cannot apply to this program.
    Inapplicable(String),
    /// A `proof` failed.
    Disproved(String),
    /// A `proof` could not be checked.
    Unproven(String),
}

pub fn judge_step(mut expectation: Expectation, observation: &Observation) -> Judgement {
    let (mut view, members) = (
        std::mem::take(&mut expectation.earlier),
        std::mem::take(&mut expectation.members),
    );
    let run = &observation.run;
    let framed = Framed::new(run, &expectation.stream_tests());
    view.show(observation, &framed, expectation.wanted, members);
    let judge = Assertions {
        expectation: &expectation,
        run,
        framed: &framed,
        finished: is_finished(&expectation, run),
    };
    let of_mode = expectation.of_mode.iter();
    let of_mode = of_mode
        .map(|assertion| outcome(assertion, judge.check(assertion, &view)))
        .collect();
    let success = expectation.is_success(run);
    let of_step = judge.require_stimulus(&expectation, &view).map(|()| {
        let as_expected = expectation.allows(success);
        if !as_expected {
            view.withhold_output(UNEXPECTED_EXIT);
        }
        let asserted = expectation
            .expect
            .iter()
            .map(|assertion| match assertion.test {
                Test::Stream(_) if !as_expected => {
                    outcome(assertion, Err(Unjudged(UNEXPECTED_EXIT.into())))
                }
                _ => outcome(assertion, judge.check(assertion, &view)),
            });
        let ended = Outcome {
            clause: None,
            offset: None,
            judged: ending::check(&expectation, observation),
        };
        let mut outcomes: Vec<Outcome> = [ended].into_iter().chain(asserted).collect();
        for breach in outcomes
            .iter_mut()
            .flat_map(|outcome| &mut outcome.judged)
            .flatten()
        {
            breach.timing |= expectation.timed && breach.shortfall;
        }
        outcomes
    });
    Judgement {
        of_mode,
        of_step,
        may_go_on: judge.finished && (success || expectation.allows(false)),
        view,
    }
}

/// It exited, or clivet had seen all that there was to see.
fn is_finished(expectation: &Expectation, run: &Run) -> bool {
    match run.ending {
        Ending::EndedByUs(Cause::Dismissed) => {
            expectation.cutoff != Cutoff::ExitUnknown || expectation.exits.is_none()
        }
        Ending::EndedByUs(Cause::Timeout) => expectation.cutoff == Cutoff::Harmless,
        _ => expectation.code(run).is_some(),
    }
}

fn outcome(assertion: &At<Assertion>, judged: Judged) -> Outcome {
    Outcome {
        clause: assertion.clause.clone(),
        offset: Some(assertion.offset),
        judged,
    }
}

/// Checks assertions on one run.
struct Assertions<'a> {
    expectation: &'a Expectation<'a>,
    run: &'a Run,
    framed: &'a Framed<'a>,
    finished: bool,
}

impl Assertions<'_> {
    /// Of an unfinished run, only what is wrong already is certain.
    fn check(&self, assertion: &At<Assertion>, view: &View) -> Judged {
        let ending = self.run.ending;
        match self.check_so_far(assertion, view) {
            judged if self.finished => judged,
            Ok(breaches) if breaches.iter().any(is_certain) => {
                Ok(breaches.into_iter().filter(is_certain).collect())
            }
            Err(why) if ending == Ending::EndedByUs(Cause::Flood) => Err(why),
            _ => Err(Unjudged(format!("the program did not finish: {ending}"))),
        }
    }

    fn check_so_far(&self, assertion: &At<Assertion>, view: &View) -> Judged {
        let mut judged = match &assertion.test {
            Test::Stream(test) => self.framed.check(test),
            Test::Select(test) => view.check(test),
        };
        for breach in judged.iter_mut().flatten() {
            breach.advisory = assertion.advisory;
            if breach.symptom.is_none() {
                breach.symptom = self.symptom(assertion);
            }
            if let Some(meaning) = &assertion.message {
                breach.message = format!("{meaning} ({})", breach.message);
            }
        }
        judged
    }

    /// The assertion's path as it was written, since a placeholder's value may differ from run to run.
    fn symptom(&self, assertion: &At<Assertion>) -> Option<String> {
        let Expectation { step, contract, .. } = self.expectation;
        let of_mode = step
            .mode
            .iter()
            .filter_map(|mode| contract.mode.get(mode))
            .flat_map(|mode| mode.assertions());
        let written = step
            .assertions()
            .chain(of_mode)
            .find(|own| own.offset == assertion.offset)?;
        let Test::Select(test) = &written.test else {
            return None;
        };
        Some(match test.selection.select.join(" ").as_str() {
            "$.exit" | "$.signal" => self.run.ending.to_string(),
            path => path.to_owned(),
        })
    }

    fn require_stimulus(&self, expectation: &Expectation, view: &View) -> Result<(), NoStimulus> {
        if expectation.step.signal.is_some() && self.run.signalled.is_none() {
            return Err(NoStimulus::Inapplicable(
                "the program ended before the signal".into(),
            ));
        }
        let first_failure = |assertions: &[At<Assertion>]| {
            assertions.iter().find_map(|assertion| {
                let judged = self.check_so_far(assertion, view);
                let why = objection(&judged)?;
                Some((
                    assertion.message.as_deref().unwrap_or(why).to_owned(),
                    judged.is_ok(),
                ))
            })
        };
        if let Some((why, _)) = first_failure(&expectation.requires) {
            return Err(NoStimulus::Inapplicable(why));
        }
        match first_failure(&expectation.proof) {
            Some((why, true)) => Err(NoStimulus::Disproved(why)),
            Some((why, false)) => Err(NoStimulus::Unproven(why)),
            None => Ok(()),
        }
    }
}

/// Whatever would have followed, this is wrong: bad bytes, or something that must never appear.
fn is_certain(breach: &Breach) -> bool {
    match breach.rule {
        Rule::NoOutput | Rule::NoObject | Rule::Truncated | Rule::FinalNewline | Rule::Layout => {
            false
        }
        _ => breach.excerpt.is_some() || breach.is_inexcusable(),
    }
}

#[cfg(test)]
mod tests;
