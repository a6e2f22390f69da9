//! The report for a person at a terminal. It carries ANSI styles, which `anstream` can strip.

mod evidence;
pub(crate) mod failure;
pub(crate) mod page;

use std::io::{self, Write};
use std::slice;

use self::page::{BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW};
use crate::summary::{self, Cause, Causes, case_list, clause_list};
use crate::words::counted;
use crate::{Backoff, CaseReport, CaseStatus, Report, Verdict};

/// Past this many causes, each gets two lines, so that the first ones stay within reach.
const CAUSES_IN_FULL: usize = 20;

/// Writes a whole concluded report. What fails comes last, just above the line with the verdict.
pub fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut page = Page::styled();
    let finder = Causes::of(report);
    let causes = finder.among(&report.cases);
    let (open, known) = causes.split_at(causes.partition_point(|c| c.finding.known.is_none()));

    untested(&mut page, report);
    in_brief(&mut page, known);
    notes(&mut page, &report.cases);
    page.gap();
    for case in &report.cases {
        if case.status == CaseStatus::Flaky {
            failure::flaky(&mut page, &finder, case);
        }
    }
    page.gap();
    for status in [CaseStatus::Inconclusive, CaseStatus::Error] {
        for (_, cases) in summary::by_reason(report, status) {
            failure::unjudged(&mut page, &cases);
        }
    }
    let (first, rest) = open.split_at(open.len().min(CAUSES_IN_FULL));
    failure::causes(&mut page, first);
    page.gap();
    in_brief(&mut page, rest);
    if let Some(backoff) = &report.backoff {
        curve(&mut page, backoff);
    }
    page.gap();
    for problem in summary::problems(report) {
        let style = if problem.fails { RED } else { YELLOW };
        page.heading(
            style,
            format_args!("error[{}]", problem.rule),
            &problem.message,
        );
    }
    page.gap();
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
    out.write_all(describe(Page::styled(), &Causes::of(report), case).as_bytes())
}

pub(crate) fn describe(mut page: Page, finder: &Causes, case: &CaseReport) -> String {
    failure::causes(&mut page, &finder.among(slice::from_ref(case)));
    page.gap();
    if case.status == CaseStatus::Flaky {
        failure::flaky(&mut page, finder, case);
    } else if !case.status.was_judged() {
        failure::unjudged(&mut page, &[case]);
    }
    if let Some(backoff) = &case.backoff {
        curve(&mut page, backoff);
    }
    notes(&mut page, slice::from_ref(case));
    page.finish()
}

pub(crate) fn curve(page: &mut Page, backoff: &Backoff) {
    page.gap();
    page.heading(CYAN, "backoff", &backoff.to_string());
    evidence::chart(page, backoff);
}

fn in_brief(page: &mut Page, causes: &[Cause]) {
    for cause in causes {
        failure::heading(page, cause);
        page.place(&format!(
            "{} in {}",
            cause.clause_list(0),
            case_list(&cause.cases)
        ));
        if let Some(reason) = &cause.finding.known {
            page.fact("reason", reason);
        }
    }
}

fn notes(page: &mut Page, cases: &[CaseReport]) {
    for (note, makers) in summary::notes(cases) {
        page.line(&[(CYAN, "note"), (PLAIN, ": "), (PLAIN, note)]);
        if cases.len() > 1 {
            page.place(&case_list(&makers));
        }
    }
}

/// What was skipped, and the lines that would unlock it.
fn untested(page: &mut Page, report: &Report) {
    for (_, cases) in summary::by_reason(report, CaseStatus::Skip) {
        failure::unjudged(page, &cases);
    }
    let musts = report.untested_musts();
    let whole_suite = !report.scope.filtered && !report.is_one_of_several_shards();
    if whole_suite && report.tested_something() && !musts.is_empty() {
        page.line(&[
            (YELLOW, "untested"),
            (PLAIN, ": "),
            (PLAIN, &clause_list(&musts)),
        ]);
    }
    if !report.unbound.is_empty() {
        page.gap();
        page.heading(
            CYAN,
            "help",
            "to test the rest, adapt these lines and add them to the target",
        );
        page.quote(&[(BOLD, "[bind]")]);
    }
    for unbound in &report.unbound {
        let comment = format!("# {}: {}", counted(unbound.cases, "case"), unbound.about);
        page.quote(&[(page::DIM, &comment)]);
        page.quote(&[(PLAIN, &unbound.line)]);
    }
    page.gap();
}
