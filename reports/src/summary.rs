//! What a reader needs from many cases: causes shown once, reasons grouped, and counts.

use std::collections::HashMap;
use std::hash::Hash;

use crate::words::{counted, duration, some_of};
use crate::{
    CaseReport, CaseStatus, ClauseReport, ClauseStatus, Finding, Report, Severity, StepEvidence,
};

/// One fault, with the first finding that shows it and every case that has it.
pub(crate) struct Cause<'a> {
    pub finding: &'a Finding,
    /// Every clause that it breaks, with its words if the report has them.
    pub clauses: Vec<(&'a str, Option<&'a ClauseReport>)>,
    /// Never empty. The first is the case of `finding`.
    pub cases: Vec<&'a CaseReport>,
}

impl<'a> Cause<'a> {
    pub fn case(&self) -> &'a CaseReport {
        self.cases[0]
    }

    /// `A-1, A-2 and 3 more`, leaving out the first `skipped`.
    pub fn clause_list(&self, skipped: usize) -> String {
        let ids = self.clauses.iter().skip(skipped).map(|(id, _)| *id);
        some_of(ids.clone(), ids.len(), 12)
    }

    /// Both were first seen in one run of the program.
    pub fn shares_run(&self, other: &Self) -> bool {
        std::ptr::eq(self.case(), other.case()) && self.finding.step == other.finding.step
    }
}

impl CaseReport {
    /// The step that a finding names, or else the last one.
    pub(crate) fn step_or_last(&self, step: Option<usize>) -> Option<&StepEvidence> {
        step.and_then(|step| self.steps.get(step))
            .or(self.steps.last())
    }
}

/// Finds the causes in any cases of one report.
pub(crate) struct Causes<'a>(HashMap<&'a str, &'a ClauseReport>);

impl<'a> Causes<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self(report.clauses.iter().map(|c| (c.id.as_str(), c)).collect())
    }

    pub fn clause(&self, id: &str) -> Option<&'a ClauseReport> {
        self.0.get(id).copied()
    }

    /// Errors first, then warnings, then what is known; each in the order of the cases.
    pub fn among(&self, cases: &'a [CaseReport]) -> Vec<Cause<'a>> {
        let findings = cases.iter().flat_map(|case| {
            case.standing_findings().map(move |finding| {
                let kind = (&finding.rule, &finding.known, rank(finding));
                ((kind, gist(finding), &finding.expected), (case, finding))
            })
        });
        let cause = |(_, hits): (_, Vec<(&'a CaseReport, &'a Finding)>)| {
            let mut cases: Vec<_> = hits.iter().map(|(case, _)| *case).collect();
            cases.dedup_by_key(|case| std::ptr::from_ref(*case));
            let ids = grouped(
                hits.iter()
                    .map(|(_, finding)| (finding.clause.as_str(), ())),
            );
            let clauses = ids
                .into_iter()
                .map(|(id, _)| (id, self.clause(id)))
                .collect();
            Cause {
                finding: hits[0].1,
                clauses,
                cases,
            }
        };
        let mut causes: Vec<_> = grouped(findings).into_iter().map(cause).collect();
        causes.sort_by_key(|cause| rank(cause.finding));
        causes
    }
}

/// A message without what differs between cases that share a cause: ports, times and offsets.
/// A small number, such as an exit code, tells causes apart, unless the message is about bytes.
fn gist(finding: &Finding) -> Vec<u8> {
    let (message, kept_digits) = match finding.excerpt {
        Some(_) => (finding.message.split(" (").next().unwrap_or_default(), 0),
        None => (finding.message.as_str(), 2),
    };
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let runs = message
        .as_bytes()
        .chunk_by(|a, b| is_numeric(a) == is_numeric(b));
    runs.filter(|run| !is_numeric(&run[0]) || run.len() <= kept_digits)
        .flatten()
        .copied()
        .collect()
}

fn rank(finding: &Finding) -> (bool, bool) {
    (
        finding.known.is_some(),
        finding.severity == Severity::Warning,
    )
}

/// Groups values by key, in the order that the keys first appear.
pub(crate) fn grouped<K: Hash + Eq + Clone, V>(
    pairs: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut positions = HashMap::new();
    let mut groups = Vec::new();
    for (key, value) in pairs {
        let position = *positions.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(value);
    }
    groups
}

/// The cases of one status, grouped by their reason.
pub(crate) fn by_reason(report: &Report, status: CaseStatus) -> Vec<(&str, Vec<&CaseReport>)> {
    let cases = report.cases.iter().filter(|case| case.status == status);
    grouped(cases.map(|case| (reason(case), case)))
}

pub(crate) fn reason(case: &CaseReport) -> &str {
    case.reason.as_deref().unwrap_or("no reason was given")
}

/// Each note, with the cases that make it.
pub(crate) fn notes(cases: &[CaseReport]) -> Vec<(&String, Vec<&CaseReport>)> {
    let notes = cases
        .iter()
        .map(|case| case.notes.iter().map(move |note| (note, case)));
    grouped(notes.flatten())
}

/// `a, b, c and 37 more`
pub(crate) fn case_list(cases: &[&CaseReport]) -> String {
    some_of(cases.iter().map(|case| case.id.as_str()), cases.len(), 3)
}

pub(crate) fn clause_list(clauses: &[&ClauseReport]) -> String {
    some_of(
        clauses.iter().map(|clause| clause.id.as_str()),
        clauses.len(),
        20,
    )
}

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

/// Something wrong with the run as a whole, which no single case shows.
pub(crate) struct Problem {
    pub rule: &'static str,
    pub message: String,
    /// It fails the run; otherwise it keeps clivet from judging.
    pub fails: bool,
}

pub(crate) fn problems(report: &Report) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |rule, message, fails| {
        problems.push(Problem {
            rule,
            message,
            fails,
        })
    };
    for entry in report.known.iter().filter(|entry| entry.stale) {
        add("stale-known", entry.staleness(), true);
    }
    let gaps = report.strict_gaps();
    if !gaps.is_empty() {
        let message = format!(
            "--strict fails untested MUST clauses: {}",
            clause_list(&gaps)
        );
        add("strict", message, true);
    }
    let explained = |case: &CaseReport| case.status.is_undecided();
    if report.scope.interrupted {
        add(
            "interrupted",
            "a signal ended the run early".to_owned(),
            false,
        );
    } else if !report.tested_something()
        && !report.is_one_of_several_shards()
        && !report.cases.iter().any(explained)
    {
        add("nothing-tested", "no case ran".to_owned(), false);
    }
    problems
}
