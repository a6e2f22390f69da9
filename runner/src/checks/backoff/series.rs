//! Runs trials, overlapped, until they settle the retry curve.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use clivet_simulator::{Script, Simulator};
use clivet_suites::checks::backoff::Backoff;

use super::attempts::{self, Gaps};
use super::judge::gaps_of;
use super::refusals::{Refusals, Trial, hangs_up};
use super::rounds::{self, ROUNDS};
use crate::case::{RunOptions, Running, StepRun, Stop, Trials};
use crate::observation::Observation;
use crate::process::interrupt;

/// A runtime goes on warming up after its first request. Another start-up then would stretch its first gaps.
const WARM_UP: Duration = Duration::from_millis(200);
const LONGEST_HOLD: Duration = Duration::from_secs(2);
/// A storm has shown all there is to see by then.
const MOST_REFUSALS: usize = 2000;
const HOLD: Duration = Duration::from_millis(150);

/// What a trial's device has refused so far.
#[derive(Clone, Default)]
struct Progress(Arc<Mutex<Refusals>>);

impl Progress {
    fn get(&self) -> MutexGuard<'_, Refusals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Ended = Result<Option<Trial>, Stop>;

/// The trials of one step.
pub struct Series<'s> {
    trials: Trials<'s>,
    wanted: &'s Backoff,
    first: Progress,
    first_ended: Mutex<Option<Ended>>,
}

impl<'s> Series<'s> {
    pub fn new(trials: Trials<'s>, wanted: &'s Backoff) -> Self {
        Self {
            trials,
            wanted,
            first: Progress::default(),
            first_ended: Mutex::default(),
        }
    }

    /// The step's own run is the first trial. Returns that, and all trials that reached the simulator.
    pub fn run(&self, step: &mut StepRun) -> Result<(Observation, Vec<Trial>), Stop> {
        let turn = self.trials.try_turn();
        thread::scope(|scope| {
            let others = thread::Builder::new().spawn_scoped(scope, || self.run_others());
            // Two waits show whether Retry-After is kept, but a step that is due to exit has its whole time limit for that.
            let awaits_exit = step.placed.step.exit.is_some()
                && self.wanted.observe.is_none()
                && self.wanted.retry_after.is_some();
            let own = observe(step, self.wanted, &self.first, awaits_exit);
            *self.first_ended() = Some(own.as_ref().map(Trial::of).map_err(Stop::clone));
            drop(turn);
            let others = others.map_err(Stop::without_thread).and_then(Trials::join);
            Ok((own?, others?))
        })
    }

