//! Overlaps cases, then confirms by a run alone whatever a busy machine could have caused.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clivet_reports::{CaseReport, CaseStatus};
use clivet_suites::Case;

use super::confirm::confirmed;
use super::proofs::{Proofs, Unproven};
use super::vacuous::{self, Settled};
use crate::case::{Attempt, CaseRun, Context, Stop};
use crate::checks;
use crate::plan::Plan;
use crate::process::gate::Slot;
use crate::process::interrupt;

/// Once a run alone has confirmed a failure, the verdict is settled. A program that hangs in every
/// case must not then take an hour, so after this long the remaining confirmations overlap.
const ALONE_BUDGET: Duration = Duration::from_secs(10);

pub fn run_all(
    plan: &Plan,
    proofs: &Proofs,
    finished: &mut dyn FnMut(&CaseReport),
) -> Vec<CaseReport> {
    let mut order = plan.selected.clone();
    order.sort_by_cached_key(|&position| Reverse(plan.suite.cases[position].expected_wait()));
    let (mut settled, mut doubtful) = (Vec::new(), Vec::new());
    let mut settle = |attempt: Attempt| {
        finished(&attempt.report);
        settled.push(Settled::of(attempt, plan));
    };
    overlap(plan, proofs, cases_at(plan, &order), &mut |attempt| {
        if attempt.needs_confirming && !plan.options.in_place {
            doubtful.push(attempt)
        } else {
            settle(attempt)
        }
    });
    // Those that overlap has starved come last in the list, and so go first.
    doubtful.sort_by_key(|attempt| (attempt.was_starved, Reverse(attempt.report.position)));
    let (began, mut is_decided) = (Instant::now(), false);
    while let Some(next) = doubtful.last() {
        let may_overlap = is_decided && began.elapsed() > ALONE_BUDGET && !next.was_starved;
        let together = if may_overlap { doubtful.len() } else { 1 };
        let mut firsts = doubtful.split_off(doubtful.len() - together);
        let positions: Vec<usize> = firsts.iter().map(|first| first.report.position).collect();
        overlap(
            plan,
            proofs,
            cases_at(plan, &positions),
            &mut |mut second| {
                let index = firsts
                    .iter()
                    .position(|first| first.report.position == second.report.position);
                second.report =
                    confirmed(firsts.swap_remove(index.unwrap_or_default()), second.report);
                is_decided |= !matches!(second.report.status, CaseStatus::Flaky | CaseStatus::Pass);
                settle(second);
            },
        );
    }
    settled.sort_by_key(|case| case.report.position);
    vacuous::withdraw(plan, settled)
}

fn cases_at<'p>(plan: &'p Plan, positions: &[usize]) -> impl Iterator<Item = (usize, &'p Case)> {
    positions
        .iter()
        .map(|&position| (position, &plan.suite.cases[position]))
}

/// Each case is taken only when it is about to start, with its position.
pub fn overlap<C: Borrow<Case> + Send + Sync>(
    plan: &Plan,
    proofs: &Proofs,
    cases: impl Iterator<Item = (usize, C)>,
    done: &mut dyn FnMut(Attempt),
) {
    let stopped = |case: &C, stop| stopped(Context::new(plan, case.borrow()), stop);
    let attempt = |case: &C, rank: usize, slot: Slot| {
        let context = Context {
            rank,
            ..Context::new(plan, case.borrow())
        };
        panic::catch_unwind(AssertUnwindSafe(|| run_case(context, proofs, slot)))
            .unwrap_or_else(|_| stopped(case, Stop::panicked()))
    };
    let mut deliver = |(position, mut attempt): (usize, Attempt)| {
        attempt.report.position = position;
        done(attempt);
    };
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        for (rank, (position, case)) in cases.enumerate() {
            // A guarded first run shows how many cases fit in memory.
            let seat = plan
                .seats
                .take(|| plan.guarded.as_ref().is_none_or(|it| it.is_open()));
            results.try_iter().for_each(&mut deliver);
            if interrupt::received().is_some() {
                deliver((position, stopped(&case, Stop::interrupted())));
                continue;
            }
            // A case gets its thread only once it has a core, so quick cases never pile threads up.
            let (slot, sender, attempt, case) =
                (Slot::admit(rank), sender.clone(), &attempt, Arc::new(case));
            let its_case = case.clone();
            let spawned = thread::Builder::new().spawn_scoped(scope, move || {
                sender.send((position, attempt(&its_case, rank, slot))).ok();
                drop(seat);
            });
            if let Err(error) = spawned {
                deliver((position, stopped(&case, Stop::without_thread(error))));
            }
        }
        drop(sender);
        results.iter().for_each(deliver);
    });
}

fn run_case(mut context: Context, proofs: &Proofs, core: Slot) -> Attempt {
    let mut core = Some(core);
    match proofs.admit(&mut context, &mut core) {
        Ok(()) => CaseRun::new(context, checks::driver, core).run(),
        Err(Unproven { stop, evidence }) => {
            let mut attempt = stopped(context, stop);
            attempt.report.steps = evidence;
            attempt
        }
    }
}

fn stopped(context: Context, stop: Stop) -> Attempt {
    CaseRun::new(context, checks::driver, None).conclude(Err(stop))
}
