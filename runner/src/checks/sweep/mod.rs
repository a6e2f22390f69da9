//! The named check `sweep`, which runs a step for each of a program's commands.

mod command;
mod help;
mod probe;
mod search;
mod usage;

use clivet_suites::Form;
use clivet_suites::checks::sweep::Sweep;
use serde_json::Value;

use self::command::Command;
use self::probe::{DESCRIPTION, Prober, Trial};
use self::search::Search;
use crate::case::{Driver, Inspection, Scope, StepRun, Stop};
use crate::judge::Cutoff;
use crate::judge::framing::Framed;
use crate::observation::{Cause, Ending, Observation};

impl Driver for Sweep {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let mut prober = Prober::new(self.patience);
        let (commands, skipped) = commands_to_sweep(step, self, &mut prober)?;
        let search = Search::new(step.scope(), self, &step.placed.step.run)?;
        let (mut runs, mut idle, mut waiting, mut misused) = (vec![], vec![], vec![], vec![]);
        for command in &commands {
            let trial = match &search {
                Some(search) => match search.run(step, &mut prober, command)? {
                    Ok(trial) => trial,
                    Err(last) => {
                        idle.push((command, last));
                        continue;
                    }
                },
                None => prober.run(step, command, &command.line)?,
            };
            runs.push(trial.record.clone());
            let ending = trial.observation.run.ending;
            if self.usage_exit.map(Ending::Exit) == Some(ending) {
                misused.push(command);
            }
            // Such a command may be a stream, of which the mode says nothing.
            if search.is_some()
                && step.placed.step.mode.is_some()
                && ending == Ending::EndedByUs(Cause::Dismissed)
            {
                waiting.push(command);
            } else {
                assess(step, trial)?;
            }
        }
        step.publish("sweep", runs.into());
        if !self.optional && !self.is_given_lines() {
            let mut note = format!("commands swept: {}, skipped: {skipped}", commands.len());
            note += &naming(&waiting, "kept running, so their output was not judged");
            note += &naming(
                &misused,
                "ended in a usage error and may have proved nothing",
            );
            step.evidence.note(note);
        }
        if let Some(search) = search.filter(|_| !self.optional && !idle.is_empty()) {
            let why = search.advice(&idle);
            for clause in step.scope().context.case.needed_by() {
                step.tally.leave_untested(&clause, &why);
            }
        }
        Ok(())
    }

    fn inspect(
        &self,
        scope: &Scope,
        _: &Observation,
        _: &Framed,
    ) -> Result<Option<Inspection>, Stop> {
        let swept = scope.lookup(DESCRIPTION)?;
        Ok(Some(Inspection::Member(("swept", Ok(swept)))))
    }
}

/// What one command breaks does not spare the next.
fn assess(step: &mut StepRun, trial: Trial) -> Result<(), Stop> {
    let (runs, found) = (step.evidence.runs(), step.tally.breaches().count());
    // A search may have tried other lines since this one.
    for (name, value) in trial.values {
        step.define(name, value);
    }
    match step.assess(trial.observation, Cutoff::Hang) {
        Ok(()) | Err(Stop::Failed) => {}
        Err(stop) => return Err(stop),
    }
    // A report has no use for a hundred runs that went well.
    if step.tally.breaches().count() == found {
        step.evidence.truncate(runs);
    }
    Ok(())
}

fn naming(commands: &[&Command], what: &str) -> String {
    let names: Vec<String> = commands
        .iter()
        .map(|command| command.words.join(" "))
        .collect();
    match names.len() {
        0 => String::new(),
        count => format!("; {count} {what}: {}", names.join(", ")),
    }
}

/// Also gives the number that `skip` leaves out.
fn commands_to_sweep(
    step: &mut StepRun,
    sweep: &Sweep,
    prober: &mut Prober,
) -> Result<(Vec<Command>, usize), Stop> {
    let select = |step: &StepRun, path: &String| {
        let selected = step.select(
            &Form::Short(path.clone()),
            "the commands to sweep could not be read",
        )?;
        Ok::<Vec<_>, Stop>(selected.into_iter().filter_map(Command::selected).collect())
    };
    let mut commands = match sweep.is_given_lines() {
        true => Command::given(&step.scope().value(&sweep.commands.as_str().into())?),
        false => select(step, &sweep.commands)?,
    };
    let mut skips = Vec::new();
    for skip in &sweep.skip {
        match step.scope().value(&skip.as_str().into())? {
            Value::Array(many) => skips.extend(many.iter().map(super::catalog::words)),
            one => skips.push(super::catalog::words(&one)),
        }
    }
    let is_skipped = |words: &[String]| {
        skips
            .iter()
            .any(|skip| !skip.is_empty() && words.starts_with(skip))
    };
    if let Some(known) = &sweep.beyond {
        let known: Vec<_> = select(step, known)?
            .into_iter()
            .map(|command| command.words)
            .collect();
        let shown = help::beyond(&known, |group| match is_skipped(group) {
            true => Ok(String::new()),
            false => prober.help(step, group),
        })?;
        let is_new =
            |words: &Vec<String>| !commands.iter().any(|other| other.words.starts_with(words));
        let shown: Vec<_> = shown.into_iter().filter(is_new).collect();
        commands.extend(
            shown
                .into_iter()
                .filter_map(|words| Command::selected(words.into())),
        );
    }
    let count = commands.len();
    commands.retain(|command| !is_skipped(&command.words));
    if commands.is_empty() && !sweep.optional && !sweep.is_given_lines() {
        let why = format!("there is no command to sweep in `{}`", sweep.commands);
        return Err(Stop::Inconclusive(why));
    }
    let skipped = count - commands.len();
    Ok((commands, skipped))
}
