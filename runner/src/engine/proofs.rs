//! Shows once in a run that each binding works, before the first case that relies on it.

use std::collections::HashMap;
use std::sync::OnceLock;

use clivet_reports::{CaseReport, CaseStatus, StepEvidence};
use clivet_suites::{At, Case, Proof, Step};

use super::session::Session;
use super::tally::Stop;
use crate::plan::{Origin, Plan};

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

    pub fn is_pending(&self, name: &str) -> bool {
        self.outcomes
            .get(name)
            .is_some_and(|outcome| outcome.get().is_none())
    }

    /// Its proof has run, and showed a guess to be wrong.
    pub fn has_failed(&self, name: &str) -> bool {
        let outcome = self.outcomes.get(name).and_then(OnceLock::get);
        outcome.is_some_and(|outcome| {
            matches!(
                outcome,
                Err(Unproven {
                    stop: Stop::Skip(_),
                    ..
                })
            )
        })
    }

    /// A wrong guess for an `optional` binding leaves it unbound, and stops nothing.
    pub fn is_usable(&self, name: &str, optional: bool) -> Result<bool, Unproven> {
        match self.require(name) {
            Err(_) if optional && self.has_failed(name) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Runs the proof, or waits for the case that is running it.
    pub fn require(&self, name: &str) -> Result<(), Unproven> {
        match self.outcomes.get(name).zip(self.plan.proof_of(name)) {
            Some((outcome, proof)) => outcome.get_or_init(|| self.prove(name, proof)).clone(),
            None => Ok(()),
        }
    }

    pub fn prove(&self, name: &str, proof: &Proof) -> Result<(), Unproven> {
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
        let case = Case {
            sim: proof.sim.clone(),
            with: proof.with.clone(),
            step: proof.step.iter().cloned().map(as_control).collect(),
            source: contract.source.clone(),
            ..Case::default()
        };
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
            let mut session = Session::new(self.plan, case, 0, None);
            session.scope.wrong_guesses = wrong_guesses.to_vec();
            session.run()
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

fn as_control(mut step: At<Step>) -> At<Step> {
    step.control = true;
    step
}
