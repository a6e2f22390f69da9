//! Turns a step into the process to start.

use std::env;
use std::ffi::OsStr;
use std::time::Duration;

use clivet_simulator::Simulator;
use clivet_suites::Step;
use clivet_suites::assertion::{Framing, Stream, StreamTest};
use clivet_suites::step::Channel;

use super::context::Placed;
use super::expectation::{allowed_exits, mode_assertions};
use super::scope::Scope;
use super::stop::Stop;
use super::words::{add_words, users_word};
use crate::judge::{Exits, Wanted, framing};
use crate::observation::Wants;
use crate::process::launch::{Input, Launch};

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
