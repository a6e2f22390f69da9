//! Repeats a case as overlapped trials, each with its own device and folder, to measure a retry curve.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use clivet_suites::Case;
use clivet_suites::backoff::Backoff;

use super::assess::Checked;
use super::scope::Scope;
use super::session::{Placed, Role, Session};
use super::tally::Stop;
use crate::judge::Unjudged;
use crate::judge::backoff::rounds::{self, ROUNDS};
use crate::judge::backoff::{self, Gaps, Refusals, Trial};
use crate::observation::{Cause, Ending, Observation};
use crate::plan::Plan;
use crate::process::gate::Slot;
use crate::process::interrupt;

/// A runtime goes on warming up after its first request. Another start-up then would stretch its first gaps.
const WARM_UP: Duration = Duration::from_millis(200);
const LONGEST_HOLD: Duration = Duration::from_secs(2);
/// A storm has shown all there is to see by then.
const MOST_REFUSALS: usize = 2000;
const HOLD: Duration = Duration::from_millis(150);
const TICK: Duration = Duration::from_millis(10);

/// What a trial's device has refused so far.
#[derive(Clone, Default)]
struct Progress(Arc<Mutex<Refusals>>);

impl Progress {
    fn get(&self) -> MutexGuard<'_, Refusals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Session<'a> {
    /// The session's own run is the first trial, and the one that the step's other checks judge.
    pub(super) fn run_trials(&mut self, placed: Placed<'a>, wanted: &Backoff) -> Result<(), Stop> {
        let series = Series {
            plan: self.plan,
            case: self.case,
            rank: self.rank,
            wrong_guesses: self.scope.wrong_guesses.clone(),
            wanted,
            own_seat_taken: AtomicBool::new(true),
            first: Progress::default(),
            first_ended: Mutex::default(),
        };
        let (own, trials) = thread::scope(|scope| {
            let others = thread::Builder::new().spawn_scoped(scope, || series.run());
            let own = self.trial(placed, wanted, &series.first);
            let trial = own.as_ref().map(trial_of).map_err(Stop::clone);
            *series.first_ended() = Some(trial);
            series.own_seat_taken.store(false, Ordering::Relaxed);
            (own, others.map_err(Stop::without_thread).and_then(join))
        });
        let (mut observation, trials) = (own?, trials?);
        if placed.step.exit.is_some()
            && observation.run.ending == Ending::EndedByUs(Cause::Dismissed)
        {
            observation.run.ending = Ending::EndedByUs(Cause::Timeout);
        }
        let (ending, reached) = (observation.run.ending, trial_of(&observation).is_some());
        let assessed = self.assess(placed, observation);
        if !matches!(assessed, Ok(()) | Err(Stop::Failed)) {
            return assessed;
        }
        let judged = if !reached {
            self.tally.void();
            Err(Unjudged(format!(
                "the program made no request that the device could refuse ({ending})"
            )))
        } else if trials.len() < ROUNDS[0] {
            Err(Unjudged("the program reached the device in some trials only; can several copies of it run at once?".into()))
        } else {
            let verdict = backoff::check(wanted, &trials, series.parallel_requests(&trials)?);
            self.tally.backoff = verdict.curve;
            self.tally.notes.extend(verdict.notes);
            verdict.judged
        };
        self.tally.stopped_by_timing |= reached && judged.is_err() && self.plan.selected.len() > 1;
        let outcome = Checked {
            clause: wanted.clause.as_ref(),
            offset: placed.step.offset,
            judged,
        };
        self.record(placed, self.runs.len().checked_sub(1), vec![outcome])?;
        assessed
    }

    fn trial(
        &mut self,
        placed: Placed,
        wanted: &Backoff,
        progress: &Progress,
    ) -> Result<Observation, Stop> {
        let most_refusals = wanted
            .max_attempts
            .map_or(0, |most| most.get().saturating_mul(2));
        let (asked, mut started) = (Instant::now(), None);
        let mut dismiss = |scope: &Scope, slot: &mut Option<Slot>| {
            let Some(simulator) = &scope.simulator else {
                return true;
            };
            let started = *started.get_or_insert_with(|| {
                let from_ms = asked
                    .saturating_duration_since(simulator.epoch())
                    .as_secs_f64()
                    * 1000.0;
                let progress = progress.clone();
                simulator.observe(move |entry| {
                    if entry.at_ms >= from_ms {
                        progress.get().record(entry);
                    }
                });
                Instant::now()
            });
            let (epoch, refusals) = (simulator.epoch(), progress.get());
            let first = refusals
                .first_ms
                .map(|ms| epoch + Duration::from_secs_f64(ms / 1000.0));
            if first.is_some_and(|first| first.elapsed() > WARM_UP)
                || started.elapsed() > LONGEST_HOLD
            {
                *slot = None;
            }
            let patience = wanted.observation()
                + if first.is_some() {
                    Duration::ZERO
                } else {
                    LONGEST_HOLD
                };
            first.unwrap_or(started).elapsed() > patience
                || refusals.count > MOST_REFUSALS.max(most_refusals)
        };
        let observation = self.observe(placed, &mut dismiss);
        self.slot = None;
        observation
    }
}

/// Nothing, if no request was refused.
fn trial_of(observation: &Observation) -> Option<Trial> {
    let mut refusals = Refusals::default();
    observation
        .journal
        .iter()
        .for_each(|entry| refusals.record(entry));
    let run = &observation.run;
    (refusals.count > 0).then(|| Trial {
        refusals: refusals.of_main_request(),
        requests: refusals.count,
        all_differ: !refusals.has_repeat,
        ended_ms: run
            .ended
            .saturating_duration_since(observation.device_epoch)
            .as_secs_f64()
            * 1000.0,
        dismissed: matches!(run.ending, Ending::EndedByUs(_)),
    })
}

type Ended = Result<Option<Trial>, Stop>;

/// The trials of one step.
struct Series<'s> {
    plan: &'s Plan,
    case: &'s Case,
    rank: usize,
    wrong_guesses: Vec<String>,
    wanted: &'s Backoff,
    /// The case's own place among the `--jobs`, which serves one trial after another.
    own_seat_taken: AtomicBool,
    first: Progress,
    first_ended: Mutex<Option<Ended>>,
}

