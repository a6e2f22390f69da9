//! Each clause with its cases, sorted by what they show of that clause alone.

use std::collections::HashMap;

use crate::words::counted;
use crate::{CaseReport, CaseStatus, ClauseReport, Report};

pub(super) struct ClauseRow<'a> {
    pub clause: &'a ClauseReport,
    pub groups: Vec<Group<'a>>,
}

/// The cases in which a clause fared alike. One that breaks only another clause is a pass here.
pub(super) struct Group<'a> {
    pub status: CaseStatus,
    /// Such as `Holds in 9 cases`.
    pub title: String,
    pub cases: Vec<&'a CaseReport>,
}

const OUTCOMES: [(CaseStatus, &str); 5] = [
    (CaseStatus::Fail, "Broken in"),
    (CaseStatus::Warn, "Warned of in"),
    (CaseStatus::Known, "Known to fail in"),
    (CaseStatus::Skip, "Not judged in"),
    (CaseStatus::Pass, "Holds in"),
];

pub(super) fn rows(report: &Report) -> Vec<ClauseRow<'_>> {
    let mut by_outcome = HashMap::<_, Vec<&CaseReport>>::new();
    for case in &report.cases {
        let broken = case.standing_findings().map(|finding| &finding.clause);
        for id in case.needed_by.iter().chain(&case.judged).chain(broken) {
            let cases = by_outcome.entry((id, outcome(case, id))).or_default();
            if !cases.last().is_some_and(|last| std::ptr::eq(*last, case)) {
                cases.push(case);
            }
        }
    }
    let rows = report.clauses.iter().map(|clause| {
        let groups = OUTCOMES.into_iter().filter_map(|(status, words)| {
            let cases = by_outcome.remove(&(&clause.id, status))?;
            let title = format!("{words} {}", counted(cases.len(), "case"));
            Some(Group {
                status,
                title,
                cases,
            })
        });
        let groups = groups.collect();
        ClauseRow { clause, groups }
    });
    rows.collect()
}

fn outcome(case: &CaseReport, clause: &String) -> CaseStatus {
    let findings = case.standing_findings().filter(|f| f.clause == *clause);
    let statuses = findings.map(|finding| finding.status());
    let gravest = statuses.min_by_key(|status| OUTCOMES.iter().position(|o| o.0 == *status));
    let was_judged = case.status.was_judged() && case.judged.contains(clause);
    gravest.unwrap_or(match was_judged {
        true => CaseStatus::Pass,
        false => CaseStatus::Skip,
    })
}

impl ClauseRow<'_> {
    /// How many of the cases that it needs were not selected, or belong to another shard.
    pub fn absent(&self) -> usize {
        let cases = self.groups.iter().flat_map(|group| &group.cases);
        let present = cases.filter(|case| case.needed_by.contains(&self.clause.id));
        self.clause.cases_needed.saturating_sub(present.count())
    }
}
