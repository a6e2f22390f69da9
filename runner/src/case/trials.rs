//! Repeats a case as far as one step, each time with a new scratch folder and a new simulator.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use clivet_simulator::Script;

use super::attempt::CaseRun;
use super::context::Context;
use super::step::{Drivers, StepRun};
use super::stop::Stop;
use crate::process::interrupt;
use crate::process::seats::Seat;

/// The trials of one step. It borrows nothing from the step, and threads can share it.
pub struct Trials<'a> {
    context: Context<'a>,
    drivers: Drivers,
    index: usize,
    /// The case's own place among the `--jobs`, which serves one trial after another.
    own_seat_taken: AtomicBool,
}

/// Which trials get a core first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Usual,
    /// It will be quick, so it can fill the time in which others wait.
    Low,
}

/// The right to run one trial, until it is dropped.
pub struct Turn<'t> {
    seat: Option<Seat<'t>>,
    own_seat_taken: &'t AtomicBool,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.own_seat_taken
            .fetch_and(self.seat.is_some(), Ordering::Relaxed);
    }
}

impl<'a> Trials<'a> {
    /// How often a caller that waits for trials looks at them.
    pub const TICK: Duration = Duration::from_millis(5);

    /// The step gives up its core, which its trials will need.
    pub fn of(step: &mut StepRun<'_, 'a>) -> Self {
        step.sandbox.release_core();
        let context = step.scope().context.clone();
        let is_earlier = |other: &&_| !std::ptr::eq(*other, step.placed.step);
        Self {
            index: context.case.step.iter().take_while(is_earlier).count(),
            context,
            drivers: step.drivers,
            own_seat_taken: AtomicBool::new(false),
        }
    }

    /// Runs the case afresh on this thread, and hands the step to `work`, which calls `observe`. The
    /// scratch folder lasts until `work` returns. Nothing that a trial finds counts by itself.
    ///
    /// `change` is applied to the script that the simulator starts with, and to each later change of it.
    pub fn run<T>(
        &self,
        change: impl Fn(&mut Script),
        work: impl FnOnce(&mut StepRun) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.run_at(Priority::Usual, change, work)
    }

    pub fn run_at<T>(
        &self,
        priority: Priority,
        change: impl Fn(&mut Script),
        work: impl FnOnce(&mut StepRun) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let mut case = self.context.case.clone();
        let of_steps = case.step.iter_mut().flat_map(|step| &mut step.value.sim);
        of_steps
            .chain([case.sim.get_or_insert_default()])
            .for_each(change);
        let context = Context {
            case: &case,
            rank: self.context.rank + priority as usize,
            ..self.context.clone()
        };
        CaseRun::new(context, self.drivers, None).run_to(self.index, |step| work(step))
    }

    /// A place among the `--jobs`, if one is free now. The case's own is taken first.
    pub fn try_turn(&self) -> Option<Turn<'_>> {
        let own_seat_taken = &self.own_seat_taken;
        let seat = match own_seat_taken.swap(true, Ordering::Relaxed) {
            true => Some(self.context.plan.seats.try_take()?),
            false => None,
        };
        Some(Turn {
            seat,
            own_seat_taken,
        })
    }

    /// Starts `trial` on a thread that holds the turn.
    pub fn spawn<'s, T: Send + 's>(
        scope: &'s thread::Scope<'s, '_>,
        turn: Turn<'s>,
        trial: impl FnOnce() -> Result<T, Stop> + Send + 's,
    ) -> Result<ScopedJoinHandle<'s, Result<T, Stop>>, Stop> {
        let with_turn = move || {
            let _turn = turn;
            trial()
        };
        thread::Builder::new()
            .spawn_scoped(scope, with_turn)
            .map_err(Stop::without_thread)
    }

    pub fn join<T>(thread: ScopedJoinHandle<Result<T, Stop>>) -> Result<T, Stop> {
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Calls `trial` for each item, overlapped as far as `--jobs` allows. The results are in the order of the items.
    pub fn overlap<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        trial: impl Fn(I) -> Result<T, Stop> + Sync,
    ) -> Vec<Result<T, Stop>> {
        thread::scope(|scope| {
            let (trial, mut running, mut ended) = (&trial, Vec::new(), Vec::new());
            for (index, item) in items.into_iter().enumerate() {
                match self
                    .wait_for_turn()
                    .and_then(|turn| Self::spawn(scope, turn, move || trial(item)))
                {
                    Ok(thread) => running.push((index, thread)),
                    Err(stop) => ended.push((index, Err(stop))),
                }
                // A thread keeps its stack until it is joined.
                let finished = running.extract_if(.., |(_, thread)| thread.is_finished());
                ended.extend(finished.map(|(index, thread)| (index, Self::join(thread))));
            }
            ended.extend(
                running
                    .into_iter()
                    .map(|(index, thread)| (index, Self::join(thread))),
            );
            ended.sort_by_key(|(index, _)| *index);
            ended.into_iter().map(|(_, outcome)| outcome).collect()
        })
    }

    fn wait_for_turn(&self) -> Result<Turn<'_>, Stop> {
        while interrupt::received().is_none() {
            match self.try_turn() {
                Some(turn) => return Ok(turn),
                None => thread::sleep(Self::TICK),
            }
        }
        Err(Stop::interrupted())
    }

    /// Tells whoever shows progress that `done` of `total` trials have ended.
    pub fn tick(&self, done: usize, total: usize) {
        self.context.plan.options.on_trial.call(done, total);
    }
}
