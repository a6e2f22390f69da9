//! What an attempt at a case starts from.

use std::path::Path;

use clivet_suites::{At, Case, Source, Step};
use serde_json::Value;

use crate::judge::Wanted;
use crate::plan::Plan;

#[derive(Clone)]
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub case: &'a Case,
    /// Of the cases that wait for a core, the lowest goes first.
    pub rank: usize,
    /// Guesses that proved wrong, and that the case can do without.
    pub wrong_guesses: Vec<String>,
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
    /// The user wrote it for this program, as a set-up or teardown.
    pub is_of_target: bool,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan, case: &'a Case) -> Self {
        Self {
            plan,
            case,
            rank: 0,
            wrong_guesses: Vec::new(),
        }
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
                is_of_target: std::ptr::eq(source, &*target.source),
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

    /// The members of the observation that any of its steps selects from.
    pub fn wanted(&self) -> Wanted {
        let roles = [Role::Setup, Role::Judged, Role::Teardown].into_iter();
        let steps = roles.flat_map(|role| self.steps(role));
        Wanted::by(
            steps.map(|placed| &placed.step.value),
            &self.plan.suite.contract,
        )
    }

    /// A binding or a member of one, as it is written.
    pub fn bound(&self, name: &str) -> Option<&'a Value> {
        let (binding, _) = self.plan.suite.contract.binding_of(name)?;
        let (whole, _) = self.plan.bound(binding)?;
        let member = whole.pointer(&name[binding.len()..].replace('.', "/"));
        member.filter(|_| !self.wrong_guesses.contains(binding))
    }

    /// The optional binding that a step needs and lacks.
    pub fn left_out_for<'s>(&self, step: &'s Step) -> Option<&'s str> {
        step.if_bound
            .as_deref()
            .filter(|name| self.bound(name).is_none())
    }
}
