//! One page that needs no other file. Its one script only adds to what can be read without it.

mod charts;
mod clauses;

use std::collections::HashSet;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use self::charts::{Curve, Timeline};
use self::clauses::ClauseRow;
use crate::summary::{self, Clauses, Headline, Problem, Skips, Unjudged};
use crate::words::{code_spans, counted, duration, shell_line};
use crate::{
    AuditTable, CaseReport, Finding, Lane, Moment, Report, StepEvidence, Verdict, audit, visible,
};

/// These keep the page of a very large run quick to open. The JSON report has everything.
const PROBLEMS_IN_FULL: usize = 50;
const OTHER_CAUSES: usize = 20;
const CASES_WITH_EVIDENCE: usize = 300;
const LONG_LIST: usize = 2000;
const LINKS: usize = 40;

const SCRIPT: &str = include_str!("../../templates/report.mjs");

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut lines = VisibleLines {
        line: String::new(),
        out,
        result: Ok(()),
    };
    let rendered = Page::new(report).render_into(&mut lines);
    let ended = lines.write_char('\n');
    lines.result?;
    rendered.map_err(io::Error::other)?;
    ended.map_err(io::Error::other)
}

/// The template escapes markup. Control characters are made visible here, so that none is missed.
struct VisibleLines<W> {
    line: String,
    out: W,
    result: io::Result<()>,
}

impl<W: Write> fmt::Write for VisibleLines<W> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((end, rest)) = text.split_once('\n') {
            self.line.push_str(end);
            if let Err(error) = writeln!(self.out, "{}", visible(&self.line)) {
                self.result = Err(error);
                return Err(fmt::Error);
            }
            self.line.clear();
            text = rest;
        }
        self.line.push_str(text);
        Ok(())
    }
}

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    /// The first of these are those of `problems`, and the next those of `undecided`.
    headlines: Vec<Headline>,
    problems: Vec<Problem<'a>>,
    undecided: Vec<Unjudged<'a>>,
    skips: Skips<'a>,
    audits: Vec<(&'a CaseReport, &'a AuditTable)>,
    clause_rows: Vec<ClauseRow<'a>>,
    clauses: Clauses<'a>,
    /// The positions of the cases whose runs are shown.
    with_evidence: HashSet<usize>,
}

impl<'a> Page<'a> {
    fn new(report: &'a Report) -> Self {
        let of_status = |status| report.cases.iter().filter(move |c| c.status == status);
        let gravest_first = summary::CASE_ORDER.into_iter().flat_map(of_status);
        let shown = gravest_first.take(CASES_WITH_EVIDENCE);
        let problems = summary::problems(&report.cases);
        let undecided = summary::undecided(report);
        Self {
            report,
            headlines: summary::headlines(report, &problems, &undecided),
            problems,
            undecided,
            skips: Skips::of(report),
            audits: audit::tables(&report.cases).collect(),
            clause_rows: clauses::rows(report),
            clauses: Clauses::of(report),
            with_evidence: shown.map(|case| case.position).collect(),
        }
    }

    fn meaning(&self) -> String {
        let untested = self.report.untested_musts().len();
        match self.report.verdict {
            Verdict::Pass => "Every observable MUST clause was tested, and holds.".to_owned(),
            Verdict::Fail => "The run failed; the problems below say why.".to_owned(),
            Verdict::Partial if self.report.exit_code() != 0 => {
                "Nothing failed, but not every case could be judged.".to_owned()
            }
            Verdict::Partial if self.report.scope.case_file => {
                "Nothing failed, but these cases came from a file and are not the suite's."
                    .to_owned()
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

    /// Whether the headline at `index` has a card below.
    fn has_card(&self, index: &usize) -> bool {
        match index.checked_sub(self.problems.len()) {
            None => *index < PROBLEMS_IN_FULL,
            Some(index) => index < self.undecided.len().min(PROBLEMS_IN_FULL),
        }
    }

    /// The run of an audit's cell, if the page has it.
    fn run_of(&self, case: &'a CaseReport, step: &Option<usize>) -> Option<&'a StepEvidence> {
        let run = case.steps.get((*step)?);
        run.filter(|_| self.with_evidence.contains(&case.position))
    }
}

/// The findings of a case; those that differ only in their clause stand together.
fn distinct_findings(case: &CaseReport) -> impl Iterator<Item = Vec<&Finding>> {
    let keyed = case.findings.iter().map(|finding| {
        let place = (finding.step, finding.excerpt.as_ref().map(|e| e.offset));
        let words = (&finding.message, &finding.expected, &finding.seen);
        ((finding.title(), &finding.known, place, words), finding)
    });
    summary::grouped(keyed).into_iter().map(|(_, alike)| alike)
}

/// The steps of a case, but for those that the cells of its audit open.
fn own_steps(case: &CaseReport) -> impl Iterator<Item = &StepEvidence> {
    let rows = case.audit.iter().flat_map(|table| &table.rows);
    let cells = rows.flat_map(|row| &row.cells).flatten();
    let opened: HashSet<_> = cells.filter_map(|cell| cell.step).collect();
    let steps = case.steps.iter().enumerate();
    steps.filter_map(move |(index, step)| (!opened.contains(&index)).then_some(step))
}

/// An id as it stands in a link, which stays the same from run to run.
fn anchor(id: &str) -> String {
    let mut anchor = String::with_capacity(id.len());
    for byte in id.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_./".contains(&byte) {
            anchor.push(byte.into());
        } else {
            let _ = write!(anchor, "~{byte:02x}");
        }
    }
    anchor
}

/// The content policy lets this script run, and no other.
fn script_hash() -> String {
    BASE64_STANDARD.encode(Sha256::digest(SCRIPT))
}

fn event_text(moment: &Moment) -> std::borrow::Cow<'_, str> {
    visible(moment.text.trim_end_matches('\n'))
}

fn took(ms: &u64) -> String {
    duration(*ms as f64)
}
