//! A commented target, with each binding guessed from the program's help and tried where it has a proof.

use std::collections::{BTreeMap, HashSet};

use clivet_suites::placeholder::{self, Builtin};
use clivet_suites::{Binding, BindingKind, Contract};
use serde_json::Value;

use super::comment;
use crate::engine;
use crate::plan::Plan;
use crate::toml_line::{binding_line, example_of, toml_value};

/// The words of a help text.
pub struct Help(HashSet<String>);

pub enum Guess {
    /// The default needs no line.
    Default,
    Proven(Value),
    /// Its words are in the help, and the contract has no proof for it.
    Likely(Value),
    None,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .filter(|word| word.contains(char::is_alphabetic))
}

impl Help {
    pub fn of(text: &str) -> Self {
        Self(words(text).map(str::to_owned).collect())
    }

    /// Whether it has the command words, flags and variable names of a candidate. Flags' values need not be there.
    fn mentions(&self, candidate: &Value) -> bool {
        let Ok(arguments) = clivet_suites::Arguments::read(candidate) else {
            return false;
        };
        let flag = |word: &&String| word.starts_with('-');
        let command = arguments
            .args
            .iter()
            .take_while(|word| !flag(word))
            .filter(|word| placeholder::names(word).next().is_none());
        let flags = arguments
            .args
            .iter()
            .filter(flag)
            .filter_map(|flag| flag.split('=').next());
        let named: Vec<&str> = command
            .chain(arguments.env.keys())
            .map(String::as_str)
            .chain(flags)
            .flat_map(words)
            .collect();
        !named.is_empty() && named.iter().all(|word| self.0.contains(*word))
    }

    /// How many of a contract's bindings it has a candidate for.
    pub fn likeness(&self, contract: &Contract) -> usize {
        contract
            .binding
            .values()
            .filter(|binding| candidates(binding).any(|candidate| self.mentions(candidate)))
            .count()
    }
}

fn candidates(binding: &Binding) -> impl Iterator<Item = &Value> {
    binding
        .default
        .iter()
        .chain(&binding.fallbacks)
        .chain(&binding.candidates)
        .chain(&binding.example)
}

/// Binds what works in `plan`'s target as it goes, because later proofs rest on earlier bindings.
pub fn guess_all(plan: &mut Plan, help: &Help) -> Vec<(String, Guess)> {
    let contract = plan.suite.contract.clone();
    contract
        .bindings()
        .into_iter()
        .map(|(name, binding)| (name.clone(), guess(plan, help, name, binding)))
        .collect()
}

fn guess(plan: &mut Plan, help: &Help, name: &str, binding: &Binding) -> Guess {
    let fixed = binding.default.as_ref().filter(|_| !binding.guess);
    if fixed.is_some() && binding.candidates.is_empty() {
        return Guess::Default;
    }
    let mut tried = Vec::new();
    for candidate in candidates(binding) {
        // Only the help can suggest a command. A path runs nothing, so its proof alone decides.
        let suggested = if binding.kind == BindingKind::Args {
            help.mentions(candidate)
        } else {
            binding.proof.is_some()
        };
        let is_default =
            Some(candidate) == binding.default.as_ref() || binding.fallbacks.contains(candidate);
        if !(suggested || (is_default && binding.proof.is_some())) || tried.contains(&candidate) {
            continue;
        }
        tried.push(candidate);
        plan.target
            .bind
            .insert(name.to_owned(), candidate.clone().into());
        match binding.proof {
            Some(_) if !engine::proves(plan, name) => drop(plan.target.bind.remove(name)),
            _ if Some(candidate) == fixed => return Guess::Default,
            Some(_) => return Guess::Proven(candidate.clone()),
            None => return Guess::Likely(candidate.clone()),
        }
    }
    if fixed.is_some() {
        Guess::Default
    } else {
        Guess::None
    }
}

/// The part of a target that every suite shares.
pub fn heading(suite: &str, plan: &Plan, command: &[String]) -> String {
    let line = |key: &str, value: Option<String>, example: &str| {
        value.map_or_else(
            || format!("# {key} = {example}"),
            |value| format!("{key} = {value}"),
        )
    };
    // On the command line only the simulator's placeholders expand, and in a target more do.
    let of_simulator = |name: &str| Builtin::named(name).map(Builtin::is_of_simulator);
    let word = |word: &String| placeholder::escape(word, |name| of_simulator(name) == Some(false));
    let value = |value: &str| placeholder::escape(value, |name| of_simulator(name) != Some(true));
    let command: Vec<String> = command.iter().map(word).collect();
    let env = plan.options.env.iter();
    let env: BTreeMap<_, _> = env.map(|(name, text)| (name, value(text))).collect();
    let pass_env = &plan.target.pass_env;
    [
        "# How clivet starts the program. `clivet run` reads this file, and `clivet schema target` prints its schema.".into(),
        line("suite", toml_value(&suite), ""),
        line("command", toml_value(&command), ""),
        "\n# Each case starts in an empty folder, with a new HOME and few variables.".into(),
        line("workdir", plan.options.workdir.as_ref().and_then(toml_value), "\"testdata\""),
        line("pass-env", toml_value(pass_env).filter(|_| !pass_env.is_empty()), "[\"NODE_PATH\"]"),
        line("env", toml_value(&env).filter(|_| !env.is_empty()), "{ NO_UPDATE_CHECK = \"1\" }"),
        "\n# What a certificate digests, unless the command is one native binary.\n# artifacts = [\"dist\"]\n".into(),
    ]
    .join("\n")
}

pub fn bindings(contract: &Contract, guesses: &[(String, Guess)]) -> String {
    if guesses.is_empty() {
        return String::new();
    }
    let mut text = "\n# What the contract leaves open. Cases that need a line that is commented out are skipped.\n[bind]\n".to_owned();
    for (name, guess) in guesses {
        let binding = &contract.binding[name];
        let (note, line) = match guess {
            Guess::Proven(value) => (
                "Guessed, and seen to work.",
                binding_line(name, Some(value)),
            ),
            Guess::Likely(value) => (
                "Guessed from --help, and not tried: check it.",
                binding_line(name, Some(value)),
            ),
            Guess::Default => (
                "This is the default.",
                format!("# {}", binding_line(name, binding.default.as_ref())),
            ),
            Guess::None => (
                "TODO: this is only an example.",
                format!("# {}", binding_line(name, example_of(binding))),
            ),
        };
        text += &format!("\n{}# {note}\n{line}\n", comment(&binding.about));
    }
    text
}
