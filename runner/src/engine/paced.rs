//! Runs a caller under the `pacing` check, and ends one that would never stop.

use std::time::{Duration, Instant};

use clivet_suites::pacing::Pacing;

use super::assess::Checked;
use super::scope::Scope;
use super::session::{Placed, Session};
use super::tally::Stop;
use crate::judge::pacing::{self, Conduct};
use crate::observation::{Cause, Ending};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A caller that has broken a rule has shown its ways by then.
const MOST_CALLS: usize = 200;

impl<'a> Session<'a> {
    pub(super) fn run_paced(&mut self, placed: Placed<'a>, wanted: &Pacing) -> Result<(), Stop> {
        let (began, patience) = (Instant::now(), wanted.observe.get() + wanted.settle.get());
        let mut last_look = began;
        let mut has_seen_enough = |scope: &Scope, _: &mut _| {
            let Some(simulator) = scope
                .simulator
                .as_ref()
                .filter(|_| last_look.elapsed() > LOOK_EVERY)
            else {
                return false;
            };
            last_look = Instant::now();
            let conduct = pacing::check(wanted, &simulator.journal(), 0.0);
            let waited =
                |since_ms: f64| simulator.epoch().elapsed().as_secs_f64() - since_ms / 1000.0;
            conduct
                .waiting_since_ms
                .is_some_and(|since| waited(since) > patience.as_secs_f64())
                || (has_breach(&conduct)
                    && (conduct.calls > MOST_CALLS || began.elapsed() > patience))
        };
        let mut observation = self.observe(placed, &mut has_seen_enough)?;
        let offset = observation
            .device_epoch
            .saturating_duration_since(self.epoch);
        let conduct = pacing::check(wanted, &observation.journal, offset.as_secs_f64() * 1000.0);
        let ending = observation.run.ending;
        let out_of_time = ending == Ending::EndedByUs(Cause::Timeout);
        if out_of_time {
            // Taking long is no fault in a caller.
            observation.run.ending = Ending::EndedByUs(Cause::Dismissed);
        }
        let assessed = self.assess(placed, observation);
        if !matches!(assessed, Ok(()) | Err(Stop::Failed)) {
            return assessed;
        }
        if conduct.calls == 0 {
            self.tally.void();
            return Err(Stop::Inconclusive(format!(
                "the caller made no call to the device ({ending})"
            )));
        }
        let is_clean = !has_breach(&conduct);
        if is_clean && out_of_time {
            return Err(Stop::Inconclusive("the caller had kept the rules, but was still running at the time limit; give it longer with --timeout".into()));
        }
        if is_clean && ending == Ending::EndedByUs(Cause::Dismissed) {
            self.tally.notes.push(format!(
                "the caller was ended after it had waited {} for what never came",
                wanted.observe
            ));
        }
        self.tally.notes.extend(conduct.notes);
        let outcomes = conduct.tested.into_iter().map(|(clause, breach)| Checked {
            clause: Some(clause),
            offset: placed.step.offset,
            judged: Ok(breach.into_iter().collect()),
        });
        self.record(placed, self.runs.len().checked_sub(1), outcomes.collect())?;
        assessed
    }
}

fn has_breach(conduct: &Conduct) -> bool {
    conduct.tested.iter().any(|(_, breach)| breach.is_some())
}