    fn first_ended(&self) -> MutexGuard<'_, Option<Ended>> {
        self.first_ended
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn run_others(&self) -> Result<Vec<Trial>, Stop> {
        let measures = self.wanted.retry_after.is_none();
        thread::scope(|scope| {
            let (mut progress, mut running) = (vec![self.first.clone()], Vec::new());
            // Three trials cannot measure jitter.
            let mut round = usize::from(self.wanted.min_jitter.is_some());
            let (mut trials, mut first_is_open) = (Vec::new(), true);
            loop {
                if interrupt::received().is_some() {
                    return Err(Stop::interrupted());
                }
                while progress.len() < ROUNDS[round]
                    && let Some(turn) = self.trials.try_turn()
                {
                    let own = Progress::default();
                    progress.push(own.clone());
                    let trial = move || self.fresh_trial(self.wanted, Duration::ZERO, &own);
                    running.push(Trials::spawn(scope, turn, trial)?);
                }
                thread::sleep(Trials::TICK);
                if let Some(ended) = self.first_ended().take() {
                    first_is_open = false;
                    trials.extend(ended?);
                }
                for ended in running.extract_if(.., |thread| thread.is_finished()) {
                    trials.extend(Trials::join(ended)?);
                }
                let may_go_on = measures && round + 1 < ROUNDS.len();
                if first_is_open || !running.is_empty() || progress.len() < ROUNDS[round] {
                    round += usize::from(may_go_on && round == 0 && shows_jitter(&progress));
                } else if may_go_on
                    && trials.len() >= ROUNDS[0]
                    && rounds::needs_more(&gaps_of(&trials, 1).trials)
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
    pub fn parallel_requests(&self, trials: &[Trial]) -> Result<usize, Stop> {
        if !gaps_of(trials, 1).may_be_parallel() {
            return Ok(1);
        }
        let briefly = Backoff {
            observe: Some(HOLD.into()),
            ..Backoff::default()
        };
        let held = self.fresh_trial(&briefly, HOLD, &Progress::default())?;
        Ok(held.map_or(1, |trial| attempts::parallel(&trial.refusals)))
    }

    /// One more trial, whose refusals come `delay` later. Only its retries count.
    fn fresh_trial(&self, wanted: &Backoff, delay: Duration, progress: &Progress) -> Ended {
        let held_back = |script: &mut Script| {
            for fault in script
                .fault
                .iter_mut()
                .filter(|fault| !delay.is_zero() && (fault.status.is_some() || hangs_up(fault)))
            {
                fault.delay = Some((fault.delay.unwrap_or_default().get() + delay).into());
            }
        };
        match self
            .trials
            .run(held_back, |step| observe(step, wanted, progress, false))
        {
            // Its waits may have been cut short, as when a `sleep` could not start.
            Ok(observation) if observation.was_starved => Ok(None),
            Ok(observation) => Ok(Trial::of(&observation)),
            Err(error @ Stop::Error(_)) => Err(error),
            Err(_) => Ok(None),
        }
    }
}

/// Runs the program until it gives up, or has been watched for long enough.
fn observe(
    step: &mut StepRun,
    wanted: &Backoff,
    progress: &Progress,
    awaits_exit: bool,
) -> Result<Observation, Stop> {
    let most_refusals = wanted
        .max_attempts
        .map_or(0, |most| most.get().saturating_mul(2));
    let mut follow = |simulator: &Simulator| {
        let (from_ms, progress) = (
            simulator.epoch().elapsed().as_secs_f64() * 1000.0,
            progress.clone(),
        );
        simulator.observe(move |entry| {
            if entry.at_ms >= from_ms {
                progress.get().record(entry);
            }
        });
    };
    let mut started = None;
    let mut dismiss = |running: &mut Running| {
        let Some(epoch) = running.simulator.map(Simulator::epoch) else {
            return true;
        };
        let (started, refusals) = (*started.get_or_insert_with(Instant::now), progress.get());
        let first = refusals
            .first_ms
            .map(|ms| epoch + Duration::from_secs_f64(ms / 1000.0));
        if first.is_some_and(|first| first.elapsed() > WARM_UP) || started.elapsed() > LONGEST_HOLD
        {
            running.release_core();
        }
        (!awaits_exit && first.unwrap_or(started + LONGEST_HOLD).elapsed() > wanted.observation())
            || refusals.count > MOST_REFUSALS.max(most_refusals)
    };
    let observation = step.observe(RunOptions {
        before: Some(&mut follow),
        dismiss: Some(&mut dismiss),
        is_bounded: !awaits_exit,
        holds_core: true,
        ..RunOptions::default()
    });
    step.sandbox.release_core();
    observation
}

/// Waiting for the first round to end would add its whole length to the run.
fn shows_jitter(progress: &[Progress]) -> bool {
    const EARLY: usize = 200;
    let early = |progress: &Progress| {
        Some(progress.get())
            .filter(|refusals| refusals.count < EARLY)
            .and_then(|refusals| Some(refusals.of_main_request()?.1))
    };
    let so_far: Vec<_> = progress
        .iter()
        .filter_map(early)
        .filter(|refusals| refusals.len() > 1)
        .collect();
    rounds::shows_jitter(&Gaps::of(so_far.iter().map(Vec::as_slice), 1).trials)
}
