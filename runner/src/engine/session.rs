//! One attempt at one case: its set-up, its steps in order, and its teardown.

use std::path::Path;
use std::time::Instant;

use clivet_reports::{CaseReport, Finding, StepEvidence};
use clivet_suites::{At, Case, Source, Step};

use super::evidence::Ran;
use super::proofs::Proofs;
use super::running::Background;
use super::scope::Scope;
use super::tally::{Stop, Tally};
use super::view::{View, Wanted};
use crate::evidence::redact::Secrets;
use crate::judge::Unjudged;
use crate::plan::Plan;
use crate::process::gate::Slot;
use crate::process::scratch::Scratch;
use crate::process::tree::Tree;

pub struct Attempt {
    pub report: CaseReport,
    /// A busy machine could explain something that it found.
    pub needs_confirming: bool,
    /// When it failed for another reason too: the findings that no load explains.
    pub failed_regardless: Option<Vec<Finding>>,
    /// What the device saw of the last step.
    pub journal: Vec<clivet_simulator::Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Not judged, but its failure makes the case inconclusive.
    Setup,
    Judged,
    /// Always runs, and nothing that it does counts.
    Teardown,
}

/// A step, with the file that it is written in.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub step: &'a At<Step>,
    pub source: &'a Source,
    /// Where the paths of its `program` start.
    pub folder: Option<&'a Path>,
    pub role: Role,
}

pub struct Session<'a> {
    pub plan: &'a Plan,
    pub case: &'a Case,
    pub rank: usize,
    pub epoch: Instant,
    pub background: Vec<Background<'a>>,
    // Fields drop in order: processes end before their folder goes.
    pub tree: Option<Tree>,
    pub scope: Scope<'a>,
    pub wanted: Wanted,
    pub view: View,
    pub tally: Tally,
    pub runs: Vec<Ran>,
    /// Evidence from other sessions, such as a failed proof.
    pub borrowed_evidence: Vec<StepEvidence>,
    pub secrets: Secrets,
    pub slot: Option<Slot>,
}

impl<'a> Session<'a> {
    pub fn new(plan: &'a Plan, case: &'a Case, rank: usize, slot: Option<Slot>) -> Self {
        let mut session = Self {
            plan,
            case,
            rank,
            epoch: Instant::now(),
            background: Vec::new(),
            tree: None,
            scope: Scope::new(plan),
            wanted: Wanted::default(),
            view: View::default(),
            tally: Tally::default(),
            runs: Vec::new(),
            borrowed_evidence: Vec::new(),
            secrets: plan.secrets.clone(),
            slot,
        };
        let steps = [Role::Setup, Role::Judged, Role::Teardown]
            .into_iter()
            .flat_map(|role| session.steps(role));
        session.wanted = Wanted::by(steps.map(|placed| &placed.step.value), &plan.suite.contract);
        session
    }

