//! The named check `pacing`, which watches a caller and ends one that would never stop.

mod calls;
mod judge;
mod reads;
mod writes;

use std::time::{Duration, Instant};

use clivet_simulator::Simulator;
use clivet_suites::checks::pacing::Pacing;

use self::judge::Conduct;
use crate::case::{Driver, RunOptions, Running, StepRun, Stop};
use crate::judge::Cutoff;
use crate::observation::{Cause, Ending};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A caller that has broken a rule has shown its ways by then.
const MOST_CALLS: usize = 200;

impl Driver for Pacing {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let (began, mut last_look) = (Instant::now(), Instant::now());
        let mut dismiss = |running: &mut Running| {
            let Some(simulator) = running
                .simulator
                .filter(|_| last_look.elapsed() > LOOK_EVERY)
            else {
                return false;
            };
            last_look = Instant::now();
            has_seen_enough(self, simulator, began)
        };
        let observation = step.observe(RunOptions {
            dismiss: Some(&mut dismiss),
            ..RunOptions::default()
        })?;
        let offset = observation
            .device_epoch
            .saturating_duration_since(step.sandbox.epoch);
        let conduct = judge::check(self, &observation.journal, offset.as_secs_f64() * 1000.0);
        let ending = observation.run.ending;
        let assessed = step.assess(observation, Cutoff::Harmless);
        if !matches!(assessed, Ok(()) | Err(Stop::Failed)) {
            return assessed;
        }
        if conduct.calls == 0 {
            step.tally.void();
            return Err(Stop::Inconclusive(format!(
                "the caller made no call to the device ({ending})"
            )));
        }
        match ending {
            _ if has_breach(&conduct) => {}
            Ending::EndedByUs(Cause::Timeout) => {
                let why = "the caller had kept the rules, but was still running at the time limit; give it longer with --timeout";
                return Err(Stop::Inconclusive(why.into()));
            }
            Ending::EndedByUs(Cause::Dismissed) => {
                step.evidence.note(format!(
                    "the caller was ended after it had waited {} for what never came",
                    self.observe
                ));
            }
            _ => {}
        }
        conduct
            .notes
            .into_iter()
            .for_each(|note| step.evidence.note(note));
        for (clause, breach) in conduct.tested {
            step.record(
                Some(clause),
                step.latest_run(),
                Ok(breach.into_iter().collect()),
            )?;
        }
        assessed
    }
}

fn has_seen_enough(wanted: &Pacing, simulator: &Simulator, began: Instant) -> bool {
    let patience = wanted.observe.get() + wanted.settle.get();
    let conduct = judge::check(wanted, &simulator.journal(), 0.0);
    let waited = |since_ms: f64| simulator.epoch().elapsed().as_secs_f64() - since_ms / 1000.0;
    conduct
        .waiting_since_ms
        .is_some_and(|since| waited(since) > patience.as_secs_f64())
        || (has_breach(&conduct) && (conduct.calls > MOST_CALLS || began.elapsed() > patience))
}

fn has_breach(conduct: &Conduct) -> bool {
    conduct.tested.iter().any(|(_, breach)| breach.is_some())
}
