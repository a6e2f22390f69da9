//! JUnit XML: a test case for each case, and one for each problem of the run as a whole.
//!
//! It keeps to the schema of the Jenkins xUnit plugin, which is the strictest reader.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::summary::{self, Clauses};
use crate::terminal::{self, page::Page};
use crate::words::shell_line;
use crate::{CaseReport, CaseStatus, Report, visible};

/// How a test did not simply pass.
struct Outcome {
    /// `failure`, `error`, `skipped` or `flakyFailure`.
    element: &'static str,
    kind: String,
    message: String,
}

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let outcomes: Vec<_> = report.cases.iter().map(|c| outcome(report, c)).collect();
    let problems = summary::run_problems(report).into_iter();
    let problems: Vec<_> = problems
        .map(|problem| Outcome {
            element: if problem.fails { "failure" } else { "error" },
            kind: problem.rule.to_owned(),
            message: problem.message,
        })
        .collect();
    let count = |element| {
        let all = outcomes.iter().flatten().chain(&problems);
        all.filter(|o| o.element == element).count().to_string()
    };
    let totals = [
        ("tests", (outcomes.len() + problems.len()).to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("time", seconds(report.duration_ms)),
    ];
    let totals = || totals.iter().map(|(name, value)| (*name, value.as_str()));
    let (suite, clauses) = (visible(&report.suite.name), Clauses::of(report));
    let tests = |xml: &mut Writer<_>| {
        properties(xml, report)?;
        for (case, outcome) in report.cases.iter().zip(&outcomes) {
            let test = Test {
                name: &case.id,
                duration_ms: case.duration_ms,
                outcome: outcome.as_ref(),
                details: &terminal::describe(Page::plain(), &clauses, case),
            };
            test.write(xml, &suite)?;
        }
        for (number, problem) in (1..).zip(&problems) {
            let test = Test {
                name: &format!("clivet/{}/{number}", problem.kind),
                duration_ms: 0,
                outcome: Some(problem),
                details: "",
            };
            test.write(xml, &suite)?;
        }
        Ok(())
    };
    let mut xml = Writer::new_with_indent(out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attribute(("name", "clivet"))
        .with_attributes(totals())
        .write_inner_content(|xml| {
            xml.create_element("testsuite")
                .with_attribute(("name", &*suite))
                .with_attributes(totals())
                .with_attribute(("skipped", count("skipped").as_str()))
                .write_inner_content(tests)
                .map(drop)
        })?;
    xml.into_inner().write_all(b"\n")
}

fn properties(xml: &mut Writer<impl Write>, report: &Report) -> io::Result<()> {
    let properties = [
        ("verdict", report.verdict.to_string()),
        ("program", shell_line(&report.program.command)),
    ];
    xml.create_element("properties")
        .write_inner_content(|xml| {
            for (name, value) in &properties {
                xml.create_element("property")
                    .with_attributes([("name", *name), ("value", &*visible(value))])
                    .write_empty()?;
            }
            Ok(())
        })?;
    Ok(())
}

fn outcome(report: &Report, case: &CaseReport) -> Option<Outcome> {
    if let Some(finding) = case.standing_findings().find(|f| report.is_failed_by(f)) {
        return Some(Outcome {
            element: "failure",
            kind: finding.rule.clone(),
            message: format!("{}: {}", finding.clause, finding.message),
        });
    }
    let element = match case.status {
        CaseStatus::Pass | CaseStatus::Warn => return None,
        CaseStatus::Fail => "failure",
        CaseStatus::Inconclusive | CaseStatus::Error => "error",
        CaseStatus::Skip | CaseStatus::Known => "skipped",
        CaseStatus::Flaky => "flakyFailure",
    };
    let message = match case.findings.iter().find_map(|f| f.known.as_ref()) {
        _ if case.status == CaseStatus::Flaky => "it passed when it ran alone".to_owned(),
        Some(reason) => format!("known to fail: {reason}"),
        None => summary::reason(case).to_owned(),
    };
    Some(Outcome {
        element,
        kind: case.status.to_string(),
        message,
    })
}

struct Test<'a> {
    name: &'a str,
    duration_ms: u64,
    outcome: Option<&'a Outcome>,
    /// What the terminal would say of it.
    details: &'a str,
}

impl Test<'_> {
    fn write(&self, xml: &mut Writer<impl Write>, suite: &str) -> io::Result<()> {
        let test = xml.create_element("testcase").with_attributes([
            ("name", &*visible(self.name)),
            ("classname", suite),
            ("time", &seconds(self.duration_ms)),
        ]);
        if self.outcome.is_none() && self.details.is_empty() {
            return test.write_empty().map(drop);
        }
        let content = |xml: &mut Writer<_>| {
            let element = match self.outcome {
                Some(outcome) => xml.create_element(outcome.element).with_attributes([
                    ("message", &*visible(&outcome.message)),
                    ("type", &*visible(&outcome.kind)),
                ]),
                None => xml.create_element("system-out"),
            };
            let details = BytesText::new(self.details);
            element.write_text_content(details).map(drop)
        };
        test.write_inner_content(content).map(drop)
    }
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}
