//! How many cases and clauses have each status.

use crate::words::{counted, duration};
use crate::{CaseStatus, ClauseStatus, Report};

/// The gravest first.
pub(crate) const CASE_ORDER: [CaseStatus; 8] = {
    use CaseStatus::*;
    [Fail, Error, Inconclusive, Warn, Known, Flaky, Pass, Skip]
};

/// How many cases have each status that occurs.
pub(crate) fn case_counts(report: &Report) -> Vec<(CaseStatus, usize)> {
    counts(&CASE_ORDER, report.cases.iter().map(|case| case.status))
}

/// How many clauses have each status that occurs.
pub(crate) fn clause_counts(report: &Report) -> Vec<(ClauseStatus, usize)> {
    use ClauseStatus::*;
    let order = [Fail, Warn, Known, Pass, Untested, Unobservable];
    counts(&order, report.clauses.iter().map(|clause| clause.status))
}

fn counts<S: Copy + Eq>(order: &[S], seen: impl Iterator<Item = S> + Clone) -> Vec<(S, usize)> {
    let count = |&status: &S| (status, seen.clone().filter(|s| *s == status).count());
    order.iter().map(count).filter(|(_, n)| *n > 0).collect()
}

/// What follows the verdict in the last line of a report.
pub(crate) fn totals(report: &Report) -> String {
    let mut line = report.suite.name.clone();
    if report.exit_code() == 3 {
        line += " could not be judged";
        line += if report.tested_something() {
            " in full"
        } else {
            ""
        };
    }
    if report.scope.case_file {
        line += ", from a case file";
    }
    if let Some(shard) = report.scope.shard {
        line += &format!(", shard {}/{}", shard.index, shard.count);
    }
    let took = duration(report.duration_ms as f64);
    line += &format!(", {} in {took}", counted(report.cases.len(), "case"));
    if report.cases.len() > 1 {
        let counts = case_counts(report).into_iter();
        let parts: Vec<_> = counts.map(|(status, n)| format!("{n} {status}")).collect();
        line += &format!(" ({})", parts.join(", "));
    }
    line += "; clauses: ";
    let mut untested = 0;
    for (status, count) in clause_counts(report) {
        match status {
            ClauseStatus::Untested => untested = count,
            ClauseStatus::Unobservable => {}
            _ => line += &format!("{count} {status}, "),
        }
    }
    line += &format!("{untested} untested");
    let musts = report.untested_musts();
    let warned = musts
        .iter()
        .filter(|clause| clause.status == ClauseStatus::Warn)
        .count();
    if musts.len() > warned {
        line += &format!(" ({} MUST)", musts.len() - warned);
    }
    if warned > 0 {
        line += &format!(", {warned} MUST tested only in part");
    }
    line
}
