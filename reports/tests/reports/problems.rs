//! How findings become a short list without hiding any of them.

use clivet_reports::*;

use crate::sample::*;

fn dying(case: CaseReport, stderr: &str) -> CaseReport {
    let step = StepEvidence {
        ending: "exit 1".into(),
        stderr: StreamEvidence {
            bytes: stderr.len() as u64,
            head: stderr.into(),
            tail: None,
        },
        timeline: vec![
            moment(1.0, Lane::Stderr, stderr),
            moment(2.0, Lane::Process, "exit 1"),
        ],
        ..Default::default()
    };
    CaseReport {
        steps: vec![step],
        ..case
    }
}

fn saying_that(id: &str, clause: &str, message: &str) -> CaseReport {
    let mut case = failing(id, &[clause]);
    case.findings[0].message = message.into();
    case
}

fn every_text(report: &Report) -> [String; 5] {
    let [html, markdown, junit, github] =
        [Kind::Html, Kind::Markdown, Kind::Junit, Kind::Github].map(|kind| rendered(kind, report));
    [shown(report), html, markdown, junit, github]
}

#[test]
fn the_list_has_a_line_for_each_rule_and_clause_with_the_commonest_first() {
    let text = shown(&report([
        warning("w1", &["W"]),
        saying_that("a", "A", "a rare one"),
        saying_that("b1", "B", "it exited with 2"),
        saying_that("b2", "B", "it exited with 3"),
        saying_that("b3", "C", "it exited with 3"),
        unjudged("u", &["U"], CaseStatus::Inconclusive),
    ]));
    let wanted = "
4 problems:
  3 cases  error[exit-code]: it exited with 3
   1 case  error[exit-code]: a rare one
   1 case  warning[exit-code]: the program exited with 1
   1 case  inconclusive: the fault never fired

fail: ";
    assert!(text.contains(wanted), "{text}");
    assert!(text.contains("also b3\n   = B (MUST): The words of B.\n   = C (MUST)"));
    assert!(text.contains("it exited with 2\n  --> b1"), "{text}");
}

#[test]
fn only_ports_times_and_ids_are_no_difference() {
    for (first, second, causes) in [
        (
            "refused at :40001 after 12 ms",
            "refused at :51234 after 3 ms",
            1,
        ),
        (
            "job 3fa9c2 at byte 7 took 1.5s",
            "job 77ab01 at byte 12 took 2s",
            1,
        ),
        ("it exited with 126", "it exited with 127", 2),
        ("the server sent 404.", "the server sent 503.", 2),
        ("no disk", "no password", 2),
    ] {
        let by_message = [saying_that("a", "A", first), saying_that("b", "A", second)];
        let by_stderr = [("a", first), ("b", second)].map(|(id, s)| dying(failing(id, &["A"]), s));
        for cases in [by_message, by_stderr] {
            let text = shown(&report(cases));
            assert_eq!(text.matches("  --> ").count(), causes, "{text}");
        }
    }
}

#[test]
fn each_kind_of_report_shows_what_each_failure_said() {
    let trace = |last: &str| {
        format!(
            "Traceback:\n{}{last}\n",
            "  File \"cli.py\", in main\n".repeat(30)
        )
    };
    let undecided = |id| unjudged(id, &["A"], CaseStatus::Inconclusive);
    for cases in [
        [failing("a", &["A"]), failing("b", &["A"])],
        [undecided("a"), undecided("b")],
    ] {
        let [a, b] = cases;
        let cases = [dying(a, &trace("DiskFull")), dying(b, &trace("NoPassword"))];
        for text in every_text(&report(cases)) {
            let said = ["DiskFull", "NoPassword", "exit 1"];
            assert!(said.iter().all(|words| text.contains(words)), "{text}");
        }
    }
}
