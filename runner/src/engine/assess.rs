//! Applies the judges to one step, and decides what each outcome means for its case.

use clivet_suites::assertion::{Assertion, StreamTest, Test};
use clivet_suites::step::Live;
use clivet_suites::{At, Rule, Step};

use super::evidence::Ran;
use super::fields::{self, Fields};
use super::session::{Placed, Role, Session};
use super::tally::{Charge, Stop};
use crate::judge::ending::{self, Exits};
use crate::judge::framing::Framed;
use crate::judge::{Breach, Judged, Unjudged, live};
use crate::observation::{Cause, Ending, Observation};

/// The outcome of one check of a step, with its own clause and its offset in the step's file.
pub struct Checked<'c> {
    pub clause: Option<&'c String>,
    pub offset: usize,
    pub judged: Judged,
}

impl<'a> Session<'a> {
    pub(super) fn mode_assertions(
        &self,
        step: &Step,
        success: bool,
    ) -> impl Iterator<Item = &'a At<Assertion>> + use<'a> {
        let mode = step
            .mode
            .as_ref()
            .map(|name| &self.plan.suite.contract.mode[name]);
        mode.into_iter().flat_map(move |mode| {
            mode.always.iter().chain(if success {
                &mode.success
            } else {
                &mode.failure
            })
        })
    }

    pub fn assess(&mut self, placed: Placed, observation: Observation) -> Result<(), Stop> {
        if placed.role == Role::Teardown {
            return Ok(());
        }
        let mut fields = Default::default();
        let outcome = self.judge(placed, &observation, &mut fields);
        if let Some(name) = &placed.step.name {
            self.view.remember_as(name);
        }
        if observation.run.pipes_held {
            self.tally
                .notes
                .push("a process that the program left running kept its output open".into());
        }
        // A set-up that worked is nobody's business, and may have printed keys.
        if placed.role == Role::Judged || outcome.is_err() {
            self.runs.push(Ran::new(observation, fields));
        }
        outcome
    }

    fn judge(
        &mut self,
        placed: Placed,
        observation: &Observation,
        fields: &mut Fields,
    ) -> Result<(), Stop> {
        let (step, run, contract) = (
            &placed.step.value,
            &observation.run,
            &self.plan.suite.contract,
        );
        let must_succeed = placed.role == Role::Setup && !step.background;
        let allowed = self.allowed_exits(step)?.or_else(|| {
            must_succeed.then(|| Exits {
                codes: vec![0],
                in_words: "0".into(),
            })
        });
        let code = ending::code(step, run);
        let may_succeed = allowed
            .as_ref()
            .is_none_or(|exits| exits.codes.iter().any(|&code| contract.is_success(code)));
        let may_fail = allowed
            .as_ref()
            .is_none_or(|exits| exits.codes.iter().any(|&code| !contract.is_success(code)));
        let success = code.map_or(may_succeed, |code| contract.is_success(code));
        let finished = code.is_some() || run.ending == Ending::EndedByUs(Cause::Dismissed);

        let of_mode: Vec<_> = self.mode_assertions(step, success).collect();
        let tests: Vec<&StreamTest> = of_mode
            .iter()
            .copied()
            .chain(step.assertions())
            .filter_map(|assertion| assertion.stream_test())
            .collect();
        let framed = Framed::new(run, &tests);
        let below = step
            .files_below
            .as_ref()
            .map(|folder| self.scope.text(folder));
        let below = below.transpose()?.unwrap_or_default();
        let files = || match &self.scope.scratch {
            Some(scratch) => scratch.files(&below),
            None => Ok(Default::default()),
        };
        let catalog = step.catalog.as_ref();
        let catalog = catalog.map(|wanted| self.read_catalog(wanted, &framed));
        let catalog = catalog.transpose()?.unwrap_or(Ok(Default::default()));
        self.view
            .show(observation, &framed, &self.wanted, &files, &catalog);
        self.hide_secret_captures(step, run);
        let check =
            |session: &Self, assertion: &Assertion| match session.check(assertion, &framed)? {
                judged if finished => Ok(judged),
                // Of an unfinished run, only what is already wrong with its bytes is certain.
                Ok(breaches)
                    if code.is_none()
                        && assertion.stream_test().is_some()
                        && breaches.iter().any(is_certain) =>
                {
                    Ok(Ok(breaches.into_iter().filter(is_certain).collect()))
                }
                Err(why) if run.ending == Ending::EndedByUs(Cause::Flood) => Ok(Err(why)),
                _ => Ok::<Judged, Stop>(Err(Unjudged(format!(
                    "the program did not finish: {}",
                    run.ending
                )))),
            };
        let index = Some(self.runs.len());
        for assertion in of_mode
            .iter()
            .filter(|_| placed.role == Role::Judged && !self.case.clause.is_empty())
        {
            let (judged, source) = (check(self, assertion)?, || {
                contract.source.locate(assertion.offset)
            });
            let clause = assertion.clause.as_deref().unwrap_or_default();
            self.tally.record(
                &Charge {
                    clause,
                    run: index,
                    source: &source,
                    unconditional: true,
                },
                judged,
            );
        }
        if self.plan.options.saved && step.mode.is_some() && placed.role == Role::Judged {
            let seen = fields::of_output(self.field_paths(step)?, &framed, &tests).into_iter();
            *fields = seen
                .map(|(path, types)| (self.scope.with_markers_named(path), types))
                .collect();
        }
        self.require_stimulus(placed, observation, &framed)?;

        let expected_outcome = if success { may_succeed } else { may_fail };
        if !expected_outcome {
            self.view
                .withhold_output("the program did not exit as the step expects");
        }
        let how_it_ended = match run.ending {
            Ending::EndedByUs(Cause::Flood) => Err(Unjudged(
                "the program's output passed the size limit".into(),
            )),
            _ => Ok(ending::check(step, allowed.as_ref(), observation)),
        };
        let mut outcomes = vec![Checked {
            clause: None,
            offset: placed.step.offset,
            judged: how_it_ended,
        }];
        for assertion in &step.expect {
            let judged = match assertion.test {
                Test::Stream(_) if !expected_outcome => Err(Unjudged(
                    "the program did not exit as the step expects".into(),
                )),
                _ => check(self, assertion)?,
            };
            outcomes.push(Checked {
                clause: assertion.clause.as_ref(),
                offset: assertion.offset,
                judged,
            });
        }
        if let Some(written) = &step.live {
            let texts = written
                .texts
                .iter()
                .map(|text| self.scope.text(text))
                .collect::<Result<_, _>>()?;
            let judged = live::check(
                &Live {
                    texts,
                    ..written.clone()
                },
                observation,
            );
            outcomes.push(Checked {
                clause: written.clause.as_ref(),
                offset: placed.step.offset,
                judged,
            });
        }
        self.record(placed, index, outcomes)?;
        if !finished || (!success && !may_fail) {
            return Err(Stop::Failed);
        }
        self.capture(step)
    }

