//! Findings, grouped twice: into the causes that read alike, and those into problems.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::gist::gist;
use super::group::grouped;
use crate::words::{counted, some_of};
use crate::{CaseReport, ClauseReport, Finding, Lane, Report, Severity, StepEvidence};

/// The clauses of a report, by id.
pub(crate) struct Clauses<'a>(HashMap<&'a str, &'a ClauseReport>);

impl<'a> Clauses<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self(report.clauses.iter().map(|c| (c.id.as_str(), c)).collect())
    }

    pub fn get(&self, id: &str) -> Option<&'a ClauseReport> {
        self.0.get(id).copied()
    }
}

/// One way to fail: findings with the same words, the same evidence and the same complaint.
pub(crate) struct Cause<'a> {
    /// The first that shows it.
    pub finding: &'a Finding,
    /// Never empty. The first is the case of `finding`.
    pub cases: Vec<&'a CaseReport>,
    clauses: Vec<&'a str>,
}

impl<'a> Cause<'a> {
    pub fn case(&self) -> &'a CaseReport {
        self.cases[0]
    }

    pub fn step(&self) -> Option<&'a StepEvidence> {
        self.case().step_or_last(self.finding.step)
    }

    /// Both were first seen in one run of the program.
    pub fn shares_run(&self, other: &Self) -> bool {
        std::ptr::eq(self.case(), other.case()) && self.finding.step == other.finding.step
    }

    /// The lines of its complaint that `other` does not have.
    pub fn said_unlike(&self, other: &Self) -> Vec<(Lane, &'a str)> {
        let Some((lane, stream)) = self.step().and_then(StepEvidence::complaint) else {
            return Vec::new();
        };
        let common = other.step().map(StepEvidence::complaint_gist);
        let mut seen: HashSet<_> = common.into_iter().flatten().collect();
        let own = stream.lines().filter(|line| seen.insert(gist(line)));
        own.map(|line| (lane, line)).collect()
    }
}

/// One thing to mend: the causes that break a clause by the same rule.
pub(crate) struct Problem<'a> {
    /// Never empty. The commonest comes first.
    pub causes: Vec<Cause<'a>>,
    /// Every clause that it breaks.
    pub clauses: Vec<&'a str>,
    pub cases: Vec<&'a CaseReport>,
    /// How many cells of audit tables show it.
    runs: usize,
}

impl<'a> Problem<'a> {
    fn new(mut causes: Vec<Cause<'a>>) -> Self {
        causes.sort_by_key(|cause| Reverse(cause.cases.len()));
        let clauses = causes.iter().flat_map(|cause| &cause.clauses);
        let cases = causes.iter().flat_map(|cause| &cause.cases);
        let mut seen = HashSet::new();
        let cases = cases.filter(|case| seen.insert(std::ptr::from_ref(**case)));
        let cases: Vec<_> = cases.copied().collect();
        let tables = cases.iter().flat_map(|case| &case.audit);
        let cells = tables.flat_map(|table| &table.rows).flat_map(|r| &r.cells);
        let rule = &causes[0].finding.rule;
        Self {
            clauses: distinct(clauses.copied()),
            runs: cells.flatten().filter(|c| c.rules.contains(rule)).count(),
            cases,
            causes,
        }
    }

    pub fn finding(&self) -> &'a Finding {
        self.causes[0].finding
    }

    pub fn is_known(&self) -> bool {
        self.finding().known.is_some()
    }

    /// `16 cases`, or in an audit `4 runs`
    pub fn extent(&self) -> String {
        match self.runs {
            0 => counted(self.cases.len(), "case"),
            runs => counted(runs, "run"),
        }
    }

    /// `A-1, A-2 and 3 more`, leaving out the first `skipped`.
    pub fn clause_list(&self, skipped: usize) -> String {
        let ids = self.clauses.iter().skip(skipped).copied();
        some_of(ids.clone(), ids.len(), 12)
    }
}

/// Errors first, then warnings, then what is known; of each, the commonest first.
pub(crate) fn problems(cases: &[CaseReport]) -> Vec<Problem<'_>> {
    let mut numbers = HashMap::new();
    let numbered = causes(cases).into_iter().enumerate().map(|(next, cause)| {
        let key = |clause| (kind(cause.finding), clause);
        let mut clauses = cause.clauses.iter().copied();
        let number = clauses.find_map(|clause| numbers.get(&key(clause)).copied());
        let number = number.unwrap_or(next);
        for clause in &cause.clauses {
            numbers.entry(key(*clause)).or_insert(number);
        }
        (number, cause)
    });
    let groups = grouped(numbered).into_iter();
    let mut problems: Vec<_> = groups.map(|(_, causes)| Problem::new(causes)).collect();
    problems.sort_by_key(|problem| {
        let is_warning = problem.finding().severity == Severity::Warning;
        let extent = problem.runs.max(problem.cases.len());
        (problem.is_known(), is_warning, Reverse(extent))
    });
    problems
}

/// Those that break most clauses come first, as they tie the others together.
fn causes(cases: &[CaseReport]) -> Vec<Cause<'_>> {
    let findings = cases.iter().flat_map(|case| {
        case.standing_findings().map(move |finding| {
            let stated = (&finding.expected, &finding.symptom);
            let key = (kind(finding), stated, evidence(case, finding));
            (key, (case, finding))
        })
    });
    let mut causes = Vec::new();
    for (_, hits) in grouped(findings) {
        let mut cases: Vec<_> = hits.iter().map(|(case, _)| *case).collect();
        cases.dedup_by_key(|case| std::ptr::from_ref(*case));
        causes.push(Cause {
            finding: hits[0].1,
            clauses: distinct(hits.iter().map(|(_, finding)| finding.clause.as_str())),
            cases,
        });
    }
    causes.sort_by_key(|cause| Reverse(cause.clauses.len()));
    causes
}

fn kind(finding: &Finding) -> (&str, Option<&str>, bool) {
    let is_error = finding.severity == Severity::Error;
    (&finding.rule, finding.known.as_deref(), is_error)
}

/// The offending bytes speak for themselves. Without any, the program's complaint counts too.
fn evidence(case: &CaseReport, finding: &Finding) -> Vec<String> {
    if let Some(excerpt) = &finding.excerpt {
        // A remark such as "(the first of 5)" only counts them.
        let statement = finding.message.split(" (").next().unwrap_or_default();
        return vec![gist(statement), gist(&excerpt.marked)];
    }
    let mut parts = vec![gist(&finding.message)];
    parts.extend(finding.seen.as_deref().map(gist));
    let step = case.step_or_last(finding.step);
    parts.extend(step.into_iter().flat_map(StepEvidence::complaint_gist));
    parts
}

fn distinct<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    ids.filter(|id| seen.insert(*id)).collect()
}
