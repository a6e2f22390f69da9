//! The roll-up from findings to clauses, the verdict and the exit code.

use std::collections::HashMap;

use crate::{
    CaseReport, CaseStatus, ClauseReport, ClauseStatus, Finding, Level, Report, Severity, Verdict,
    known,
};

impl CaseStatus {
    /// The program ran, and was held to the case.
    pub fn was_judged(self) -> bool {
        self != Self::Skip && !self.is_undecided()
    }

    /// The case was tried, and says nothing either way.
    pub fn is_undecided(self) -> bool {
        matches!(self, Self::Inconclusive | Self::Error)
    }
}

impl CaseReport {
    /// The findings that count against the program: a flaky case's errors were not confirmed.
    pub fn standing_findings(&self) -> impl Iterator<Item = &Finding> {
        let flaky = self.status == CaseStatus::Flaky;
        let stands = move |finding: &&Finding| !flaky || finding.severity == Severity::Warning;
        self.findings.iter().filter(stands)
    }
}

impl Report {
    /// Applies the expected failures, then sets each clause's status and the verdict.
    ///
    /// Calling it again changes nothing, so merged shards are concluded like one run.
    pub fn conclude(&mut self) {
        known::apply(&mut self.known, &mut self.cases);
        // What unlocks most comes first, in an order that does not depend on how the run was split.
        self.unbound
            .sort_by(|a, b| (b.cases, &a.name).cmp(&(a.cases, &b.name)));
        let tallies = self.tallies();
        for (clause, tally) in self.clauses.iter_mut().zip(&tallies) {
            clause.status = tally.status(clause);
        }
        let known_must =
            |c: &ClauseReport| c.level == Level::Must && c.status == ClauseStatus::Known;
        self.verdict = if self.is_violated() || !self.strict_gaps().is_empty() {
            Verdict::Fail
        } else if self.could_not_judge()
            || self.scope.case_file
            || !self.tested_something()
            || !self.untested_musts().is_empty()
            || self.clauses.iter().any(known_must)
        {
            Verdict::Partial
        } else {
            Verdict::Pass
        };
    }

    /// 1 on a violation, 3 when nothing failed but clivet could not judge, and otherwise 0.
    pub fn exit_code(&self) -> u8 {
        match self.verdict {
            Verdict::Fail => 1,
            _ if self.could_not_judge() => 3,
            _ => 0,
        }
    }

    /// Whether this finding, by itself, fails the run.
    pub fn is_failed_by(&self, finding: &Finding) -> bool {
        finding.known.is_none() && (self.strict || finding.severity == Severity::Error)
    }

    /// The observable MUST clauses that this run neither broke nor tested in full.
    pub fn untested_musts(&self) -> Vec<&ClauseReport> {
        self.open_musts().map(|(clause, _)| clause).collect()
    }

    /// The untested MUST clauses that fail a strict run.
    ///
    /// Those that wait only for another shard, or for a case that could not be judged, do not:
    /// that is no fault of the program, and the merge or the exit code says so.
    pub(crate) fn strict_gaps(&self) -> Vec<&ClauseReport> {
        // Another shard may find that the clause is a known failure.
        let may_be_known = self.is_one_of_several_shards() && !self.known.is_empty();
        if !self.strict || !self.tested_something() || may_be_known {
            return Vec::new();
        }
        let more_to_come = self.is_one_of_several_shards() || self.scope.interrupted;
        let is_gap = |(clause, seen): &(&ClauseReport, ClauseTally)| {
            let absent = seen.present < clause.cases_needed || clause.cases_needed == 0;
            seen.present > seen.judged + seen.undecided || (absent && !more_to_come)
        };
        let gaps = self.open_musts().filter(is_gap);
        gaps.map(|(clause, _)| clause).collect()
    }

    pub(crate) fn tested_something(&self) -> bool {
        self.cases.iter().any(|case| case.status.was_judged())
    }

    pub(crate) fn is_one_of_several_shards(&self) -> bool {
        self.scope.shard.is_some_and(|shard| shard.count > 1)
    }

    fn is_violated(&self) -> bool {
        let fails = |case: &CaseReport| {
            case.status == CaseStatus::Fail
                || case.standing_findings().any(|f| self.is_failed_by(f))
        };
        self.known.iter().any(|entry| entry.stale) || self.cases.iter().any(fails)
    }

    fn could_not_judge(&self) -> bool {
        self.scope.interrupted
            || self.cases.iter().any(|case| case.status.is_undecided())
            || !(self.tested_something() || self.is_one_of_several_shards())
    }

    fn open_musts(&self) -> impl Iterator<Item = (&ClauseReport, ClauseTally)> {
        let is_open = |(clause, seen): &(&ClauseReport, ClauseTally)| {
            // A warning says nothing of the cases that did not run.
            matches!(clause.status, ClauseStatus::Untested | ClauseStatus::Warn)
                && clause.level == Level::Must
                && clause.unobservable.is_none()
                && !seen.is_complete(clause)
        };
        self.clauses.iter().zip(self.tallies()).filter(is_open)
    }

    /// What the cases show of each clause, in the order of the clauses.
    fn tallies(&self) -> Vec<ClauseTally> {
        let ids = self.clauses.iter().map(|clause| clause.id.as_str());
        let positions: HashMap<&str, usize> = ids.zip(0..).collect();
        let position = |id: &String| positions.get(id.as_str()).copied();
        let mut all = vec![ClauseTally::default(); self.clauses.len()];
        for case in &self.cases {
            let judged = if case.status.was_judged() {
                case.judged.as_slice()
            } else {
                &[]
            };
            for at in judged.iter().filter_map(position) {
                all[at].ever_judged = true;
            }
            for (id, at) in case
                .needed_by
                .iter()
                .filter_map(|id| Some((id, position(id)?)))
            {
                all[at].present += 1;
                all[at].judged += usize::from(judged.contains(id));
                all[at].undecided += usize::from(case.status.is_undecided());
            }
            for finding in case.standing_findings() {
                if let Some(at) = position(&finding.clause) {
                    all[at].note(finding);
                }
            }
        }
        all
    }
}

/// What the cases of one report show of one clause.
#[derive(Clone, Default)]
struct ClauseTally {
    /// Of the cases that it needs: those in the report, and those of them judged for it or undecided.
    present: usize,
    judged: usize,
    undecided: usize,
    ever_judged: bool,
    failed: bool,
    known: bool,
    warned: bool,
}

impl ClauseTally {
    fn note(&mut self, finding: &Finding) {
        match (&finding.known, finding.severity) {
            (Some(_), _) => self.known = true,
            (None, Severity::Error) => self.failed = true,
            (None, Severity::Warning) => self.warned = true,
        }
    }

    fn is_complete(&self, clause: &ClauseReport) -> bool {
        self.ever_judged && self.judged >= clause.cases_needed.max(self.present)
    }

    fn status(&self, clause: &ClauseReport) -> ClauseStatus {
        if self.failed {
            ClauseStatus::Fail
        } else if self.known {
            ClauseStatus::Known
        } else if self.warned {
            ClauseStatus::Warn
        } else if clause.unobservable.is_some() {
            ClauseStatus::Unobservable
        } else if self.is_complete(clause) {
            ClauseStatus::Pass
        } else {
            ClauseStatus::Untested
        }
    }
}
