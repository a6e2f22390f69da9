//! Turns the words of a step, with their bindings and placeholders, into a command line.

use std::ffi::{OsStr, OsString};

use clivet_suites::placeholder::{self, Builtin, as_text};
use clivet_suites::{Arguments, BindingKind, Step};
use serde_json::Value;

use super::context::Placed;
use super::scope::Scope;
use super::stop::Stop;
use crate::process::launch::{Input, Launch};
use crate::process::scratch::Workdir;
use crate::program;

pub fn add_words(
    scope: &Scope,
    placed: Placed,
    more: &[String],
    launch: &mut Launch,
) -> Result<(), Stop> {
    let (plan, Placed { step, folder, .. }) = (scope.context.plan, placed);
    let mut own_words = step.run.iter().chain(more);
    if let Some(words) = &step.program {
        words
            .iter()
            .try_for_each(|word| add_word(scope, word, launch))?;
        let copied = plan.workdir.as_ref().map(|workdir| workdir.root());
        for (word, folder) in launch.argv.iter_mut().zip(folder.iter().cycle()) {
            *word = program::anchored(word, folder, copied, false);
        }
        return own_words.try_for_each(|word| add_word(scope, word, launch));
    }
    let from_file = plan.options.command.is_empty();
    for word in &plan.command {
        let expands = |builtin: Builtin| match plan.options.in_place {
            true => plan.options.sim.is_some() && builtin.is_of_simulator(),
            false => from_file || builtin.is_of_simulator(),
        };
        let word = users_word(scope, word, expands)?;
        // A word that names a file of the workdir must still find it from another folder.
        let workdir = plan.workdir.as_ref().filter(|_| step.cwd.is_some());
        let anchored =
            |workdir: &Workdir| program::anchored(&word, workdir.root(), None, from_file);
        launch.argv.push(match workdir.map(anchored) {
            Some(file) if file != word => scope.scratch()?.dir.join(word).into(),
            _ => word,
        });
    }
    own_words.try_for_each(|word| add_word(scope, word, launch))?;
    let every_run = plan
        .suite
        .contract
        .bindings()
        .into_iter()
        .filter(|(_, binding)| binding.every_run);
    every_run
        .into_iter()
        .try_for_each(|(name, _)| add_word(scope, &format!("{{{name}}}"), launch))
}

pub fn users_word(
    scope: &Scope,
    word: &OsStr,
    expands: impl Fn(Builtin<'_>) -> bool,
) -> Result<OsString, Stop> {
    word.to_str().map_or(Ok(word.into()), |text| {
        scope.users_text(text, expands).map(OsString::from)
    })
}

fn add_word(scope: &Scope, word: &str, launch: &mut Launch) -> Result<(), Stop> {
    let Some(name) = placeholder::whole(word) else {
        launch.argv.push(scope.text(word)?.into());
        return Ok(());
    };
    let value = scope.lookup(name)?;
    let mut tables = Vec::new();
    let end = launch.argv.len();
    match value {
        Value::Object(_) if !is_arguments(scope, name, &value) => {
            launch.argv.push(as_text(&value).into())
        }
        _ => launch
            .argv
            .extend(unpack(&value, &mut tables).into_iter().map(OsString::from)),
    }
    for table in tables {
        let env = table["env"].as_object().into_iter().flatten();
        launch
            .env
            .extend(env.map(|(name, value)| (name.into(), as_text(value).into())));
        if let Some(text) = table.get("stdin") {
            launch.stdin = Input::Text {
                bytes: as_text(text).into(),
                stay_open: false,
            };
        }
    }
    if value["ahead"] == true && is_arguments(scope, name, &value) {
        let first = scope.context.plan.command.len().min(end);
        launch.argv[first..].rotate_left(end - first);
    }
    Ok(())
}

/// Whether a table says how to run a command. Any other stands for its JSON text.
fn is_arguments(scope: &Scope, name: &str, table: &Value) -> bool {
    match scope.context.plan.suite.contract.binding.get(name) {
        Some(binding) => binding.kind == BindingKind::Args,
        None => {
            has_args(table)
                || scope
                    .context
                    .bound(name)
                    .is_some_and(|member| Arguments::read(member).is_ok())
        }
    }
}

fn has_args(table: &Value) -> bool {
    let keys = || table.as_object().into_iter().flat_map(|table| table.keys());
    table["args"].is_array() && keys().all(|key| Arguments::KEYS.contains(&key.as_str()))
}

/// The words of an expanded value. Each table of arguments in it is added to `tables`.
fn unpack<'v>(value: &'v Value, tables: &mut Vec<&'v Value>) -> Vec<String> {
    match value {
        Value::Array(items) => {
            let words = items.iter().flat_map(|item| match item {
                Value::Object(_) if !has_args(item) => vec![as_text(item)],
                _ => unpack(item, tables),
            });
            words.collect()
        }
        Value::Object(table) => {
            let words = table.get("args").map(|args| unpack(args, tables));
            tables.push(value);
            words.unwrap_or_default()
        }
        word => vec![as_text(word)],
    }
}

/// The words of an expanded value.
pub fn flattened(value: &Value) -> Vec<String> {
    unpack(value, &mut Vec::new())
}

/// The `before` steps of what a step's words name, expanded, each list with that name.
pub fn preparations(scope: &Scope, step: &Step) -> Result<Vec<(String, Value)>, Stop> {
    let contract = &scope.context.plan.suite.contract;
    let every_run = contract.bindings().into_iter();
    let every_run = every_run.filter(|(_, binding)| binding.every_run && step.program.is_none());
    let words = step.program.iter().flatten().chain(&step.run);
    let named = words.filter_map(|word| placeholder::whole(word));
    let mut found = Vec::new();
    for name in every_run.map(|(name, _)| name.as_str()).chain(named) {
        let (value, mut tables) = (scope.lookup(name)?, Vec::new());
        if !value.is_object() || is_arguments(scope, name, &value) {
            unpack(&value, &mut tables);
        }
        let lists = tables.into_iter().filter_map(|table| table.get("before"));
        found.extend(lists.map(|before| (name.to_owned(), before.clone())));
    }
    Ok(found)
}

/// The words that these stand for, as in a step's `run`.
pub fn words(scope: &Scope, written: &[String]) -> Result<Vec<String>, Stop> {
    let mut launch = Launch::default();
    written
        .iter()
        .try_for_each(|word| add_word(scope, word, &mut launch))?;
    Ok(launch
        .argv
        .iter()
        .map(|word| word.to_string_lossy().into())
        .collect())
}
