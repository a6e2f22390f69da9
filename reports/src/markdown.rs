//! GitHub-flavoured Markdown, short enough for a job summary.

use std::io::{self, Write};
use std::slice;

use crate::summary::{self, Causes, case_list};
use crate::terminal::{self, failure, page::Page};
use crate::text::clipped;
use crate::words::{code_spans, counted, shell_line};
use crate::{CaseStatus, ClauseStatus, Report};

/// With these, a summary stays under the 1 MiB that GitHub takes.
const CAUSES_IN_FULL: usize = 30;
const MOST_ROWS: usize = 200;
const CELL_CHARACTERS: usize = 300;

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "## clivet: {}\n", report.verdict)?;
    writeln!(out, "Suite {}.\n", prose(&summary::totals(report)))?;
    writeln!(
        out,
        "Program: {}\n",
        code(&shell_line(&report.program.command))
    )?;
    let problems = summary::problems(report);
    let rows = problems
        .iter()
        .map(|p| [p.rule.to_owned(), prose(&p.message)]);
    table(out, "Problems", ["Rule", "Problem"], rows)?;
    findings(report, out)?;
    if let Some(backoff) = &report.backoff {
        let mut page = Page::plain();
        terminal::curve(&mut page, backoff);
        writeln!(out, "### Backoff\n")?;
        block(out, &page.finish())?;
    }
    unjudged(report, out)?;
    let notes = summary::notes(&report.cases).into_iter();
    let rows = notes.map(|(note, cases)| [code(note), prose(&case_list(&cases))]);
    table(out, "Notes", ["Note", "Cases"], rows)?;
    clauses(report, out)
}

fn findings(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let causes = Causes::of(report).among(&report.cases);
    let rows = causes.iter().map(|cause| {
        let finding = cause.finding;
        let cases = case_list(&cause.cases);
        [
            finding.label(),
            prose(&cause.clause_list(0)),
            prose(&finding.rule),
            code(&finding.message),
            prose(&cases),
        ]
    });
    table(
        out,
        "Findings",
        ["Kind", "Clause", "Rule", "What happened", "Cases"],
        rows,
    )?;
    let open = causes.iter().filter(|cause| cause.finding.known.is_none());
    for cause in open.take(CAUSES_IN_FULL) {
        let mut page = Page::plain();
        failure::causes(&mut page, slice::from_ref(cause));
        block(out, &page.finish())?;
    }
    Ok(())
}

fn unjudged(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for status in [
        CaseStatus::Error,
        CaseStatus::Inconclusive,
        CaseStatus::Skip,
    ] {
        for (reason, cases) in summary::by_reason(report, status) {
            rows.push([status.to_string(), code(reason), prose(&case_list(&cases))]);
        }
    }
    table(
        out,
        "Not judged",
        ["Status", "Reason", "Cases"],
        rows.into_iter(),
    )?;
    let rows = report.unbound.iter().map(|unbound| {
        [
            code(&unbound.line),
            sentence(&unbound.about),
            unbound.cases.to_string(),
        ]
    });
    table(
        out,
        "Bind these to test the rest",
        ["Example", "Meaning", "Cases"],
        rows,
    )?;
    let flaky = report
        .cases
        .iter()
        .filter(|case| case.status == CaseStatus::Flaky);
    let flaky: Vec<_> = flaky.collect();
    let rows = flaky.iter().map(|case| {
        let first = case
            .first_attempt
            .iter()
            .flat_map(|run| &run.findings)
            .next();
        [
            prose(&case.id),
            first
                .map(|finding| code(&finding.message))
                .unwrap_or_default(),
        ]
    });
    table(
        out,
        "Flaky",
        ["Case", "What a second run did not confirm"],
        rows,
    )
}

fn clauses(report: &Report, out: &mut impl Write) -> io::Result<()> {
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
    writeln!(
        out,
        "<details><summary>{}</summary>\n",
        counted(clauses.len(), "clause")
    )?;
    table(out, "Clauses", ["Clause", "Level", "Status", "Text"], rows)?;
    writeln!(out, "</details>")
}

/// A table under a heading, or nothing when it has no rows.
fn table<const N: usize>(
    out: &mut impl Write,
    heading: &str,
    columns: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> io::Result<()> {
    let count = rows.len();
    if count == 0 {
        return Ok(());
    }
    writeln!(
        out,
        "### {heading}\n\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(N)
    )?;
    for row in rows.take(MOST_ROWS) {
        writeln!(out, "| {} |", row.join(" | "))?;
    }
    if count > MOST_ROWS {
        writeln!(
            out,
            "\nThe JSON and HTML reports have {} more.",
            count - MOST_ROWS
        )?;
    }
    writeln!(out)
}

/// Text in a fence longer than any run of backticks in it.
fn block(out: &mut impl Write, text: &str) -> io::Result<()> {
    let fence = backticks_around(text, 3);
    writeln!(out, "{fence}text\n{}\n{fence}\n", text.trim_end())
}

fn backticks_around(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Text that may come from the program. In a code span it makes no link, mention or image.
fn code(text: &str) -> String {
    // Parsers disagree on whether `\\|` ends a cell, so no backslash is left before a bar.
    let text = clipped(text, CELL_CHARACTERS)
        .replace(r"\|", r"\ |")
        .replace('|', r"\|");
    let fence = backticks_around(&text, 1);
    format!("{fence} {text} {fence}")
}

/// Text from the suite, whose only markup is its code spans.
fn sentence(text: &str) -> String {
    let text = clipped(text, CELL_CHARACTERS);
    let parts =
        code_spans(&text).map(|(part, is_code)| if is_code { code(part) } else { prose(part) });
    parts.collect()
}

/// Text from the suite or the target, with no markup left in it.
fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in clipped(text, CELL_CHARACTERS).chars() {
        match character {
            '\\' => escaped.push_str("&#92;"),
            '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