impl Series<'_> {
    fn first_ended(&self) -> MutexGuard<'_, Option<Ended>> {
        self.first_ended
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts trials until they settle the curve. Returns those that reached the device.
    fn run(&self) -> Result<Vec<Trial>, Stop> {
        let measures = self.wanted.retry_after.is_none();
        thread::scope(|scope| {
            let (mut progress, mut running) = (vec![self.first.clone()], Vec::new());
            let (mut round, mut trials, mut first_is_open) = (0, Vec::new(), true);
            loop {
                if interrupt::received().is_some() {
                    return Err(Stop::interrupted());
                }
                while progress.len() < ROUNDS[round] {
                    let seat = self.plan.seats.try_take();
                    if seat.is_none() && self.own_seat_taken.swap(true, Ordering::Relaxed) {
                        break;
                    }
                    let own = Progress::default();
                    progress.push(own.clone());
                    let trial = move || {
                        let ended = self.fresh_trial(self.wanted, Duration::ZERO, &own);
                        if seat.is_none() {
                            self.own_seat_taken.store(false, Ordering::Relaxed);
                        }
                        drop(seat);
                        ended
                    };
                    running.push(
                        thread::Builder::new()
                            .spawn_scoped(scope, trial)
                            .map_err(Stop::without_thread)?,
                    );
                }
                thread::sleep(TICK);
                if let Some(ended) = self.first_ended().take() {
                    first_is_open = false;
                    trials.extend(ended?);
                }
                for ended in running.extract_if(.., |thread| thread.is_finished()) {
                    trials.extend(join(ended)?);
                }
                let may_go_on = measures && round + 1 < ROUNDS.len();
                if first_is_open || !running.is_empty() || progress.len() < ROUNDS[round] {
                    round += usize::from(may_go_on && round == 0 && shows_jitter(&progress));
                } else if may_go_on
                    && trials.len() >= ROUNDS[0]
                    && rounds::needs_more(&backoff::gaps_of(&trials, 1).trials)
                {
                    round += 1;
                } else {
                    return Ok(trials);
                }
            }
        })
    }

    /// An instant refusal makes parallel requests look like retries, so one more trial holds it back.
    /// The others cannot, as that would shorten the waits of a client that keeps a fixed beat.
    fn parallel_requests(&self, trials: &[Trial]) -> Result<usize, Stop> {
        if !backoff::gaps_of(trials, 1).may_be_parallel() {
            return Ok(1);
        }
        let briefly = Backoff {
            observe: Some(HOLD.into()),
            ..Backoff::default()
        };
        let held = self.fresh_trial(&briefly, HOLD, &Progress::default())?;
        Ok(held.map_or(1, |trial| backoff::parallel(&trial.refusals)))
    }

    /// Runs the case afresh, as far as the step, whose refusals come `delay` later. Only its retries count.
    fn fresh_trial(&self, wanted: &Backoff, delay: Duration, progress: &Progress) -> Ended {
        let index = self
            .case
            .step
            .iter()
            .take_while(|step| step.backoff.is_none())
            .count();
        let mut case = self.case.clone();
        let scripts = case
            .step
            .iter_mut()
            .flat_map(|step| &mut step.value.sim)
            .chain(&mut case.sim);
        for fault in scripts.flat_map(|script| &mut script.fault) {
            if fault.status.is_some() && !delay.is_zero() {
                fault.delay = Some((fault.delay.unwrap_or_default().get() + delay).into());
            }
        }
        let mut session = Session::new(self.plan, &case, self.rank, None);
        session.scope.wrong_guesses.clone_from(&self.wrong_guesses);
        let steps = session.steps(Role::Judged);
        let observed = session
            .open()
            .and_then(|()| {
                steps[..index]
                    .iter()
                    .try_for_each(|&earlier| session.step(earlier))
            })
            .and_then(|()| {
                session.with_values(steps[index].step, |session| {
                    session.trial(steps[index], wanted, progress)
                })
            });
        session.close();
        match observed {
            Ok(observation) => Ok(trial_of(&observation)),
            Err(error @ Stop::Error(_)) => Err(error),
            Err(_) => Ok(None),
        }
    }
}

/// Waiting for the first round to end would add its whole length to the run.
fn shows_jitter(progress: &[Progress]) -> bool {
    const EARLY: usize = 200;
    let early = |progress: &Progress| {
        Some(progress.get())
            .filter(|refusals| refusals.count < EARLY)
            .map(|refusals| refusals.of_main_request())
    };
    let so_far: Vec<_> = progress
        .iter()
        .filter_map(early)
        .filter(|refusals| refusals.len() > 1)
        .collect();
    rounds::shows_jitter(&Gaps::of(so_far.iter().map(Vec::as_slice), 1).trials)
}

fn join<T>(thread: ScopedJoinHandle<Result<T, Stop>>) -> Result<T, Stop> {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
