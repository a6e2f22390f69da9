//! Finds a value for each binding, by trying likely ones on the program.

use clivet_reports::{CaseStatus, Report};
use clivet_suites::assertion::{Operator, Test};
use clivet_suites::{Arguments, Binding, BindingKind, Contract, Proof};
use serde_json::Value;

use super::help::{Help, command_of};
use super::paths;
use crate::engine;
use crate::plan::Plan;

/// Each path that is read from the output costs a run of the proof.
const MOST_PATHS: usize = 8;

pub enum Guess {
    /// The default needs no line.
    Default,
    /// It passed its proof.
    Proven(Value),
    /// It passed its proof, and this case, which uses it, did not pass.
    Doubtful(Value, String),
    /// Its words are in the help, and the contract has no proof for it.
    Likely(Value),
    /// It cannot be tried until this other binding has a value.
    Waiting(String),
    None,
}

impl Guess {
    pub fn is_found(&self) -> bool {
        matches!(self, Self::Proven(_) | Self::Doubtful(..) | Self::Likely(_))
    }
}

/// An example shows a form. It is a candidate only if it is one command, and a proof can try it.
fn candidates(binding: &Binding) -> impl Iterator<Item = &Value> {
    let is_triable = |example: &&Value| binding.proof.is_some() && example.get("before").is_none();
    let guesses = binding.default.iter().chain(&binding.fallbacks);
    guesses
        .chain(&binding.candidates)
        .chain(binding.example.iter().filter(is_triable))
}

/// Guesses each binding that is not bound yet. It binds what works in `plan`'s target as it goes, because later proofs rest on earlier bindings.
pub fn all(plan: &mut Plan, help: &mut Help) -> Vec<(String, Guess)> {
    let contract = plan.suite.contract.clone();
    let mut unbound = contract.bindings();
    unbound.retain(|(name, _)| !plan.target.bind.contains_key(*name));
    let mut guesser = Guesser {
        plan,
        help,
        missing: Vec::new(),
    };
    let guesses = unbound.into_iter().map(|(name, binding)| {
        let guess = guesser.guess(name, binding);
        if matches!(guess, Guess::Waiting(_) | Guess::None) {
            guesser.missing.push(name.clone());
        }
        (name.clone(), guess)
    });
    guesses.collect()
}

/// A proof shows that a binding runs, not that it means what the suite takes it to mean. So a
/// guess keeps its standing only if every case that uses it has passed in `report`.
pub fn doubt(guesses: &mut [(String, Guess)], plan: &Plan, report: &Report) {
    let is_well = |status| {
        matches!(
            status,
            CaseStatus::Pass | CaseStatus::Flaky | CaseStatus::Skip
        )
    };
    let unwell = report.cases.iter().filter(|case| !is_well(case.status));
    let unwell: Vec<_> = unwell
        .filter_map(|ran| plan.suite.cases.iter().find(|case| case.id == ran.id))
        .collect();
    for (name, guess) in guesses {
        let user = unwell.iter().find(|case| case.bindings.contains(name));
        if let (Guess::Proven(value), Some(case)) = (&mut *guess, user) {
            *guess = Guess::Doubtful(value.take(), case.id.clone());
        }
    }
}

/// How many of a contract's bindings the help has a candidate for.
pub fn likeness(help: &Help, contract: &Contract) -> usize {
    let is_mentioned = |binding: &&_| candidates(binding).any(|candidate| help.mentions(candidate));
    let bindings = contract.binding.values().map(|binding| &binding.value);
    bindings.filter(is_mentioned).count()
}

struct Guesser<'g> {
    plan: &'g mut Plan,
    help: &'g mut Help,
    /// The bindings for which nothing was found.
    missing: Vec<String>,
}

