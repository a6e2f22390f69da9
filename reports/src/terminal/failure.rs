//! What went wrong in a case, laid out like a compiler error.

use std::slice;

use super::evidence;
use super::page::{CYAN, Page, RED, YELLOW};
use crate::summary::{Cause, Causes, case_list, reason};
use crate::text::clipped;
use crate::words::counted;
use crate::{CaseReport, CaseStatus, Severity};

const CLAUSES_IN_WORDS: usize = 5;
const VALUE_CHARACTERS: usize = 400;

/// Shows causes in order. Neighbours from one run of the program share its evidence.
pub(crate) fn causes(page: &mut Page, causes: &[Cause]) {
    for run in causes.chunk_by(Cause::shares_run) {
        for cause in run {
            page.gap();
            statement(page, cause);
        }
        run_of(page, run[0].case(), run[0].finding.step);
    }
}

pub(super) fn heading(page: &mut Page, cause: &Cause) {
    let finding = cause.finding;
    let style = match finding.severity {
        _ if finding.known.is_some() => CYAN,
        Severity::Error => RED,
        Severity::Warning => YELLOW,
    };
    let label = format!("{}[{}]", finding.label(), finding.rule);
    page.heading(style, label, &clipped(&finding.message, VALUE_CHARACTERS));
}

fn statement(page: &mut Page, cause: &Cause) {
    let (case, finding) = (cause.case(), cause.finding);
    heading(page, cause);
    let mut place = case.id.clone();
    if let Some(step) = finding.step.filter(|_| case.steps.len() > 1) {
        place += &format!(", step {}", step.saturating_add(1));
    }
    if let Some(source) = &finding.source {
        place += &format!(" ({source})");
    }
    page.place(&place);
    if let [_, others @ ..] = cause.cases.as_slice()
        && !others.is_empty()
    {
        let count = counted(cause.cases.len(), "case");
        page.fact(
            &format!("in {count}"),
            &format!("also {}", case_list(others)),
        );
    }
    for (id, clause) in cause.clauses.iter().take(CLAUSES_IN_WORDS) {
        match clause {
            Some(clause) => page.fact(&format!("{id} ({})", clause.level), &clause.text),
            None => page.fact("clause", id),
        }
    }
    if cause.clauses.len() > CLAUSES_IN_WORDS {
        page.fact("also breaks", &cause.clause_list(CLAUSES_IN_WORDS));
    }
    let facts = [
        ("expected", &finding.expected),
        ("    seen", &finding.seen),
        ("known", &finding.known),
    ];
    for (name, value) in facts {
        if let Some(value) = value {
            page.fact(name, &clipped(value, VALUE_CHARACTERS));
        }
    }
    if let Some(excerpt) = &finding.excerpt {
        evidence::excerpt(page, excerpt);
    }
}

/// What one step did, and how to run the case again.
fn run_of(page: &mut Page, case: &CaseReport, step: Option<usize>) {
    if let Some(step) = case.step_or_last(step) {
        evidence::step(page, step);
        page.quote(&[]);
    }
    if case.first_attempt.is_some() && case.status != CaseStatus::Flaky {
        page.fact("note", "this is a second run, made alone to rule out load");
    }
    if !case.rerun.is_empty() {
        page.fact("rerun", &case.rerun);
    }
}

/// Cases that were not judged for one reason, with the evidence of the first.
pub(super) fn unjudged(page: &mut Page, cases: &[&CaseReport]) {
    let case = cases[0];
    let (style, label) = match case.status {
        CaseStatus::Skip => (CYAN, "skipped"),
        CaseStatus::Error => (RED, "error"),
        _ => (YELLOW, "inconclusive"),
    };
    page.heading(style, label, reason(case));
    page.place(&match cases.len() {
        1 => case.id.clone(),
        count => format!("{count} cases: {}", case_list(cases)),
    });
    if case.status.is_undecided() {
        run_of(page, case, None);
        page.gap();
    }
}

/// Both runs of a case that failed beside other cases, and passed alone.
pub(super) fn flaky(page: &mut Page, finder: &Causes, case: &CaseReport) {
    page.gap();
    page.heading(
        YELLOW,
        "flaky",
        "it failed beside other cases, and passed alone",
    );
    page.place(&case.id);
    let mut step = None;
    if let Some(first) = &case.first_attempt {
        for cause in finder.among(slice::from_ref(first)) {
            let finding = cause.finding;
            step = step.or(finding.step);
            let what = format!("{} ({}, {})", finding.message, finding.rule, finding.clause);
            page.fact("first run", &clipped(&what, VALUE_CHARACTERS));
        }
        if let Some(shown) = first.step_or_last(step) {
            evidence::step(page, shown);
            page.quote(&[]);
        }
    }
    page.fact("second run", "passed");
    run_of(page, case, step);
}
