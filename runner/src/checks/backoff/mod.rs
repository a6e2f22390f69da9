//! The named check `backoff`, which measures a retry curve over several trials.

mod attempts;
mod bounds;
#[cfg(feature = "cli")]
mod comparison;
mod curve;
mod fit;
mod jitter;
mod judge;
mod refusals;
mod rounds;
mod series;

use std::time::Instant;

use clivet_suites::Rule;
use clivet_suites::checks::backoff::Backoff;

#[cfg(feature = "cli")]
pub use self::comparison::compare;
use self::judge::Measurement;
use self::refusals::Trial;
use self::rounds::ROUNDS;
use self::series::Series;
use crate::case::{Driver, Signs, StepRun, Stop, Trials};
use crate::judge::{Cutoff, Unjudged};
use crate::observation::Observation;

impl Driver for Backoff {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let series = Series::new(Trials::of(step), self);
        let (observation, trials) = series.run(step)?;
        let (ending, own) = (observation.run.ending, Trial::of(&observation));
        let soonest = own
            .as_ref()
            .and_then(|own| soonest_retry(own, &observation));
        let may_bypass_proxy = observation.is_intercepted && observation.first_contact().is_none();
        let assessed = step.assess(observation, Cutoff::ExitUnknown);
        if !matches!(assessed, Ok(()) | Err(Stop::Failed)) {
            return assessed;
        }
        let judged = if own.is_none() {
            step.tally.void();
            Err(Unjudged(match may_bypass_proxy {
                true => format!("{} ({ending})", Signs::PROXY_IGNORED),
                false => {
                    format!("the program made no request that the simulator refused ({ending})")
                }
            }))
        } else if trials.len() < ROUNDS[0] {
            let why = "the program reached the simulator in some trials only; if several copies of it cannot run at once, give --jobs 1";
            Err(Unjudged(why.into()))
        } else {
            let Measurement {
                mut judged,
                mut curve,
                notes,
            } = judge::check(self, &trials, series.parallel_requests(&trials)?);
            for breach in judged.iter_mut().flatten() {
                breach.moment = soonest.filter(|_| {
                    matches!(
                        breach.rule,
                        Rule::RetryStorm | Rule::MinGap | Rule::RetryAfter
                    )
                });
            }
            notes.into_iter().for_each(|note| step.evidence.note(note));
            let request = trials[0].request.clone();
            step.evidence.attach(move |report, secrets| {
                curve.request = Some(secrets.hide(&request));
                report.backoff = Some(curve);
            });
            judged
        };
        let is_among_others = step.scope().context.plan.selected.len() > 1;
        step.tally
            .suspect_load(own.is_some() && judged.is_err() && is_among_others);
        step.record(self.clause.as_ref(), step.latest_run(), judged)?;
        assessed
    }
}

/// When the retry with the shortest wait arrived.
fn soonest_retry(trial: &Trial, observation: &Observation) -> Option<Instant> {
    let retries = attempts::pairs(&trial.refusals, 1)
        .map(|(before, retry)| (retry.arrived_ms - before.refused_ms, retry.arrived_ms));
    let (_, arrived_ms) = retries.min_by(|one, other| one.0.total_cmp(&other.0))?;
    Some(observation.instant_of(arrived_ms))
}
