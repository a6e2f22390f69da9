//! What went wrong in a case, laid out like a compiler error.

use std::slice;

use super::evidence;
use super::page::{DIM, Page, YELLOW, style_of};
use crate::summary::{self, Cause, Clauses, Problem, Unjudged, case_list};
use crate::text::clipped;
use crate::words::counted;
use crate::{CaseReport, CaseStatus, Finding};

const CLAUSES_IN_WORDS: usize = 5;
/// Of one problem, besides the commonest.
const OTHER_CAUSES: usize = 4;
const COMPLAINT_LINES: usize = 3;
const VALUE_CHARACTERS: usize = 400;

/// Shows the commonest cause of each problem in full, and how its other causes differ.
///
/// Neighbours from one run of the program share its evidence.
pub(crate) fn problems(page: &mut Page, clauses: &Clauses, problems: &[Problem]) {
    for neighbours in problems.chunk_by(|a, b| a.causes[0].shares_run(&b.causes[0])) {
        for problem in neighbours {
            page.gap();
            statement(page, &problem.causes[0]);
            broken_clauses(page, clauses, problem);
            values(page, problem.finding());
        }
        let first = &neighbours[0].causes[0];
        run_of(page, first.case(), first.finding.step);
        for problem in neighbours {
            other_causes(page, problem);
        }
    }
}

/// A problem without its evidence.
pub(super) fn brief(page: &mut Page, problem: &Problem) {
    heading(page, problem.finding());
    let (clauses, cases) = (problem.clause_list(0), case_list(&problem.cases));
    page.place(&format!("{clauses} in {cases}"));
    if let Some(reason) = &problem.finding().known {
        page.fact("reason", reason);
    }
}

fn other_causes(page: &mut Page, problem: &Problem) {
    let (first, others) = (&problem.causes[0], &problem.causes[1..]);
    for cause in others.iter().take(OTHER_CAUSES) {
        page.gap();
        statement(page, cause);
        values(page, cause.finding);
        for (lane, line) in cause.said_unlike(first).into_iter().take(COMPLAINT_LINES) {
            evidence::said(page, lane, line);
        }
        if cause.case().rerun != first.case().rerun {
            rerun(page, cause.case());
        }
    }
    if others.len() > OTHER_CAUSES {
        let ways = counted(others.len() - OTHER_CAUSES, "more way");
        let title = problem.finding().title();
        let rest = format!("… {title} shows in {ways}; the JSON and HTML reports have each");
        page.gap();
        page.line(&[(DIM, &rest)]);
    }
}

fn heading(page: &mut Page, finding: &Finding) {
    let message = clipped(&finding.message, VALUE_CHARACTERS);
    page.heading(style_of(finding.status()), finding.title(), &message);
}

/// What happened, and in which cases.
fn statement(page: &mut Page, cause: &Cause) {
    let (case, finding) = (cause.case(), cause.finding);
    heading(page, finding);
    let mut place = case.id.clone();
    // The steps of an audit are clivet's own, and their numbers mean nothing to a reader.
    let has_steps = case.steps.len() > 1 && case.audit.is_none();
    if let Some(step) = finding.step.filter(|_| has_steps) {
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
}

fn broken_clauses(page: &mut Page, clauses: &Clauses, problem: &Problem) {
    for id in problem.clauses.iter().take(CLAUSES_IN_WORDS) {
        match clauses.get(id) {
            Some(clause) => page.fact(&format!("{id} ({})", clause.level), &clause.text),
            None => page.fact("clause", id),
        }
    }
    if problem.clauses.len() > CLAUSES_IN_WORDS {
        page.fact("also breaks", &problem.clause_list(CLAUSES_IN_WORDS));
    }
}

fn values(page: &mut Page, finding: &Finding) {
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
    rerun(page, case);
}

fn rerun(page: &mut Page, case: &CaseReport) {
    if !case.rerun.is_empty() {
        page.fact("rerun", &case.rerun);
    }
}

/// Cases that were not judged for one reason, with the last run of the first.
pub(crate) fn unjudged(page: &mut Page, group: &Unjudged) {
    let (status, cases) = (group.status, &group.cases);
    let label = match status {
        CaseStatus::Skip => "skipped".to_owned(),
        _ => status.to_string(),
    };
    page.gap();
    page.heading(style_of(status), label, group.reason);
    page.place(&match cases.len() {
        1 => cases[0].id.clone(),
        count => format!("{count} cases: {}", case_list(cases)),
    });
    if status.is_undecided() {
        run_of(page, cases[0], None);
        page.gap();
    }
}

/// Both runs of a case that failed beside other cases, and passed alone.
pub(super) fn flaky(page: &mut Page, case: &CaseReport) {
    page.gap();
    page.heading(
        YELLOW,
        "flaky",
        "it failed beside other cases, and passed alone",
    );
    page.place(&case.id);
    let mut step = None;
    if let Some(first) = &case.first_attempt {
        for problem in summary::problems(slice::from_ref(first)) {
            let finding = problem.finding();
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
