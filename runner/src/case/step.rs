//! One step of a case while it runs. This is also all that the driver of a named check works with.

use clivet_suites::checks::Check;
use clivet_suites::{List, Rule};
use serde_json::Value;

use super::context::{Placed, Role};
use super::prepare::prepare;
use super::sandbox::{RunOptions, Sandbox};
use super::scope::Scope;
use super::signs::Signs;
use super::stop::Stop;
use super::tally::{Entry, Tally};
use super::{capture, expectation};
use crate::evidence::Evidence;
use crate::evidence::fields::{self, Fields};
use crate::judge::framing::Framed;
use crate::judge::{
    Breach, Cutoff, Expectation, Judged, Judgement, Member, Outcome, View, judge_step, objection,
};
use crate::observation::{Cause, Ending, Observation};

/// Of each run, so many requests without an answer are named.
const MOST_UNANSWERED: usize = 5;

/// How a named check takes part in a step. It implements the method that its `Kind` calls for.
pub trait Driver {
    /// Runs the step, as often as it needs to, and records what it finds.
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        step.run_once()
    }

    /// Looks at a run that is about to be judged.
    fn inspect(&self, _: &Scope, _: &Observation, _: &Framed) -> Result<Option<Inspection>, Stop> {
        Ok(None)
    }
}

/// Finds the driver of a check.
pub type Drivers = fn(&Check) -> &dyn Driver;

/// What a check makes of a run that it only reads.
pub enum Inspection {
    /// A verdict, under its own clause if it has one.
    Judged(Option<String>, Judged),
    /// A member of the observation, for assertions to select from.
    Member(Member),
}

pub struct StepRun<'r, 'a> {
    pub placed: Placed<'a>,
    pub sandbox: &'r mut Sandbox<'a>,
    pub tally: &'r mut Tally,
    pub evidence: &'r mut Evidence,
    pub(super) view: &'r mut View,
    pub(super) drivers: Drivers,
}

