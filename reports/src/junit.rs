//! JUnit XML: a test case for each case, and one for each problem of the run as a whole.

use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestRerun, TestSuite};

use crate::summary::{self, Causes};
use crate::terminal::{self, page::Page};
use crate::words::shell_line;
use crate::{CaseReport, CaseStatus, Report, visible};

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let finder = Causes::of(report);
    let name = visible(&report.suite.name).into_owned();
    let time = Duration::from_millis(report.duration_ms);
    let mut suite = TestSuite::new(name.as_str());
    suite.set_time(time);
    suite.add_property(("verdict", report.verdict.to_string().as_str()));
    suite.add_property(("program", &*visible(&shell_line(&report.program.command))));
    for case in &report.cases {
        let mut test = test_case(report, &finder, case);
        test.set_classname(name.as_str());
        suite.add_test_case(test);
    }
    for (number, problem) in (1..).zip(summary::problems(report)) {
        let mut status = TestCaseStatus::non_success(match problem.fails {
            true => NonSuccessKind::Failure,
            false => NonSuccessKind::Error,
        });
        status
            .set_type(problem.rule)
            .set_message(&*visible(&problem.message));
        let mut test = TestCase::new(format!("clivet/{}/{number}", problem.rule), status);
        test.set_classname(name.as_str());
        suite.add_test_case(test);
    }
    let mut document = quick_junit::Report::new("clivet");
    document.set_time(time).add_test_suite(suite);
    document.serialize(out).map_err(io::Error::other)
}

fn test_case(report: &Report, finder: &Causes, case: &CaseReport) -> TestCase {
    let mut details = terminal::describe(Page::plain(), finder, case);
    let failure = case.standing_findings().find(|f| report.is_failed_by(f));
    let mut status = match case.status {
        _ if failure.is_some() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CaseStatus::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CaseStatus::Inconclusive | CaseStatus::Error => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        CaseStatus::Skip | CaseStatus::Known => TestCaseStatus::skipped(),
        CaseStatus::Pass | CaseStatus::Warn | CaseStatus::Flaky => TestCaseStatus::success(),
    };
    let known = case.findings.iter().find_map(|f| f.known.as_ref());
    let (kind, message) = match (failure, known) {
        (Some(finding), _) => (
            finding.rule.clone(),
            format!("{}: {}", finding.clause, finding.message),
        ),
        (None, Some(reason)) => (case.status.to_string(), format!("known to fail: {reason}")),
        (None, None) => (case.status.to_string(), summary::reason(case).to_owned()),
    };
    status
        .set_type(&*visible(&kind))
        .set_message(&*visible(&message));
    if matches!(status, TestCaseStatus::NonSuccess { .. }) {
        status.set_description(std::mem::take(&mut details));
    } else if case.status == CaseStatus::Flaky {
        let mut first = TestRerun::new(NonSuccessKind::Failure);
        first
            .set_type("flaky")
            .set_description(std::mem::take(&mut details));
        status.add_rerun(first);
    }
    let mut test = TestCase::new(&*visible(&case.id), status);
    test.set_time(Duration::from_millis(case.duration_ms));
    if !details.is_empty() && case.status != CaseStatus::Skip {
        test.set_system_out(details);
    }
    test
}
