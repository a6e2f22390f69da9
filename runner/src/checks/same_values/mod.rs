//! The named check `same-values`, which runs a step with and without its stimulus in turn.

mod judge;
mod summary;

use std::collections::BTreeMap;

use clivet_suites::checks::same_values::SameValues;

use self::judge::Differences;
use self::summary::Summary;
use crate::case::{Driver, RunOptions, StepRun, Stop};
use crate::judge::{Cutoff, Unjudged};
use crate::observation::{Ending, Run};

/// A value that is decided by a coin survives this many rounds once in 30,000 times.
const ROUNDS: usize = 7;

impl Driver for SameValues {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let observation = step.observe(RunOptions::default())?;
        let (ending, summary) = (observation.run.ending, summarise(&observation.run));
        let is_framed = !observation.run.stdout.readings.is_empty();
        step.assess(observation, Cutoff::Hang)?;
        let (clause, evidence) = (self.clause.as_ref(), step.latest_run());
        if !is_framed {
            let why = "`same-values` needs an assertion that frames stdout as JSON";
            return step.record(clause, evidence, Err(Unjudged(why.into())));
        }
        // Broken JSON and a changed exit are for the step's own assertions. The clause then stays untested.
        let differences = match summary {
            Some(summary) => compare(step, ending, &summary)?,
            None => None,
        };
        differences.map_or(Ok(()), |found| {
            step.record(clause, evidence, Ok(found.breaches(self.texts_only_warn)))
        })
    }
}

/// Runs the step until no difference is left, or those that are left cannot be chance.
fn compare(
    step: &mut StepRun,
    ending: Ending,
    first: &Summary,
) -> Result<Option<Differences>, Stop> {
    let (stimulated, mut bare) = (step.placed, step.placed.step.clone());
    (bare.env, bare.tty, bare.stdin) = (BTreeMap::new(), None, None);
    let mut plain = stimulated;
    plain.step = &bare;
    let mut run = |placed| {
        let run = step.sandbox.run(placed, RunOptions::default())?.run;
        Ok::<_, Stop>(summarise(&run).filter(|_| run.ending == ending))
    };
    let Some(without) = run(plain)? else {
        return Ok(None);
    };
    let mut differences = Differences::between(&without, first);
    for is_stimulated in [true, false].repeat(ROUNDS) {
        if differences.is_empty() {
            break;
        }
        match run(if is_stimulated { stimulated } else { plain })? {
            Some(again) => differences.keep_repeated(&again, is_stimulated),
            None => return Ok(None),
        }
    }
    Ok(Some(differences))
}

/// Only of a run that exited, and printed nothing but JSON.
fn summarise(run: &Run) -> Option<Summary> {
    let mut readings = run.stdout.readings.iter();
    let is_json = readings.any(|(.., reading)| reading.readable && reading.limit.is_none());
    let has_exited = matches!(run.ending, Ending::Exit(_));
    run.stdout
        .whole()
        .filter(|_| is_json && has_exited)
        .map(Summary::of)
}
