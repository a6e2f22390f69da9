//! The report for a person at a terminal. It carries ANSI styles, which `anstream` can strip.

mod audit;
mod evidence;
pub(crate) mod failure;
pub(crate) mod page;
mod skips;

use std::io::{self, Write};
use std::slice;

use self::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, style_of};
use crate::summary::{self, Clauses, Headline, Unjudged, case_list};
use crate::text::clipped;
use crate::words::counted;
use crate::{Backoff, CaseReport, CaseStatus, Report, Verdict};

/// Past this many problems, each gets two lines, so that the first ones stay within reach.
const PROBLEMS_IN_FULL: usize = 20;
const MOST_HEADLINES: usize = 20;
const HEADLINE_CHARACTERS: usize = 160;

/// Writes a whole concluded report. It ends with a line for each problem, and the verdict.
pub fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut page = Page::styled();
    let clauses = Clauses::of(report);
    let problems = summary::problems(&report.cases);
    let (open, known) = problems.split_at(problems.partition_point(|p| !p.is_known()));
    let undecided = summary::undecided(report);
    let headlines = summary::headlines(report, open, &undecided);
    let explained = open.len() + undecided.len();

    if audits(&mut page, &report.cases) && explained > 1 {
        list(&mut page, &headlines);
    }
    known.iter().for_each(|p| failure::brief(&mut page, p));
    notes(&mut page, &report.cases);
    for case in &report.cases {
        if case.status == CaseStatus::Flaky {
            failure::flaky(&mut page, case);
        }
    }
    let (first, rest) = open.split_at(open.len().min(PROBLEMS_IN_FULL));
    failure::problems(&mut page, &clauses, first);
    page.gap();
    rest.iter().for_each(|p| failure::brief(&mut page, p));
    for group in undecided.iter().take(PROBLEMS_IN_FULL) {
        failure::unjudged(&mut page, group);
    }
    if let Some(backoff) = &report.backoff {
        curve(&mut page, backoff);
    }
    skips::summary(&mut page, report);
    // The one problem of a single case stands just above, and needs no list.
    let is_obvious = explained == 1 && report.cases.len() == 1;
    list(&mut page, &headlines[usize::from(is_obvious)..]);
    let style = match report.verdict {
        Verdict::Pass => GREEN,
        Verdict::Partial => YELLOW,
        Verdict::Fail => RED,
    };
    let verdict = report.verdict.to_string();
    page.line(&[
        (style, &verdict),
        (PLAIN, ": "),
        (PLAIN, &summary::totals(report)),
    ]);
    out.write_all(page.finish().as_bytes())
}

/// Writes all there is to say of one case, which is nothing for a plain pass.
pub fn case(report: &Report, case: &CaseReport, out: &mut impl Write) -> io::Result<()> {
    out.write_all(describe(Page::styled(), &Clauses::of(report), case).as_bytes())
}

pub(crate) fn describe(mut page: Page, clauses: &Clauses, case: &CaseReport) -> String {
    let cases = slice::from_ref(case);
    audits(&mut page, cases);
    failure::problems(&mut page, clauses, &summary::problems(cases));
    page.gap();
    if case.status == CaseStatus::Flaky {
        failure::flaky(&mut page, case);
    } else if !case.status.was_judged() {
        failure::unjudged(&mut page, &Unjudged::alone(case));
    }
    if let Some(backoff) = &case.backoff {
        curve(&mut page, backoff);
    }
    notes(&mut page, cases);
    page.finish()
}

pub(crate) fn curve(page: &mut Page, backoff: &Backoff) {
    page.gap();
    page.heading(CYAN, "backoff", &backoff.to_string());
    if let Some(request) = &backoff.request {
        page.fact("request", request);
    }
    evidence::chart(page, backoff);
}

/// Shows the table of each audit, and tells whether there was one.
fn audits(page: &mut Page, cases: &[CaseReport]) -> bool {
    let audited: Vec<_> = crate::audit::tables(cases).collect();
    for (case, table) in &audited {
        if audited.len() > 1 {
            page.heading(CYAN, "audit", &case.id);
        }
        audit::table(page, case, table);
    }
    !audited.is_empty()
}

/// `  16 cases  error[rule]: message`
fn list(page: &mut Page, headlines: &[Headline]) {
    page.gap();
    if !headlines.is_empty() {
        page.line(&[(BOLD, &counted(headlines.len(), "problem")), (BOLD, ":")]);
    }
    let shown = &headlines[..headlines.len().min(MOST_HEADLINES)];
    let width = shown.iter().map(|line| line.extent.len()).max();
    let width = width.unwrap_or(0);
    for line in shown {
        page.line(&[
            (DIM, &format!("  {:>width$}  ", line.extent)),
            (style_of(line.status), &line.label),
            (PLAIN, ": "),
            (PLAIN, &clipped(&line.message, HEADLINE_CHARACTERS)),
        ]);
    }
    if headlines.len() > shown.len() {
        let rest = format!("  and {} more", headlines.len() - shown.len());
        page.line(&[(DIM, &rest)]);
    }
    page.gap();
}

fn notes(page: &mut Page, cases: &[CaseReport]) {
    for (note, makers) in summary::notes(cases) {
        page.line(&[(CYAN, "note"), (PLAIN, ": "), (PLAIN, note)]);
        if cases.len() > 1 {
            page.place(&case_list(&makers));
        }
    }
}
