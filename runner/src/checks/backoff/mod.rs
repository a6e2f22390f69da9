//! The named check `backoff`, which measures a retry curve over several trials.

mod attempts;
mod bounds;
mod curve;
mod fit;
mod judge;
mod rounds;
mod series;

use clivet_suites::checks::backoff::Backoff;

use self::rounds::ROUNDS;
use self::series::{Series, trial_of};
use crate::case::{Driver, StepRun, Stop, Trials};
use crate::judge::{Cutoff, Unjudged};

impl Driver for Backoff {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let series = Series::new(Trials::of(step), self);
        let (observation, trials) = series.run(step)?;
        let (ending, reached) = (observation.run.ending, trial_of(&observation).is_some());
        let assessed = step.assess(observation, Cutoff::ExitUnknown);
        if !matches!(assessed, Ok(()) | Err(Stop::Failed)) {
            return assessed;
        }
        let judged = if !reached {
            step.tally.void();
            Err(Unjudged(format!(
                "the program made no request that the device could refuse ({ending})"
            )))
        } else if trials.len() < ROUNDS[0] {
            Err(Unjudged("the program reached the device in some trials only; can several copies of it run at once?".into()))
        } else {
            let verdict = judge::check(self, &trials, series.parallel_requests(&trials)?);
            step.evidence
                .attach(|report, _| report.backoff = verdict.curve);
            verdict
                .notes
                .into_iter()
                .for_each(|note| step.evidence.note(note));
            verdict.judged
        };
        let is_among_others = step.scope().context.plan.selected.len() > 1;
        step.tally
            .suspect_load(reached && judged.is_err() && is_among_others);
        step.record(self.clause.as_ref(), step.latest_run(), judged)?;
        assessed
    }
}
