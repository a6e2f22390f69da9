//! Turns a step into the process to start.

use std::env;
use std::ffi::{OsStr, OsString};
use std::time::Duration;

use clivet_simulator::Simulator;
use clivet_suites::assertion::{Framing, Stream, StreamTest};
use clivet_suites::placeholder::{self, Builtin, as_text};
use clivet_suites::step::Channel;
use clivet_suites::{Arguments, BindingKind, Step};
use serde_json::Value;

use super::context::Placed;
use super::expectation::{allowed_exits, mode_assertions};
use super::scope::Scope;
use super::stop::Stop;
use crate::judge::{Exits, Wanted, framing};
use crate::observation::Wants;
use crate::process::launch::{Input, Launch};
use crate::process::scratch::Workdir;
use crate::program;

/// For a step of an isolated run, when neither it, the target nor the contract gives a time limit.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// The step's `with` is already in scope. `more` goes after its `run`.
pub fn launch(
    scope: &mut Scope,
    placed: Placed,
    more: &[String],
    wanted: &Wanted,
) -> Result<Launch, Stop> {
    let (plan, step) = (scope.context.plan, &placed.step.value);
    let mut launch = Launch {
        stdin: if plan.options.in_place {
            Input::Inherited
        } else {
            Input::Empty
        },
        terminal: [Channel::Stdin, Channel::Stdout, Channel::Stderr]
            .map(|channel| step.is_on_terminal(channel)),
        reader: step.reader,
        signal: step.signal,
        endless: step.endless,
        wants: wants(scope, step, wanted)?,
        ..Launch::default()
    };
    let timeout = step
        .timeout
        .or(plan.target.timeout)
        .or(plan.suite.contract.timeout)
        .map(|span| span.get());
    launch.timeout = timeout.or((!plan.options.in_place).then_some(DEFAULT_TIMEOUT));
    if !plan.options.in_place {
        isolate(scope, step, &mut launch)?;
    }
    add_words(scope, placed, more, &mut launch)?;
    for (name, value) in &step.env {
        launch.env.insert(name.into(), scope.text(value)?.into());
    }
    if let Some(stdin) = step.stdin.as_ref().map(|stdin| stdin.long()) {
        launch.stdin = Input::Text {
            bytes: scope.text(&stdin.text)?.into(),
            stay_open: stdin.open,
        };
    }
    // Last, because any of the texts above may be the first to name the device.
    scope.change_simulator(step.sim.as_ref())?;
    intercept(scope, &mut launch);
    if let Some(guarded) = plan.guarded.as_ref().filter(|_| !placed.is_of_target) {
        launch.guard = Some(guarded.guard.rules(&scope.scratch()?.root, scope.ports()));
    }
    Ok(launch)
}

/// Sends the program through the simulator, if that is to be its proxy. A variable that was set for
/// this program on purpose stays, but one that it only inherits gives way.
fn intercept(scope: &Scope, launch: &mut Launch) {
    let plan = scope.context.plan;
    for (name, ours) in scope.simulator.iter().flat_map(Simulator::environment) {
        launch.wants[1].has_notices = true;
        let of_caller = || env::var_os(&name).filter(|_| plan.options.in_place);
        let own = launch.env.get(OsStr::new(&name));
        let value = match own.cloned().or_else(of_caller) {
            // A list of options, as Java's, holds both.
            Some(its) if name.ends_with("_OPTIONS") => [its, ours.into()].join(OsStr::new(" ")),
            _ if own.is_some() && own != plan.environment.get(OsStr::new(&name)) => continue,
            _ => ours.into(),
        };
        launch.env.insert(name.into(), value);
    }
}

fn isolate(scope: &Scope, step: &Step, launch: &mut Launch) -> Result<(), Stop> {
    let (plan, scratch) = (scope.context.plan, scope.scratch()?);
    scratch.enter(launch);
    launch.env.extend(plan.environment.clone());
    for (name, value) in plan.suite.contract.env.iter().chain(&plan.target.env) {
        launch.env.insert(name.into(), scope.text(value)?.into());
    }
    for (name, value) in &plan.options.env {
        launch.env.insert(
            name.into(),
            users_word(scope, value.as_ref(), |builtin| builtin.is_of_simulator())?,
        );
    }
    let folder = step.cwd.as_ref().map(|cwd| scope.text(cwd)).transpose()?;
    let folder = folder
        .map(|cwd| {
            scratch
                .resolve(&cwd)
                .ok()
                .filter(|path| path.is_dir())
                .ok_or(cwd)
        })
        .transpose();
    let folder = folder.map_err(|cwd| {
        Stop::Inconclusive(format!(
            "there is no folder `{cwd}` in the scratch folder to start in"
        ))
    })?;
    launch.folder = folder.or(launch.folder.take());
    Ok(())
}

fn add_words(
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

fn users_word(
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

/// Which rules apply depends on the exit, so the streams are read for every exit that may come.
pub fn wants(scope: &Scope, step: &Step, wanted: &Wanted) -> Result<[Wants; 2], Stop> {
    let mut wants: [Wants; 2] = Default::default();
    let allowed = allowed_exits(scope, step)?;
    let contract = &scope.context.plan.suite.contract;
    wants[0].decisive = true;
    for success in [true, false] {
        let assertions = mode_assertions(contract, step, success).chain(step.assertions());
        let tests: Vec<&StreamTest> = assertions
            .filter_map(|assertion| assertion.stream_test())
            .collect();
        tests
            .iter()
            .for_each(|test| framing::prepare(test, &mut wants));
        let possible = Exits::allow(allowed.as_ref(), contract, success);
        let is_json = |test: &&StreamTest| {
            test.on == Stream::Stdout
                && matches!(
                    test.framing,
                    Some(Framing::Document | Framing::Lines | Framing::Json)
                )
        };
        wants[0].decisive &= !possible || tests.iter().any(is_json);
    }
    for (wants, name) in wants.iter_mut().zip(framing::NAMES) {
        wants.whole |= wanted.includes(name)
            || wanted.includes("either")
            || wanted.includes("text")
            || step.checks.iter().any(|check| check.reads_output());
    }
    // The caller's own job is not ended for the size of its log.
    wants[1].endless = scope.context.plan.options.in_place;
    Ok(wants)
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
