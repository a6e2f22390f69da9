//! What comes ahead of a step's own run: its scratch folder, its files, and the `before` steps of its bindings.

use clivet_suites::{At, Preparation, Step, placeholder};
use serde::Deserialize;
use serde_json::Value;

use super::context::{Placed, Role};
use super::expectation::allowed_exits;
use super::sandbox::{RunOptions, Sandbox};
use super::scope::Scope;
use super::stop::Stop;
use super::words;
use crate::evidence::Evidence;
use crate::observation::Ending;

pub fn prepare(sandbox: &mut Sandbox, evidence: &mut Evidence, placed: Placed) -> Result<(), Stop> {
    if placed.step.fresh {
        sandbox.prepared.clear();
    }
    lay_out(&sandbox.scope, placed.step)?;
    for (name, before) in words::preparations(&sandbox.scope, placed.step)? {
        if sandbox.prepared.contains(&before) {
            continue;
        }
        for written in before.as_array().into_iter().flatten() {
            let step = step_of(written, placed.step).map_err(Stop::Error)?;
            run(sandbox, evidence, &step, &name)?;
        }
        sandbox.prepared.push(before);
    }
    Ok(())
}

fn lay_out(scope: &Scope, step: &Step) -> Result<(), Stop> {
    let Some(scratch) = &scope.scratch else {
        return Ok(());
    };
    if step.fresh {
        scratch.renew().map_err(|error| {
            Stop::Error(format!("the scratch folder could not be renewed: {error}"))
        })?;
    }
    for (name, file) in &step.files {
        let (name, file) = (scope.text(name)?, file.long());
        if file.keep && scratch.resolve(&name).is_ok_and(|path| path.exists()) {
            continue;
        }
        scratch
            .write(&name, &scope.text(&file.text)?, file.mode)
            .map_err(|error| Stop::Error(format!("writing `{name}`: {error}")))?;
    }
    Ok(())
}

/// It starts in the folder, and with the variables, of the step that it prepares.
fn step_of(expanded: &Value, prepared: &Step) -> Result<At<Step>, String> {
    let mut literal = escaped(expanded);
    for key in ["run", "program"] {
        if let Some(words) = literal.get_mut(key) {
            *words = words::flattened(words).into();
        }
    }
    let mut step: Step = Preparation::deserialize(literal)
        .map_err(|error| error.to_string())?
        .into();
    step.env = prepared.env.clone().into_iter().chain(step.env).collect();
    step.cwd.clone_from(&prepared.cwd);
    Ok(step.into())
}

/// A value is never expanded twice.
fn escaped(value: &Value) -> Value {
    let escape = |text: &str| placeholder::escape(text, |_| true);
    match value {
        Value::String(text) => escape(text).into(),
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (escape(key), escaped(member)))
            .collect(),
        other => other.clone(),
    }
}

fn run(
    sandbox: &mut Sandbox,
    evidence: &mut Evidence,
    step: &At<Step>,
    name: &str,
) -> Result<(), Stop> {
    let target = &sandbox.scope.context.plan.target;
    let placed = Placed {
        step,
        source: &target.source,
        folder: Some(target.folder()),
        role: Role::Setup,
        is_of_target: true,
    };
    lay_out(&sandbox.scope, step)?;
    let observation = sandbox.run(placed, RunOptions::default())?;
    let ending = observation.run.ending;
    if ended_well(&sandbox.scope, step, ending)? {
        return Ok(());
    }
    evidence.keep(observation, Default::default());
    Err(Stop::Inconclusive(format!(
        "a step in `before` of `{name}` failed: {ending}"
    )))
}

fn ended_well(scope: &Scope, step: &Step, ending: Ending) -> Result<bool, Stop> {
    let codes = allowed_exits(scope, step)?.map_or(vec![0], |exits| exits.codes);
    Ok(matches!(ending, Ending::Exit(code) if codes.contains(&code)))
}
