//! Takes a case through its set-up, its steps in order, and its teardown.

use std::process::Output;

use clivet_simulator::Simulator;

use super::conclude::{Attempt, conclude};
use super::context::{Context, Placed, Role};
use super::launch;
use super::sandbox::Sandbox;
use super::step::{Drivers, StepRun};
use super::stop::Stop;
use super::tally::Tally;
use crate::evidence::Evidence;
use crate::judge::{Cutoff, View};
use crate::observation::Observation;
use crate::process::gate::Slot;
use crate::process::streams::Capture;

pub struct CaseRun<'a> {
    sandbox: Sandbox<'a>,
    view: View,
    tally: Tally,
    evidence: Evidence,
    drivers: Drivers,
}

impl<'a> CaseRun<'a> {
    pub fn new(context: Context<'a>, drivers: Drivers, core: Option<Slot>) -> Self {
        Self {
            evidence: Evidence::new(context.plan.secrets.clone()),
            sandbox: Sandbox::new(context, core),
            view: View::default(),
            tally: Tally::default(),
            drivers,
        }
    }

    fn context(&self) -> &Context<'a> {
        &self.sandbox.scope.context
    }

    pub fn run(mut self) -> Attempt {
        let outcome = self.open().and_then(|()| self.run_judged_steps());
        self.close();
        self.conclude(outcome)
    }

    /// Runs the case as far as one of its judged steps, and hands that step to `work`.
    pub fn run_to<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut StepRun<'_, 'a>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let steps = self.context().steps(Role::Judged);
        let outcome = self
            .open()
            .and_then(|()| {
                steps[..index]
                    .iter()
                    .try_for_each(|&earlier| self.step(earlier))
            })
            .and_then(|()| self.at(steps[index], work));
        self.close();
        outcome
    }

    /// Judges a process that someone else ran as the first step. Nothing is started, and so nothing is ended.
    pub fn judge_output(mut self, output: &Output, simulator: Option<&Simulator>) -> Attempt {
        let (placed, contract) = (
            self.context().steps(Role::Judged)[0],
            &self.context().plan.suite.contract,
        );
        if let Some(simulator) = simulator {
            simulator.settle();
            self.sandbox.epoch = simulator.epoch();
        }
        let outcome = self.sandbox.scope.define(&contract.with).and_then(|()| {
            self.at(placed, |step| {
                let Sandbox {
                    scope,
                    wanted,
                    epoch,
                    ..
                } = &*step.sandbox;
                let [mut stdout, mut stderr] =
                    launch::wants(scope, placed.step, wanted)?.map(Capture::new);
                stdout.feed(&output.stdout);
                stderr.feed(&output.stderr);
                let mut observation = Observation::of_status(output.status, *epoch);
                (observation.run.stdout, observation.run.stderr) =
                    (stdout.finish(false), stderr.finish(false));
                observation.journal = simulator.map(Simulator::journal).unwrap_or_default();
                step.assess(observation, Cutoff::Hang)
            })
        });
        let unfired = simulator.and_then(|simulator| simulator.unfired().into_iter().next());
        self.conclude(outcome.and(unfired.map_or(Ok(()), |why| Err(Stop::without_stimulus(&why)))))
    }

    pub fn conclude(self, outcome: Result<(), Stop>) -> Attempt {
        conclude(&self.sandbox, self.tally, self.evidence, outcome)
    }

    fn open(&mut self) -> Result<(), Stop> {
        self.sandbox.open()?;
        if let Some(scratch) = self
            .sandbox
            .scope
            .scratch
            .as_ref()
            .filter(|_| self.context().plan.options.keep_scratch)
        {
            self.evidence
                .note(format!("kept {}", scratch.root.display()));
        }
        self.context()
            .steps(Role::Setup)
            .into_iter()
            .try_for_each(|placed| self.step(placed))
    }

    fn close(&mut self) {
        if self.sandbox.is_open() {
            self.sandbox.end_background();
            for placed in self.context().steps(Role::Teardown) {
                self.step(placed).ok();
            }
        }
        // Only a command that runs where its caller would run it is expected to leave anything running.
        if let Some(ended) = self
            .sandbox
            .close()
            .filter(|_| self.context().plan.options.in_place)
        {
            self.evidence.note(ended);
        }
    }

    fn run_judged_steps(&mut self) -> Result<(), Stop> {
        let mut steps = self.context().steps(Role::Judged).into_iter();
        let outcome = steps.try_for_each(|placed| self.step(placed));
        let cut_short = steps.len() > 0;
        let outcome = outcome.and_then(|()| self.judge_background());
        let case = self.context().case;
        let is_judged = |placed: &Placed| placed.role == Role::Judged && !placed.step.control;
        for Placed { step, .. } in steps.chain(self.sandbox.in_background()).filter(is_judged) {
            for clause in step
                .named_clauses()
                .chain(step.clause.is_none().then_some(&case.clause))
            {
                self.tally.leave_unjudged(clause, "an earlier step failed");
            }
        }
        let (Ok(()) | Err(Stop::Failed | Stop::Unreadable(_)), Some(simulator)) =
            (&outcome, &self.sandbox.scope.simulator)
        else {
            return outcome;
        };
        match simulator.unfired().first() {
            // The fault may have been meant for a step that did not run.
            Some(_) if cut_short && simulator.first_contact().is_some() => outcome,
            Some(unfired) => {
                self.tally.void();
                Err(Stop::without_stimulus(unfired))
            }
            None => outcome,
        }
    }

    fn judge_background(&mut self) -> Result<(), Stop> {
        let latest_first: Vec<Placed> = self.sandbox.in_background().rev().collect();
        latest_first
            .into_iter()
            .try_for_each(|placed| self.at(placed, |step| step.judge_background()))
    }

    fn step(&mut self, placed: Placed<'a>) -> Result<(), Stop> {
        match self.context().left_out_for(placed.step) {
            Some(_) => Ok(()),
            None => self.at(placed, |step| step.run()),
        }
    }

    /// The step's `with` lasts for `work`, and what it captures for the case.
    fn at<T>(
        &mut self,
        placed: Placed<'a>,
        work: impl FnOnce(&mut StepRun<'_, 'a>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let Self {
            sandbox,
            view,
            tally,
            evidence,
            drivers,
        } = self;
        let outside = (!placed.step.with.is_empty()).then(|| sandbox.scope.values.clone());
        let outcome = (sandbox.scope.define(&placed.step.with)).and_then(|()| {
            work(&mut StepRun {
                placed,
                sandbox,
                tally,
                evidence,
                view,
                drivers: *drivers,
            })
        });
        if let Some(mut outside) = outside {
            let (values, captured) = (&mut sandbox.scope.values, placed.step.capture.keys());
            outside.extend(captured.filter_map(|name| values.remove_entry(name)));
            *values = outside;
        }
        outcome
    }
}
