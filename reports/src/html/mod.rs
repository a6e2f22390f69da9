//! One page that needs no other file and runs no script: its filters are CSS.

mod charts;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use askama::Template;

use self::charts::{Curve, Timeline};
use crate::summary::{self, Cause, Causes, Problem};
use crate::words::{code_spans, counted, duration, shell_line};
use crate::{CaseReport, CaseStatus, ClauseReport, Finding, Lane, Report, Verdict, visible};

/// These keep the page of a very large run quick to open. The JSON report has everything.
const CAUSES_IN_FULL: usize = 50;
const CASES_WITH_EVIDENCE: usize = 300;
const LINKS: usize = 40;

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let page = Page::new(report).render().map_err(io::Error::other)?;
    // The template escapes markup. Control characters are made visible here, so none is missed.
    page.split_terminator('\n')
        .try_for_each(|line| writeln!(out, "{}", visible(line)))
}

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    problems: Vec<Problem>,
    causes: Vec<Cause<'a>>,
    clauses: Vec<ClauseRow<'a>>,
    finder: Causes<'a>,
    /// The positions of the cases whose runs are shown.
    with_evidence: HashSet<usize>,
}

struct ClauseRow<'a> {
    clause: &'a ClauseReport,
    judged: usize,
    /// The cases that it needs or that break it, the gravest first.
    cases: Vec<&'a CaseReport>,
}

impl<'a> Page<'a> {
    fn new(report: &'a Report) -> Self {
        let mut gravest_first: Vec<_> = report.cases.iter().collect();
        gravest_first
            .sort_by_key(|case| summary::CASE_ORDER.iter().position(|s| *s == case.status));
        let mut by_clause = HashMap::<&str, Vec<&CaseReport>>::new();
        for case in &gravest_first {
            let broken = case.findings.iter().map(|finding| &finding.clause);
            for clause in case.needed_by.iter().chain(broken) {
                let cases = by_clause.entry(clause).or_default();
                if !cases.last().is_some_and(|last| std::ptr::eq(*last, *case)) {
                    cases.push(case);
                }
            }
        }
        let clauses = report.clauses.iter().zip(report.evidence());
        let clauses = clauses.map(|(clause, evidence)| ClauseRow {
            clause,
            judged: evidence.judged,
            cases: by_clause.remove(clause.id.as_str()).unwrap_or_default(),
        });
        let finder = Causes::of(report);
        let shown = gravest_first.iter().take(CASES_WITH_EVIDENCE);
        Self {
            report,
            problems: summary::problems(report),
            causes: finder.among(&report.cases),
            clauses: clauses.collect(),
            finder,
            with_evidence: shown.map(|case| case.position).collect(),
        }
    }

    fn meaning(&self) -> String {
        let untested = self.report.untested_musts().len();
        match self.report.verdict {
            Verdict::Pass => "Every observable MUST clause was tested, and holds.".to_owned(),
            Verdict::Fail => "The run failed; the findings below say why.".to_owned(),
            Verdict::Partial if self.report.exit_code() != 0 => {
                "Nothing failed, but not every case could be judged.".to_owned()
            }
            Verdict::Partial if untested == 0 => "Only known failures remain.".to_owned(),
            Verdict::Partial => {
                format!(
                    "Nothing failed, with {} untested.",
                    counted(untested, "MUST clause")
                )
            }
        }
    }

    fn unjudged(&self) -> Vec<(CaseStatus, &'a str, Vec<&'a CaseReport>)> {
        let statuses = [
            CaseStatus::Error,
            CaseStatus::Inconclusive,
            CaseStatus::Skip,
        ];
        let groups = statuses.map(|status| {
            let groups = summary::by_reason(self.report, status).into_iter();
            groups.map(move |(reason, cases)| (status, reason, cases))
        });
        groups.into_iter().flatten().collect()
    }

    fn clause_of(&self, finding: &'a Finding) -> [(&'a str, Option<&'a ClauseReport>); 1] {
        [(&finding.clause, self.finder.clause(&finding.clause))]
    }

    /// A cause that comes from the same run as the next one leaves the evidence to it.
    fn shows_run(&self, index: &usize) -> bool {
        let next = self
            .causes
            .get(index + 1)
            .filter(|_| index + 1 < CAUSES_IN_FULL);
        *index < CAUSES_IN_FULL && !next.is_some_and(|next| next.shares_run(&self.causes[*index]))
    }
}

fn took(ms: &u64) -> String {
    duration(*ms as f64)
}
