//! The named check `sweep`, which runs a step for each command in a catalog.

use std::time::Instant;

use clivet_suites::Form;
use clivet_suites::checks::sweep::{SWEPT, Sweep};
use serde_json::Value;

use super::catalog;
use crate::case::{Driver, RunOptions, Running, StepRun, Stop};
use crate::judge::Cutoff;
use crate::observation::Ending;

impl Driver for Sweep {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        if self.is_given_lines() {
            let lines = step.scope().value(&self.commands.as_str().into())?;
            return lines.as_array().into_iter().flatten().try_for_each(|line| {
                step.define(SWEPT, line.clone());
                step.run_once()
            });
        }
        let (commands, skipped) = commands_to_sweep(step, self)?;
        let mut misused = Vec::new();
        for words in &commands {
            step.define(SWEPT, words.clone().into());
            let mut waiting_since = None;
            let mut has_waited_enough = |running: &mut Running| {
                running.has_waited()
                    && self.patience.is_some_and(|patience| {
                        waiting_since.get_or_insert_with(Instant::now).elapsed() > patience.get()
                    })
            };
            let observation = step.observe(RunOptions {
                dismiss: Some(&mut has_waited_enough),
                ..RunOptions::default()
            })?;
            if self.usage_exit.map(Ending::Exit) == Some(observation.run.ending) {
                misused.push(words.join(" "));
            }
            let (runs, found) = (step.evidence.runs(), step.tally.breaches().count());
            step.assess(observation, Cutoff::Hang)?;
            // A report has no use for a hundred runs that went well.
            if step.tally.breaches().count() == found {
                step.evidence.truncate(runs);
            }
        }
        let mut note = format!("commands swept: {}, skipped: {skipped}", commands.len());
        if !misused.is_empty() {
            let (count, names) = (misused.len(), misused.join(", "));
            note +=
                &format!("; {count} ended in a usage error and may have proved nothing: {names}");
        }
        step.evidence.note(note);
        Ok(())
    }
}

/// Also gives the number that `skip` leaves out.
fn commands_to_sweep(step: &StepRun, sweep: &Sweep) -> Result<(Vec<Vec<String>>, usize), Stop> {
    let paths = Form::Short(sweep.commands.clone());
    let selected = step.select(&paths, "the commands to sweep could not be read")?;
    let mut skips = Vec::new();
    for skip in &sweep.skip {
        match step.scope().value(&skip.as_str().into())? {
            Value::Array(many) => skips.extend(many.iter().map(catalog::words)),
            one => skips.push(catalog::words(&one)),
        }
    }
    let named = selected.iter().map(catalog::words);
    let (skipped, commands): (Vec<_>, Vec<_>) = named
        .filter(|words| !words.is_empty())
        .partition(|words| skips.iter().any(|skip| words.starts_with(skip)));
    if commands.is_empty() {
        return Err(Stop::Inconclusive(format!(
            "there is no command to sweep in `{}`",
            sweep.commands
        )));
    }
    Ok((commands, skipped.len()))
}
