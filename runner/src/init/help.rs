//! What a program's `--help` says, and that of each sub-command that a binding might be.

use std::collections::{BTreeMap, HashSet};

use clivet_suites::{Arguments, Suite, placeholder};
use serde_json::Value;

use super::usage::Usage;
use crate::engine;
use crate::plan::Plan;

pub struct Help {
    /// By the words of the command. Those of the program itself are none.
    pages: BTreeMap<Vec<String>, String>,
    words: HashSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .filter(|word| word.contains(char::is_alphabetic))
}

/// The words ahead of the first option or placeholder.
pub fn command_of(args: &[String]) -> &[String] {
    let is_plain =
        |word: &&String| !word.starts_with('-') && placeholder::names(word).next().is_none();
    &args[..args.iter().take_while(is_plain).count()]
}

/// All that the program prints for these words and `--help`.
///
/// A program may ignore that option and do the work. So it gets the variables, and the arguments
/// for every run, with which the suite keeps it from the user's own data and devices.
fn ask(plan: &Plan, command: &[String]) -> Result<String, String> {
    let words: Vec<&str> = command
        .iter()
        .map(String::as_str)
        .chain(["--help"])
        .collect();
    let (mut suite, mut target) = (Suite::probe(&words), plan.target.clone());
    let contract = &plan.suite.contract;
    suite.contract.with.clone_from(&contract.with);
    suite.contract.env.clone_from(&contract.env);
    suite.contract.binding.clone_from(&contract.binding);
    suite
        .contract
        .binding
        .retain(|_, binding| binding.every_run);
    target
        .bind
        .retain(|name, _| suite.contract.binding.contains_key(name));
    let plan = Plan::new(suite, target, plan.options.clone()).map_err(|error| error.to_string())?;
    let run = engine::sample(&plan)?;
    let printed = [run.stdout.head, run.stderr.head].join(&b'\n');
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&printed)).to_string())
}

impl Help {
    /// Reads the program's own help.
    pub fn of(plan: &Plan) -> Result<Self, String> {
        let page = ask(plan, &[])?;
        Ok(Self {
            words: words(&page).map(str::to_owned).collect(),
            pages: BTreeMap::from([(Vec::new(), page)]),
        })
    }

    /// Reads the help of a command, level by level, as long as the level above names the next word.
    pub fn consult(&mut self, plan: &Plan, command: &[String]) {
        for (level, word) in command.iter().enumerate() {
            if !words(&self.pages[&command[..level]]).any(|other| other == word) {
                return;
            }
            let page = self.pages.entry(command[..=level].to_vec());
            let page = page.or_insert_with_key(|command| ask(plan, command).unwrap_or_default());
            self.words.extend(words(page).map(str::to_owned));
        }
    }

    /// Whether the pages read so far have the command, flags and variable names of a candidate.
    pub fn mentions(&self, candidate: &Value) -> bool {
        let Ok(Arguments { args, env, .. }) = Arguments::read(candidate) else {
            return false;
        };
        let flags = args.iter().filter(|word| word.starts_with('-'));
        let named = command_of(&args)
            .iter()
            .chain(env.keys())
            .map(String::as_str);
        let named = named.chain(flags.filter_map(|flag| flag.split('=').next()));
        let named: Vec<&str> = named.flat_map(words).collect();
        !named.is_empty() && named.iter().all(|word| self.words.contains(*word))
    }

    /// A candidate's command with the arguments that its usage asks for, and how many of its own were dropped.
    pub fn refitted(&self, candidate: &Value) -> Option<(Value, usize)> {
        let args = Arguments::read(candidate).ok()?.args;
        let command = command_of(&args);
        let own = self.pages.get(command).filter(|_| !command.is_empty())?;
        let above = || Usage::of(command, &self.pages[&command[..command.len() - 1]], false);
        let usage = Usage::of(command, own, true).or_else(above)?;
        let fitted = usage.fit(&args[command.len()..]);
        let args = Value::from([command, &fitted.args].concat());
        let mut whole = candidate.clone();
        match whole.get_mut("args") {
            Some(own) => *own = args,
            None => whole = args,
        }
        Some((whole, fitted.dropped))
    }
}
