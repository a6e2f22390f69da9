//! Overlaps cases, then confirms by a run alone whatever a busy machine could have caused.

use std::cmp::Reverse;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use clivet_reports::{CaseReport, CaseStatus};

use super::proofs::Proofs;
use super::session::{Attempt, Session};
use super::tally::Stop;
use crate::exec::gate::Slot;
use crate::exec::interrupt;
use crate::plan::Plan;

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
    let (mut reports, mut doubtful) = (Vec::new(), Vec::new());
    let mut settle = |report: CaseReport| {
        finished(&report);
        reports.push(report);
    };
    overlap(plan, proofs, &order, &mut |attempt| {
        if attempt.needs_confirming && !plan.options.in_place {
            doubtful.push(attempt)
        } else {
            settle(attempt.report)
        }
    });
    doubtful.sort_by_key(|attempt| Reverse(attempt.report.position));
    let (began, mut settled) = (Instant::now(), false);
    while !doubtful.is_empty() {
        let together = if settled && began.elapsed() > ALONE_BUDGET {
            doubtful.len()
        } else {
            1
        };
        let mut firsts = doubtful.split_off(doubtful.len() - together);
        let positions: Vec<usize> = firsts.iter().map(|first| first.report.position).collect();
        overlap(plan, proofs, &positions, &mut |second| {
            let index = firsts
                .iter()
                .position(|first| first.report.position == second.report.position);
            let report = confirmed(firsts.swap_remove(index.unwrap_or_default()), second.report);
            settled |= !matches!(report.status, CaseStatus::Flaky | CaseStatus::Pass);
            settle(report);
        });
    }
    reports.sort_by_key(|report| report.position);
    reports
}

/// The second run decides, but for a fault in the first that no load explains.
fn confirmed(first: Attempt, mut second: CaseReport) -> CaseReport {
    if let Some(regardless) = first
        .failed_regardless
        .filter(|_| second.status != CaseStatus::Fail)
    {
        return CaseReport {
            findings: regardless,
            ..first.report
        };
    }
    let had_findings = !first.report.findings.is_empty();
    if had_findings && second.status == CaseStatus::Pass {
        second.status = CaseStatus::Flaky;
    }
    if had_findings {
        second.first_attempt = Some(Box::new(first.report));
    }
    second
}

fn overlap(plan: &Plan, proofs: &Proofs, positions: &[usize], done: &mut dyn FnMut(Attempt)) {
    let attempt = |rank: usize, slot: Slot| {
        let session = Session::new(plan, &plan.suite.cases[positions[rank]], rank, Some(slot));
        let attempt = panic::catch_unwind(AssertUnwindSafe(|| session.run_case(proofs)));
        attempt.map_err(|_| Stop::Error("clivet itself panicked; please report this".into()))
    };
    let mut deliver = |rank: usize, attempt: Result<Attempt, Stop>| {
        let case = &plan.suite.cases[positions[rank]];
        let mut attempt =
            attempt.unwrap_or_else(|stop| Session::new(plan, case, rank, None).conclude(Err(stop)));
        attempt.report.position = positions[rank];
        done(attempt);
    };
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        for rank in 0..positions.len() {
            let seat = plan.seats.take();
            results
                .try_iter()
                .for_each(|(rank, attempt)| deliver(rank, attempt));
            if interrupt::received().is_some() {
                deliver(rank, Err(Stop::interrupted()));
                continue;
            }
            // A case gets its thread only once it has a core, so quick cases never pile threads up.
            let (slot, sender, attempt) = (Slot::admit(rank), sender.clone(), &attempt);
            match thread::Builder::new().spawn_scoped(scope, move || {
                sender.send((rank, attempt(rank, slot))).ok();
                drop(seat);
            }) {
                Ok(_) => {}
                Err(error) => deliver(
                    rank,
                    Err(Stop::Error(format!("no thread could be started: {error}"))),
                ),
            }
        }
        drop(sender);
        results
            .iter()
            .for_each(|(rank, attempt)| deliver(rank, attempt));
    });
}
