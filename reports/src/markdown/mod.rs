//! GitHub-flavoured Markdown, short enough for a job summary.

mod document;

use std::io::{self, Write};
use std::slice;

use self::document::{Document, code, prose, sentence};
use crate::audit::{self, Folded};
use crate::summary::{self, Clauses, Skips, Unjudged, case_list};
use crate::terminal::{self, failure, page::Page};
use crate::words::{counted, shell_line};
use crate::{AuditTable, CaseReport, CaseStatus, ClauseStatus, Report};

const PROBLEMS_IN_FULL: usize = 30;

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut document = Document::default();
    document.markup(&format!("## clivet: {}", report.verdict));
    document.paragraph(&format!("Suite {}.", prose(&summary::totals(report))));
    let program = code(&shell_line(&report.program.command));
    document.paragraph(&format!("Program: {program}"));
    for (case, table) in audit::tables(&report.cases) {
        audit(&mut document, case, table);
    }
    problems(&mut document, report);
    if let Some(backoff) = &report.backoff {
        document.markup("### Backoff");
        document.fenced(&Page::plain_text(|page| terminal::curve(page, backoff)));
    }
    skips(&mut document, report);
    flaky(&mut document, report);
    let notes = summary::notes(&report.cases).into_iter();
    let rows = notes.map(|(note, cases)| [code(note), prose(&case_list(&cases))]);
    document.table("Notes", &["Note", "Cases"], rows);
    clauses(&mut document, report);
    out.write_all(document.finish().as_bytes())
}

fn audit(document: &mut Document, case: &CaseReport, table: &AuditTable) {
    let folded = Folded::of(case, table);
    let faults = folded.columns.iter().map(|c| prose(&c.faults.join(", ")));
    let columns: Vec<_> = ["Request".to_owned()].into_iter().chain(faults).collect();
    let rows = folded.rows.iter().enumerate().map(|(at, row)| {
        let cells = folded.columns.iter().map(|column| match &column.cells[at] {
            (CaseStatus::Fail, text) => format!("**{}**", prose(text.trim_end())),
            (_, text) => prose(text),
        });
        let request = code(&row.label());
        [request].into_iter().chain(cells).collect::<Vec<_>>()
    });
    document.table(&format!("Audit: {}", prose(&case.id)), &columns, rows);
    for remark in folded.legend().into_iter().chain(table.sampling()) {
        document.paragraph(&format!("Note: {}.", prose(&remark)));
    }
}

/// A line for each problem, and then the evidence for each.
fn problems(document: &mut Document, report: &Report) {
    let problems = summary::problems(&report.cases);
    let undecided = summary::undecided(report);
    let headlines = summary::headlines(report, &problems, &undecided);
    let rows = headlines.iter().enumerate().map(|(at, line)| {
        let clauses = problems.get(at).map(|problem| problem.clause_list(0));
        [
            prose(&line.label),
            code(&line.message),
            prose(&clauses.unwrap_or_default()),
            line.extent.clone(),
        ]
    });
    document.table(
        "Problems",
        &["Rule", "What happened", "Clauses", "In"],
        rows,
    );
    let clauses = Clauses::of(report);
    let open = problems.iter().filter(|problem| !problem.is_known());
    for problem in open.take(PROBLEMS_IN_FULL).map(slice::from_ref) {
        document.fenced(&Page::plain_text(|page| {
            failure::problems(page, &clauses, problem)
        }));
    }
    for group in undecided.iter().take(PROBLEMS_IN_FULL) {
        document.fenced(&Page::plain_text(|page| failure::unjudged(page, group)));
    }
}

fn skips(document: &mut Document, report: &Report) {
    let rows = report.unbound.iter().map(|unbound| {
        [
            code(&unbound.line),
            sentence(&unbound.about),
            unbound.cases.to_string(),
        ]
    });
    let heading = "To test the rest, adapt these lines and put them under `[bind]` in the target";
    document.table(heading, &["Example", "Meaning", "Cases"], rows);
    let row = |group: Unjudged| [code(group.reason), prose(&case_list(&group.cases))];
    let rows = Skips::of(report).others.into_iter().map(row);
    document.table("Skipped", &["Reason", "Cases"], rows);
}

fn flaky(document: &mut Document, report: &Report) {
    let is_flaky = |case: &&CaseReport| case.status == CaseStatus::Flaky;
    let flaky: Vec<_> = report.cases.iter().filter(is_flaky).collect();
    let rows = flaky.iter().map(|case| {
        let first = case.first_attempt.as_ref().and_then(|r| r.findings.first());
        let message = first.map(|finding| code(&finding.message));
        [prose(&case.id), message.unwrap_or_default()]
    });
    let columns = ["Case", "What a second run did not confirm"];
    document.table("Flaky", &columns, rows);
}

fn clauses(document: &mut Document, report: &Report) {
    let mut clauses: Vec<_> = report.clauses.iter().collect();
    clauses.sort_by_key(|c| matches!(c.status, ClauseStatus::Pass | ClauseStatus::Unobservable));
    let rows = clauses.iter().map(|clause| {
        [
            prose(&clause.id),
            clause.level.to_string(),
            clause.status.to_string(),
            sentence(&clause.text),
        ]
    });
    let count = counted(clauses.len(), "clause");
    document.markup(&format!("<details><summary>{count}</summary>"));
    document.table("Clauses", &["Clause", "Level", "Status", "Text"], rows);
    document.markup("</details>");
}
