//! The cases that say nothing of the program, grouped by why.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::group::grouped;
use crate::words::code_spans;
use crate::{CaseReport, CaseStatus, Report, StepEvidence};

/// Cases that were not judged, for one reason.
pub(crate) struct Unjudged<'a> {
    pub status: CaseStatus,
    pub reason: &'a str,
    /// Never empty.
    pub cases: Vec<&'a CaseReport>,
}

impl<'a> Unjudged<'a> {
    pub fn alone(case: &'a CaseReport) -> Self {
        Self::of(vec![case])
    }

    fn of(cases: Vec<&'a CaseReport>) -> Self {
        Self {
            status: cases[0].status,
            reason: reason(cases[0]),
            cases,
        }
    }
}

pub(crate) fn reason(case: &CaseReport) -> &str {
    case.reason.as_deref().unwrap_or("no reason was given")
}

/// The cases that were tried in vain, errors first. Two programs that complain differently are two groups.
pub(crate) fn undecided(report: &Report) -> Vec<Unjudged<'_>> {
    let cases = report.cases.iter().filter(|c| c.status.is_undecided());
    let mut groups = alike(cases, |case| {
        let complaint = case.step_or_last(None).map(StepEvidence::complaint_gist);
        (case.status == CaseStatus::Error, complaint)
    });
    groups.sort_by_key(|group| group.status != CaseStatus::Error);
    groups
}

/// The skipped cases.
pub(crate) struct Skips<'a> {
    /// Those that wait for one of the report's `unbound`.
    pub unbound: Vec<&'a CaseReport>,
    pub others: Vec<Unjudged<'a>>,
}

impl<'a> Skips<'a> {
    pub fn of(report: &'a Report) -> Self {
        let names: HashSet<_> = report.unbound.iter().map(|u| u.name.as_str()).collect();
        let waits = |case: &&CaseReport| {
            code_spans(reason(case)).any(|(part, is_code)| is_code && names.contains(part))
        };
        let skipped = report.cases.iter().filter(|c| c.status == CaseStatus::Skip);
        let (unbound, others): (_, Vec<_>) = skipped.partition(waits);
        Self {
            unbound,
            others: alike(others.into_iter(), |_| ()),
        }
    }
}

/// Groups cases by their reason and by `key`, the commonest first.
fn alike<'a, K: std::hash::Hash + Eq>(
    cases: impl Iterator<Item = &'a CaseReport>,
    key: impl Fn(&CaseReport) -> K,
) -> Vec<Unjudged<'a>> {
    let keyed = cases.map(|case| ((reason(case), key(case)), case));
    let groups = grouped(keyed).into_iter();
    let mut groups: Vec<_> = groups.map(|(_, cases)| Unjudged::of(cases)).collect();
    groups.sort_by_key(|group| Reverse(group.cases.len()));
    groups
}