    /// Set-up runs from the contract's inward, and teardown the other way.
    pub fn steps(&self, role: Role) -> Vec<Placed<'a>> {
        let (contract, target, case) = (&self.plan.suite.contract, &self.plan.target, self.case);
        let suite_folder = (!self.plan.suite.builtin).then(|| Path::new(&self.plan.suite.origin));
        let place = |steps: &'a [At<Step>], source: &'a Source, folder| {
            steps.iter().map(move |step| Placed {
                step,
                source,
                folder,
                role,
            })
        };
        let of_contract = |steps| place(steps, &contract.source, suite_folder);
        let of_target = |steps| place(steps, &target.source, Some(target.folder()));
        let of_case = |steps| place(steps, &case.source, suite_folder);
        match role {
            Role::Setup => of_contract(&contract.setup)
                .chain(of_target(&target.setup))
                .chain(of_case(&case.setup))
                .collect(),
            Role::Judged => of_case(&case.step).collect(),
            Role::Teardown => of_case(&case.teardown)
                .chain(of_target(&target.teardown))
                .chain(of_contract(&contract.teardown))
                .collect(),
        }
    }

    /// Runs the case if its program exists and its bindings are bound and work.
    pub fn run_case(mut self, proofs: &Proofs) -> Attempt {
        match self.admit(proofs) {
            Ok(()) => self.run(),
            Err(stop) => self.conclude(Err(stop)),
        }
    }

    fn admit(&mut self, proofs: &Proofs) -> Result<(), Stop> {
        let plan = self.plan;
        let program = plan.command[0].to_string_lossy();
        // A placeholder or a set-up step may yet make it.
        let may_appear = !plan.target.setup.is_empty() || program.contains('{');
        if plan.executable.is_none() && !may_appear {
            return Err(Stop::Inconclusive(format!(
                "cannot start `{program}`: there is no such program"
            )));
        }
        if let unbound @ [_, ..] = &plan.unbound(self.case)[..] {
            return Err(Stop::unbound(unbound));
        }
        for name in plan.bindings_of(self.case) {
            if proofs.is_pending(name) {
                self.slot = None;
            }
            let optional = self.case.if_bound.iter().any(|other| other == name);
            let usable = proofs.is_usable(name, optional).map_err(|unproven| {
                self.borrowed_evidence = unproven.evidence;
                unproven.stop
            })?;
            self.scope
                .wrong_guesses
                .extend((!usable).then(|| name.to_owned()));
        }
        let judged = self.case.step.iter().filter(|step| !step.control);
        let missing: Option<Vec<_>> = judged.map(|step| self.left_out_for(step)).collect();
        match missing.as_deref() {
            Some([first, ..]) => Err(Stop::unbound(&[first])),
            _ => Ok(()),
        }
    }

    /// The optional binding that a step needs and lacks.
    fn left_out_for<'s>(&self, step: &'s Step) -> Option<&'s str> {
        let wanted = step.if_bound.as_deref();
        wanted.filter(|name| self.scope.bound(name).is_none())
    }

    pub fn run(mut self) -> Attempt {
        let outcome = self.open().and_then(|()| self.run_judged_steps());
        self.close();
        self.conclude(outcome)
    }

    /// Makes the scratch folder and the device, and runs the set-up.
    pub fn open(&mut self) -> Result<(), Stop> {
        let plan = self.plan;
        self.take_slot();
        self.epoch = Instant::now();
        if !plan.options.in_place {
            let scratch = Scratch::new(plan.workdir.as_ref(), plan.options.keep_scratch);
            self.scope.scratch = Some(scratch.map_err(|error| {
                Stop::Error(format!("no scratch folder could be made: {error}"))
            })?);
        }
        let root = self
            .scope
            .scratch
            .as_ref()
            .map(|scratch| scratch.root.as_path());
        self.tally.notes.extend(
            root.filter(|_| plan.options.keep_scratch)
                .map(|root| format!("kept {}", root.display())),
        );
        self.tree = Some(Tree::new(root));
        self.scope.define(&plan.suite.contract.with)?;
        self.scope.define(&self.case.with)?;
        self.scope.set_device(self.case.sim.as_ref())?;
        self.steps(Role::Setup)
            .into_iter()
            .try_for_each(|placed| self.step(placed))
    }

    /// Runs the teardown, and ends all that the case started.
    pub fn close(&mut self) {
        if self.tree.is_some() {
            self.finish_background(false).ok();
            for placed in self.steps(Role::Teardown) {
                self.step(placed).ok();
            }
            self.finish_background(false).ok();
        }
        self.tree = None;
        // Removing the scratch folder waits for the disk, not for a core.
        self.slot = None;
    }

    fn run_judged_steps(&mut self) -> Result<(), Stop> {
        let mut steps = self.steps(Role::Judged).into_iter();
        let outcome = steps.try_for_each(|placed| self.step(placed));
        let cut_short = steps.len() > 0;
        let outcome = outcome.and_then(|()| self.finish_background(true));
        let unfinished = self.background.iter().map(|step| step.placed);
        let is_judged = |placed: &Placed| placed.role == Role::Judged && !placed.step.control;
        for placed in steps.chain(unfinished).filter(is_judged) {
            let clauses = placed
                .step
                .named_clauses()
                .chain(Some(&self.case.clause).filter(|_| placed.step.clause.is_none()));
            clauses.for_each(|clause| {
                self.tally
                    .leave_unjudged(clause, Unjudged("an earlier step failed".into()))
            });
        }
        let (Ok(()) | Err(Stop::Failed | Stop::Unreadable(_)), Some(simulator)) =
            (&outcome, &self.scope.simulator)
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

    /// Runs and judges one step. Its `with` lasts for the step, and what it captures for the case.
    pub fn step(&mut self, placed: Placed<'a>) -> Result<(), Stop> {
        if self.left_out_for(placed.step).is_some() {
            return Ok(());
        }
        self.with_values(placed.step, |session| {
            if placed.step.background {
                return session.start_background(placed);
            }
            if let Some(backoff) = &placed.step.backoff {
                return session.run_trials(placed, backoff);
            }
            if let Some(sweep) = &placed.step.sweep {
                return session.run_sweep(placed, sweep);
            }
            if let Some(pacing) = &placed.step.pacing {
                return session.run_paced(placed, pacing);
            }
            let observation = session.observe(placed, &mut |_, _| false)?;
            session.assess(placed, observation)?;
            let paging = placed.step.paging.as_ref();
            paging.map_or(Ok(()), |paging| session.follow_pages(placed, paging))
        })
    }

    pub fn with_values<T>(
        &mut self,
        step: &Step,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let outside = (!step.with.is_empty()).then(|| self.scope.values.clone());
        let outcome = self.scope.define(&step.with).and_then(|()| work(self));
        if let Some(mut outside) = outside {
            outside.extend(
                step.capture
                    .keys()
                    .filter_map(|name| self.scope.values.remove_entry(name)),
            );
            self.scope.values = outside;
        }
        outcome
    }
}
