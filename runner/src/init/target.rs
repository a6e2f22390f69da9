//! The text of a commented target, and what its user should know of it.

use std::collections::BTreeMap;

use clivet_reports::{Report, visible};
use clivet_suites::placeholder::{self, Builtin};
use clivet_suites::{BindingKind, Contract};

use super::comment;
use super::guess::Guess;
use crate::plan::Plan;
use crate::toml_line::{binding_line, example_of, toml_value};

/// How the program was started, parted into what a file may hold and what it may not.
pub struct Start {
    /// With its secrets masked.
    pub command: Vec<String>,
    pub command_has_secret: bool,
    env: BTreeMap<String, String>,
    /// Variables that were given a secret. The target passes them on from its user's environment.
    pub secret_env: Vec<String>,
}

impl Start {
    pub fn of(plan: &Plan, command: &[String]) -> Self {
        let masked: Vec<String> = command.iter().map(|word| plan.secrets.hide(word)).collect();
        let variables = plan.options.env.iter().cloned();
        let (env, secret): (BTreeMap<_, _>, _) =
            variables.partition(|(_, value)| plan.secrets.hide(value) == *value);
        Self {
            command_has_secret: masked != command,
            command: masked,
            env,
            secret_env: secret.into_keys().collect(),
        }
    }

    /// The part of a target that every suite shares.
    pub fn heading(&self, suite: &str, plan: &Plan) -> String {
        let line = |key: &str, value: Option<String>, example: &str| {
            value.map_or_else(
                || format!("# {key} = {example}"),
                |value| format!("{key} = {value}"),
            )
        };
        let list = |names: &[String]| toml_value(&names).filter(|_| !names.is_empty());
        // On the command line only the simulator's placeholders expand, and in a target more do.
        let of_simulator = |name: &str| Builtin::named(name).map(Builtin::is_of_simulator);
        let word =
            |word: &String| placeholder::escape(word, |name| of_simulator(name) == Some(false));
        let value =
            |value: &str| placeholder::escape(value, |name| of_simulator(name) != Some(true));
        let command = list(&self.command.iter().map(word).collect::<Vec<_>>());
        let env: BTreeMap<_, _> = self
            .env
            .iter()
            .map(|(name, text)| (name, value(text)))
            .collect();
        let pass_env = [&plan.target.pass_env[..], &self.secret_env].concat();
        let lines = [
            "# How clivet starts the program. `clivet run` reads this file, and `clivet schema target` prints its schema.".into(),
            line("suite", toml_value(&suite), ""),
            line("command", command.clone().filter(|_| !self.command_has_secret), &command.unwrap_or_default()),
            "\n# Each case starts in an empty folder, with a new HOME and few variables.".into(),
            line("workdir", plan.options.workdir.as_ref().and_then(toml_value), "\"testdata\""),
            line("pass-env", list(&pass_env), "[\"NODE_PATH\"]"),
            line("secret-env", list(&self.secret_env), "[\"ACME_TOKEN\"]"),
            line("env", toml_value(&env).filter(|_| !env.is_empty()), "{ NO_UPDATE_CHECK = \"1\" }"),
            "\n# What a certificate digests, unless the command is one native binary.\n# artifacts = [\"dist\"]\n".into(),
        ];
        lines.join("\n")
    }
}

/// The table `[bind]`. It comes last, so that lines from a report can be added at the end of the file.
pub fn bindings(contract: &Contract, guesses: &[(String, Guess)]) -> String {
    if guesses.is_empty() {
        return String::new();
    }
    let heading = "\n# What the contract leaves open. Cases that need a line that is commented out are skipped.\n[bind]\n";
    heading.to_owned() + &entries(contract, guesses)
}

/// The line of each binding, below what it means and how it was found.
pub fn entries(contract: &Contract, guesses: &[(String, Guess)]) -> String {
    let mut text = String::new();
    for (name, guess) in guesses {
        let binding = &contract.binding[name];
        let set = |value| binding_line(name, Some(value));
        let unset = |value| format!("# {}", binding_line(name, value));
        let (note, line) = match guess {
            Guess::Proven(value) => ("Guessed, and seen to work.".into(), set(value)),
            Guess::Doubtful(value, case) => (
                format!(
                    "Guessed: check it. The case {case} uses it and does not pass, through its fault or the program's."
                ),
                // Many paths pass a proof, and a wrong one must not fail the program.
                match binding.kind {
                    BindingKind::Path => unset(Some(value)),
                    _ => set(value),
                },
            ),
            Guess::Likely(value) => (
                "Guessed from --help, and not tried: check it.".into(),
                set(value),
            ),
            Guess::Default => (
                "This is the default.".into(),
                unset(binding.default.as_ref()),
            ),
            Guess::Waiting(other) => (
                format!("TODO: this is only an example. It could not be tried without `{other}`."),
                unset(example_of(binding)),
            ),
            Guess::None => (
                "TODO: this is only an example.".into(),
                unset(example_of(binding)),
            ),
        };
        text += &format!("\n{}{}{line}\n", comment(&binding.about), comment(&note));
    }
    text
}

/// A line for each kind of guess. `report` is of a run with these guesses.
pub fn summary(guesses: &[(String, Guess)], report: &Report) -> String {
    const GROUPS: [&str; 4] = [
        "guessed and seen to work",
        "guessed, to check",
        "to fill in, for a full verdict",
        "optional, and not found",
    ];
    let is_needed = |name: &String| {
        let waits =
            |(_, guess): &(_, Guess)| matches!(guess, Guess::Waiting(other) if other == name);
        guesses.iter().any(waits) || report.unbound.iter().any(|unbound| unbound.name == *name)
    };
    let group_of = |(name, guess): &(String, Guess)| match guess {
        Guess::Proven(_) => Some(0),
        Guess::Doubtful(..) | Guess::Likely(_) => Some(1),
        _ if is_needed(name) => Some(2),
        Guess::Waiting(_) | Guess::None => Some(3),
        Guess::Default => None,
    };
    let line = |(place, group): (usize, &&str)| {
        let members = guesses
            .iter()
            .filter(|guess| group_of(guess) == Some(place));
        let names: Vec<&str> = members.map(|(name, _)| name.as_str()).collect();
        (!names.is_empty()).then(|| format!("{group}: {}\n", visible(&names.join(", "))))
    };
    GROUPS.iter().enumerate().filter_map(line).collect()
}
