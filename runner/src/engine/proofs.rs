//! Shows once in a run that each binding works, before the first case that relies on it.

use std::collections::HashMap;
use std::sync::OnceLock;

use clivet_reports::{CaseReport, CaseStatus, StepEvidence};
use clivet_suites::assertion::Test;
use clivet_suites::step::Capture;
use clivet_suites::{At, Case, Form, Proof, Step};
use serde_json::Value;

use crate::case::{CaseRun, Context, Stop};
use crate::checks;
use crate::plan::{Origin, Plan};
use crate::process::gate::Slot;

pub struct Proofs<'a> {
    plan: &'a Plan,
    outcomes: HashMap<&'a str, OnceLock<Result<(), Unproven>>>,
}

/// Why the cases that need a binding cannot run, and what its proof saw.
#[derive(Clone)]
pub struct Unproven {
    pub stop: Stop,
    pub evidence: Vec<StepEvidence>,
}

impl<'a> Proofs<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let provable = plan
            .suite
            .contract
            .binding
            .keys()
            .filter(|name| plan.proof_of(name).is_some());
        Self {
            plan,
            outcomes: provable
                .map(|name| (name.as_str(), OnceLock::new()))
                .collect(),
        }
    }

    /// Whether a case can run: its program exists, and its bindings are bound and work. It gives up
    /// its core to wait for a proof.
    pub fn admit(&self, context: &mut Context, core: &mut Option<Slot>) -> Result<(), Unproven> {
        let (plan, case) = (self.plan, context.case);
        let refuse = |stop| {
            Err(Unproven {
                stop,
                evidence: Vec::new(),
            })
        };
        if let Some(why) = plan.missing_program() {
            return refuse(Stop::Inconclusive(why));
        }
        if let unbound @ [_, ..] = &plan.unbound(case)[..] {
            return refuse(self.skip_without(unbound));
        }
        // Every binding is tried, so that one wrong guess does not hide the others from the report.
        let mut refusal = None;
        for name in plan.bindings_of(case) {
            core.take_if(|_| self.is_pending(name));
            let optional = case.if_bound.iter().any(|other| other == name);
            match self.is_usable(name, optional) {
                Ok(true) => {}
                Ok(false) => context.wrong_guesses.push(name.to_owned()),
                Err(unproven) => refusal = refusal.or(Some(unproven)),
            }
        }
        refusal.map_or(Ok(()), Err)?;
        let judged = case.step.iter().filter(|step| !step.control);
        let missing: Option<Vec<_>> = judged.map(|step| context.left_out_for(step)).collect();
        match missing.as_deref() {
            Some([first, ..]) => refuse(self.skip_without(&[first])),
            _ => Ok(()),
        }
    }

    /// Reports find the bindings of a reason by their backticks, so the names come first and nothing else has any.
    fn skip_without(&self, names: &[&str]) -> Stop {
        let meanings = names.iter().filter_map(|name| {
            let (name, binding) = self.plan.suite.contract.binding_of(name)?;
            let about = binding.about.replace('`', "");
            (!about.is_empty()).then(|| format!("; {name}: {}", about.trim_end_matches('.')))
        });
        let names = names.join("` and `");
        Stop::Skip(format!(
            "bind `{names}` in the target{}",
            String::from_iter(meanings)
        ))
    }

    fn is_pending(&self, name: &str) -> bool {
        self.outcomes
            .get(name)
            .is_some_and(|outcome| outcome.get().is_none())
    }

    /// Its proof has run, and showed a guess to be wrong.
    pub fn has_failed(&self, name: &str) -> bool {
        let outcome = self.outcomes.get(name).and_then(OnceLock::get);
        matches!(outcome, Some(Err(unproven)) if matches!(unproven.stop, Stop::Skip(_)))
    }

    /// A wrong guess for an `optional` binding leaves it unbound, and stops nothing.
    fn is_usable(&self, name: &str, optional: bool) -> Result<bool, Unproven> {
        match self.require(name) {
            Err(_) if optional && self.has_failed(name) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Runs the proof, or waits for the case that is running it.
    fn require(&self, name: &str) -> Result<(), Unproven> {
        match self.outcomes.get(name).zip(self.plan.proof_of(name)) {
            Some((outcome, proof)) => outcome.get_or_init(|| self.prove(name, proof)).clone(),
            None => Ok(()),
        }
    }

    fn prove(&self, name: &str, proof: &Proof) -> Result<(), Unproven> {
        let contract = &self.plan.suite.contract;
        // Resting only on bindings that are declared earlier rules out a cycle.
        let earlier = contract
            .bindings()
            .into_iter()
            .take_while(|(other, _)| *other != name);
        let mut wrong_guesses = Vec::new();
        for (other, _) in earlier.filter(|(other, _)| proof.bindings.contains(*other)) {
            if !self.is_usable(other, proof.if_bound.contains(other))? {
                wrong_guesses.push(other.clone());
            }
        }
        let case = case_of(self.plan, proof);
        let outcome = self.try_out(name, &case, &wrong_guesses);
        while outcome.is_err() && self.plan.guess_again(name) {
            if self.try_out(name, &case, &wrong_guesses).is_ok() {
                return Ok(());
            }
        }
        outcome
    }

    fn try_out(&self, name: &str, case: &Case, wrong_guesses: &[String]) -> Result<(), Unproven> {
        let attempt = || {
            let context = Context {
                wrong_guesses: wrong_guesses.to_vec(),
                ..Context::new(self.plan, case)
            };
            CaseRun::new(context, checks::driver, None).run()
        };
        let first = attempt();
        let CaseReport {
            status,
            reason,
            steps,
            ..
        } = if first.needs_confirming {
            attempt().report
        } else {
            first.report
        };
        let Some(why) = reason else { return Ok(()) };
        let stop = match self.plan.bound(name) {
            _ if status == CaseStatus::Error => Stop::Error(why),
            Some((_, Origin::Guess)) => Stop::Skip(format!(
                "bind `{name}`: the guess for it does not work ({why})"
            )),
            _ => Stop::Inconclusive(format!("the binding `{name}` does not work: {why}")),
        };
        Err(Unproven {
            stop,
            evidence: steps,
        })
    }
}

fn case_of(plan: &Plan, proof: &Proof) -> Case {
    let as_control = |mut step: At<Step>| {
        step.control = true;
        step
    };
    Case {
        sim: proof.sim.clone(),
        with: proof.with.clone(),
        step: proof.step.iter().cloned().map(as_control).collect(),
        source: plan.suite.contract.source.clone(),
        ..Case::default()
    }
}

/// Whether a binding of the plan's target passes its proof, even a `guess-only` one. The other
/// bindings are taken to work, but for those in `missing`.
pub fn proves(plan: &Plan, binding: &str, missing: &[String]) -> bool {
    let proof = plan.suite.contract.binding[binding].proof.as_ref();
    proof.is_none_or(|proof| {
        Proofs::new(plan)
            .try_out(binding, &case_of(plan, proof), missing)
            .is_ok()
    })
}

/// Runs the proof of a `path` binding until a step uses it, and returns what the path starts from there.
pub fn subject_of_path(plan: &Plan, binding: &str, missing: &[String]) -> Option<Vec<Value>> {
    let mut case = case_of(plan, plan.suite.contract.binding[binding].proof.as_ref()?);
    let own = format!("{{{binding}}}");
    let (index, start) = case.step.iter().enumerate().find_map(|(index, step)| {
        let asserted = step
            .expect
            .iter()
            .filter_map(|assertion| match &assertion.test {
                Test::Select(test) => Some(test.selection.select.to_vec()),
                Test::Stream(_) => None,
            });
        let captured = step
            .capture
            .values()
            .map(|capture| capture.long().select.to_vec());
        let start = asserted.chain(captured).find_map(|paths| {
            let place = paths.iter().position(|path| *path == own)?;
            (place > 0).then(|| Form::Long(paths[..place].to_vec()))
        })?;
        Some((index, start))
    })?;
    let last = &mut case.step[index];
    last.name = None;
    last.expect
        .retain(|assertion| assertion.stream_test().is_some());
    // The capture only makes the observation hold what is selected.
    let capture = Capture {
        select: start.clone(),
        pattern: None,
        secret: false,
    };
    last.capture = [("subject".into(), Form::Long(capture))].into();
    let context = Context {
        wrong_guesses: missing.to_vec(),
        ..Context::new(plan, &case)
    };
    let subject = CaseRun::new(context, checks::driver, None).run_to(index, |step| {
        step.run_once()
            .and_then(|()| step.select(&start, "the output could not be read"))
    });
    subject.ok()
}

/// Whether each case of the suite is sure to be skipped. Of the program, only the guessed bindings are tried.
pub fn foreseen_skips(plan: &Plan) -> Vec<bool> {
    let proofs = Proofs::new(plan);
    let wrong_guess = |name: &str| {
        let is_guess = matches!(plan.bound(name), Some((_, Origin::Guess)));
        is_guess && matches!(proofs.is_usable(name, true), Ok(false))
    };
    let is_skipped = |case: &Case| {
        !plan.unbound(case).is_empty() || plan.required_bindings(case).into_iter().any(wrong_guess)
    };
    let cases = plan.suite.cases.iter();
    cases
        .map(|case| plan.executable.is_some() && is_skipped(case))
        .collect()
}