    fn check(&self, assertion: &Assertion, framed: &Framed) -> Result<Judged, Stop> {
        let mut judged = match &assertion.test {
            Test::Stream(test) => framed.check(test),
            Test::Select(test) => self.view.check(&self.scope.test(test)?),
        };
        for breach in judged.iter_mut().flatten() {
            breach.advisory = assertion.advisory;
            if let Some(meaning) = &assertion.message {
                breach.message = format!("{meaning} ({})", breach.message);
            }
        }
        Ok(judged)
    }

    fn require_stimulus(
        &mut self,
        placed: Placed,
        observation: &Observation,
        framed: &Framed,
    ) -> Result<(), Stop> {
        if placed.step.signal.is_some() && observation.run.signalled.is_none() {
            return Err(Stop::Skip("the program ended before the signal".into()));
        }
        let skip: fn(String) -> Stop = Stop::Skip;
        let inconclusive: fn(String) -> Stop = |why| Stop::without_stimulus(&why);
        for (assertions, stop) in [
            (&placed.step.requires, skip),
            (&placed.step.proof, inconclusive),
        ] {
            for assertion in assertions {
                let judged = self.check(assertion, framed)?;
                if let Some(why) = objection(&judged) {
                    self.tally.stopped_by_timing |=
                        observation.run.ending == Ending::EndedByUs(Cause::Timeout);
                    return Err(stop(assertion.message.clone().unwrap_or(why)).for_check(&judged));
                }
            }
        }
        Ok(())
    }

    /// A judged step's outcomes become findings. Those of a set-up or control step can only stop the case.
    pub fn record(
        &mut self,
        placed: Placed,
        run: Option<usize>,
        outcomes: Vec<Checked>,
    ) -> Result<(), Stop> {
        for Checked {
            clause,
            offset,
            judged,
        } in outcomes
        {
            if placed.role == Role::Judged && !placed.step.control {
                let clause = clause
                    .or(placed.step.clause.as_ref())
                    .unwrap_or(&self.case.clause);
                let unconditional = judged
                    .iter()
                    .flatten()
                    .any(|breach| breach.rule == Rule::Crash);
                self.tally.record(
                    &Charge {
                        clause,
                        run,
                        source: &|| placed.source.locate(offset),
                        unconditional,
                    },
                    judged,
                );
            } else if let Some(why) = objection(&judged) {
                self.tally.stopped_by_timing |= judged.iter().flatten().any(|breach| breach.timing);
                let kind = if placed.role == Role::Setup {
                    "set-up"
                } else {
                    "control"
                };
                let place = placed.source.locate(placed.step.offset);
                let why = format!("the {kind} step at {place} failed: {why}");
                return Err(Stop::Inconclusive(why).for_check(&judged));
            }
        }
        Ok(())
    }

    fn field_paths(&self, step: &Step) -> Result<Option<Vec<String>>, Stop> {
        let of_mode = || {
            self.plan.suite.contract.mode[step.mode.as_ref()?]
                .fields
                .as_ref()
        };
        let paths = step.fields.as_ref().or_else(of_mode);
        paths
            .map(|paths| paths.iter().map(|path| self.scope.path(path)).collect())
            .transpose()
    }
}

/// Whatever would have followed, these bytes are wrong.
fn is_certain(breach: &Breach) -> bool {
    ![
        Rule::NoOutput,
        Rule::NoObject,
        Rule::Truncated,
        Rule::FinalNewline,
        Rule::Layout,
    ]
    .contains(&breach.rule)
}

fn objection(judged: &Judged) -> Option<String> {
    match judged {
        Ok(breaches) => breaches.first().map(|breach| breach.message.clone()),
        Err(Unjudged(why)) => Some(why.clone()),
    }
}