impl Guesser<'_> {
    fn guess(&mut self, name: &str, binding: &Binding) -> Guess {
        let fixed = binding.default.as_ref().filter(|_| !binding.guess);
        if fixed.is_some() && binding.candidates.is_empty() {
            return Guess::Default;
        }
        let mut required = binding.proof.iter().flat_map(Proof::required_bindings);
        let lacking = required.find(|other| self.missing.contains(other));
        if let (Some(other), None) = (lacking, fixed) {
            return Guess::Waiting(other.clone());
        }
        let mut tried = Vec::new();
        // Later sources cost more, so each is opened only when those before it have failed.
        for source in [Self::written, Self::refitted, Self::read_from_output] {
            for value in source(self, name, binding) {
                if !tried.contains(&value) && self.works(name, binding, &value) {
                    // The suite will run it, and its help may name options that later bindings add.
                    if let (Ok(found), false) = (Arguments::read(&value), binding.every_run) {
                        self.help.consult(self.plan, command_of(&found.args));
                    }
                    return match binding.proof {
                        _ if Some(&value) == fixed => Guess::Default,
                        Some(_) => Guess::Proven(value),
                        None => Guess::Likely(value),
                    };
                }
                tried.push(value);
            }
        }
        if fixed.is_some() || (binding.default.is_some() && binding.proof.is_none()) {
            Guess::Default
        } else {
            Guess::None
        }
    }

    /// Leaves it bound if it does.
    fn works(&mut self, name: &str, binding: &Binding, value: &Value) -> bool {
        let plan = &mut *self.plan;
        plan.target
            .bind
            .insert(name.to_owned(), value.clone().into());
        let works = plan.target.check(&plan.suite.contract).is_ok()
            && (binding.proof.is_none() || engine::proves(plan, name, &self.missing));
        if !works {
            plan.target.bind.remove(name);
        }
        works
    }

    /// The suite's own guesses, and its other candidates if the help has their words.
    fn written(&mut self, _: &str, binding: &Binding) -> Vec<Value> {
        // A program may take `--help` for a stray option, and do the work. So it is asked only of commands that a proof would run.
        if let Some(proof) = binding.proof.as_ref().filter(|_| !binding.every_run) {
            let own =
                candidates(binding).filter_map(|value| Some(Arguments::read(value).ok()?.args));
            let steps = proof.step.iter().filter(|step| step.program.is_none());
            for args in own.chain(steps.map(|step| step.run.clone())) {
                self.help.consult(self.plan, command_of(&args));
            }
        }
        let is_guess = |value: &Value| {
            Some(value) == binding.default.as_ref() || binding.fallbacks.contains(value)
        };
        // Only the help can suggest a command. A path runs nothing, so its proof alone decides.
        let is_worth_trying = |value: &&Value| match binding.kind {
            BindingKind::Args => {
                self.help.mentions(value) || is_guess(value) && binding.proof.is_some()
            }
            _ => binding.proof.is_some(),
        };
        candidates(binding)
            .filter(is_worth_trying)
            .cloned()
            .collect()
    }

    /// Those that keep most of their arguments come first.
    fn refitted(&mut self, _: &str, binding: &Binding) -> Vec<Value> {
        let provable = candidates(binding).filter(|_| binding.proof.is_some());
        let mut refitted: Vec<_> = provable
            .filter_map(|value| self.help.refitted(value))
            .collect();
        refitted.sort_by_key(|(_, dropped)| *dropped);
        refitted.into_iter().map(|(value, _)| value).collect()
    }

    fn read_from_output(&mut self, name: &str, binding: &Binding) -> Vec<Value> {
        let Some(proof) = binding
            .proof
            .as_ref()
            .filter(|_| binding.kind == BindingKind::Path)
        else {
            return Vec::new();
        };
        // Any path will do while the proof is run as far as its output.
        self.plan
            .target
            .bind
            .insert(name.to_owned(), Value::from("$").into());
        let samples = engine::subject_of_path(self.plan, name, &self.missing).unwrap_or_default();
        self.plan.target.bind.remove(name);

        let own = format!("{{{name}}}");
        let assertions = proof.step.iter().flat_map(|step| &step.expect);
        let schema = assertions
            .into_iter()
            .find_map(|assertion| match &assertion.test {
                Test::Select(test) if test.selection.select.contains(&own) => {
                    match &test.operator {
                        Operator::Schema(schema) => Some(schema.get()),
                        _ => None,
                    }
                }
                _ => None,
            });
        let suits = |value: &Value| schema.is_none_or(|schema| schema.validator().is_valid(value));
        let like: Vec<&str> = candidates(binding).filter_map(Value::as_str).collect();
        let mut found = paths::likeliest(&samples, &like, suits);
        found.retain(|path| self.plan.secrets.hide(path) == *path);
        found
            .into_iter()
            .take(MOST_PATHS)
            .map(Value::from)
            .collect()
    }
}