impl<'a> StepRun<'_, 'a> {
    pub fn scope(&self) -> &Scope<'a> {
        &self.sandbox.scope
    }

    /// Gives a placeholder a value.
    pub fn define(&mut self, name: &str, value: Value) {
        self.sandbox.scope.values.insert(name.to_owned(), value);
    }

    /// What the paths select from the latest run. `purpose` leads the message if that is unreadable.
    pub fn select(&self, paths: &List<String>, purpose: &str) -> Result<Vec<Value>, Stop> {
        capture::select(self.scope(), self.view, paths, purpose)
    }

    /// Adds a member to what later steps select from this one. Call it after the last `assess`.
    pub fn publish(&mut self, member: &str, value: Value) {
        self.view
            .add(self.placed.step.name.as_deref(), member, value);
    }

    pub(super) fn run(&mut self) -> Result<(), Stop> {
        match self.placed.step.running_checks().next() {
            Some(check) => (self.drivers)(check).drive(self),
            None if self.placed.step.background => {
                prepare(self.sandbox, self.evidence, self.placed)?;
                self.sandbox.start_background(self.placed)
            }
            None => self.run_once(),
        }
    }

    /// Runs the program and judges it, as a step with no named check does.
    pub fn run_once(&mut self) -> Result<(), Stop> {
        let observation = self.observe(RunOptions::default())?;
        self.assess(observation, Cutoff::Hang)
    }

    /// Runs the program, and judges nothing.
    pub fn observe(&mut self, options: RunOptions) -> Result<Observation, Stop> {
        prepare(self.sandbox, self.evidence, self.placed)?;
        let observation = self.sandbox.run(self.placed, options)?;
        self.unless_obstructed(observation)
    }

    pub(super) fn judge_background(&mut self) -> Result<(), Stop> {
        let observation = self.sandbox.finish_background()?;
        let observation = self.unless_obstructed(observation)?;
        self.assess(observation, Cutoff::Hang)
    }

    fn unless_obstructed(&mut self, observation: Observation) -> Result<Observation, Stop> {
        let Some(why) = observation.obstacle.clone() else {
            return Ok(observation);
        };
        if self.placed.role != Role::Teardown {
            self.evidence.keep(observation, Fields::new());
        }
        Err(Stop::Inconclusive(why))
    }

    /// Holds a run to the step's mode, exit and assertions, takes its captures, and keeps it as evidence.
    pub fn assess(&mut self, observation: Observation, cutoff: Cutoff) -> Result<(), Stop> {
        if self.placed.role == Role::Teardown {
            return Ok(());
        }
        let (outcome, fields) = match self.judge(&observation, cutoff) {
            Ok((judgement, fields)) => (self.apply(judgement, &observation, cutoff), fields),
            Err(stop) => (Err(stop), Fields::new()),
        };
        if let Some(name) = &self.placed.step.name {
            self.view.remember_as(name);
        }
        if self.placed.role == Role::Judged {
            let signs = Signs::of(
                &observation,
                self.placed.step,
                &self.scope().context.plan.suite.contract,
            );
            self.tally.signs.add(signs);
        }
        for why in observation.unanswered().take(MOST_UNANSWERED) {
            self.evidence
                .note(format!("a request got no answer: {why}"));
        }
        if observation.run.pipes_held {
            self.evidence
                .note("a process that the program left running kept its output open");
        }
        // A set-up that worked is nobody's business, and may have printed keys.
        if self.placed.role == Role::Judged || outcome.is_err() {
            self.evidence.keep(observation, fields);
        }
        outcome
    }

    fn judge(
        &mut self,
        observation: &Observation,
        cutoff: Cutoff,
    ) -> Result<(Judgement, Fields), Stop> {
        let (scope, step) = (&self.sandbox.scope, self.placed.step);
        let expectation =
            expectation::of(scope, self.placed, &self.sandbox.wanted, &observation.run)?;
        let tests = expectation.stream_tests();
        let framed = Framed::new(&observation.run, &tests);
        let (mut members, mut outcomes) = (Vec::new(), Vec::new());
        for check in &step.checks {
            match (self.drivers)(check).inspect(scope, observation, &framed)? {
                Some(Inspection::Member(member)) => members.push(member),
                Some(Inspection::Judged(clause, judged)) => outcomes.push(Outcome {
                    clause,
                    offset: None,
                    judged,
                }),
                None => {}
            }
        }
        let mut fields = Fields::new();
        if scope.context.plan.options.saved
            && step.mode.is_some()
            && self.placed.role == Role::Judged
        {
            let seen = fields::of_output(self.field_paths()?, &framed, &tests).into_iter();
            fields.extend(seen.map(|(path, types)| (scope.with_markers_named(path), types)));
        }
        let earlier = std::mem::take(self.view);
        let mut judgement = judge_step(
            Expectation {
                cutoff,
                members,
                earlier,
                ..expectation
            },
            observation,
        );
        if let Ok(of_step) = &mut judgement.of_step {
            of_step.append(&mut outcomes);
        }
        Ok((judgement, fields))
    }

    fn field_paths(&self) -> Result<Option<Vec<String>>, Stop> {
        let (scope, step) = (self.scope(), self.placed.step);
        let of_mode = || {
            scope.context.plan.suite.contract.mode[step.mode.as_ref()?]
                .fields
                .as_ref()
        };
        let paths = step.fields.as_ref().or_else(of_mode);
        paths
            .map(|paths| paths.iter().map(|path| scope.path(path)).collect())
            .transpose()
    }

    /// Enters a judgement in the tally, and says whether the case goes on.
    fn apply(
        &mut self,
        judgement: Judgement,
        observation: &Observation,
        cutoff: Cutoff,
    ) -> Result<(), Stop> {
        let (step, run) = (self.placed.step, Some(self.evidence.runs()));
        *self.view = judgement.view;
        for secret in capture::secrets(self.scope(), self.view, step, &observation.run) {
            self.evidence.hide(&secret);
        }
        let contract = &self.scope().context.plan.suite.contract;
        // What follows from an answer that clivet lacked is no fault of the program.
        let has_failed = step.exit.is_none()
            && matches!(observation.run.ending, Ending::Exit(code) if !contract.is_success(code));
        let mut outcomes = judgement
            .of_mode
            .iter()
            .chain(judgement.of_step.iter().flatten());
        let went_wrong = has_failed || outcomes.any(|outcome| has_breach(&outcome.judged));
        let unanswered = observation
            .unanswered()
            .next()
            .filter(|_| went_wrong && cutoff == Cutoff::Hang);
        let stands = |outcome: &Outcome| {
            unanswered.is_none() || outcome.judged.iter().flatten().any(Breach::is_inexcusable)
        };
        if expectation::is_mode_judged(self.scope(), self.placed) {
            for Outcome {
                clause,
                offset,
                judged,
            } in judgement.of_mode.into_iter().filter(stands)
            {
                let source = offset
                    .filter(|_| has_breach(&judged))
                    .map(|offset| contract.source.locate(offset));
                self.tally.record(Entry {
                    clause: clause.unwrap_or_default(),
                    run,
                    source,
                    unconditional: true,
                    judged,
                });
            }
        }
        let is_out_of_time = observation.run.ending == Ending::EndedByUs(Cause::Timeout);
        self.tally
            .suspect_load(judgement.of_step.is_err() && is_out_of_time);
        let mut of_step = judgement.of_step?;
        of_step.retain(stands);
        of_step
            .into_iter()
            .try_for_each(|outcome| self.enter(outcome, run))?;
        if let Some(why) = unanswered {
            return Err(Stop::Inconclusive(format!(
                "a request got no answer: {why}"
            )));
        }
        if !judgement.may_go_on {
            return Err(Stop::Failed);
        }
        capture::capture(&mut self.sandbox.scope, self.view, step)
    }

    /// Records a verdict of a named check. Without a clause it has the step's. `run` is the index of its evidence.
    pub fn record(
        &mut self,
        clause: Option<&String>,
        run: Option<usize>,
        judged: Judged,
    ) -> Result<(), Stop> {
        self.enter(
            Outcome {
                clause: clause.cloned(),
                offset: None,
                judged,
            },
            run,
        )
    }

    /// The index of the latest run in the evidence.
    pub fn latest_run(&self) -> Option<usize> {
        self.evidence.runs().checked_sub(1)
    }

    /// A judged step's outcomes become findings. Those of a set-up or control step can only stop the case.
    fn enter(
        &mut self,
        Outcome {
            clause,
            offset,
            judged,
        }: Outcome,
        run: Option<usize>,
    ) -> Result<(), Stop> {
        let Placed {
            step, source, role, ..
        } = self.placed;
        let breaches = || judged.iter().flatten();
        if role == Role::Judged && !step.control {
            let of_step = step
                .clause
                .as_ref()
                .unwrap_or(&self.scope().context.case.clause);
            self.tally.record(Entry {
                clause: clause.unwrap_or_else(|| of_step.clone()),
                run,
                source: has_breach(&judged).then(|| source.locate(offset.unwrap_or(step.offset))),
                unconditional: breaches().any(|breach| breach.rule == Rule::Crash),
                judged,
            });
        } else if let Some(why) = objection(&judged) {
            self.tally
                .suspect_load(breaches().any(|breach| breach.timing));
            let kind = if role == Role::Setup {
                "set-up"
            } else {
                "control"
            };
            let why = format!(
                "the {kind} step at {} failed: {why}",
                source.locate(step.offset)
            );
            return Err(Stop::Inconclusive(why).for_check(&judged));
        }
        Ok(())
    }
}

fn has_breach(judged: &Judged) -> bool {
    judged.as_ref().is_ok_and(|breaches| !breaches.is_empty())
}
