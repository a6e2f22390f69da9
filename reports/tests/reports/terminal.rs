use clivet_reports::*;

use crate::sample::*;

fn banner_case(id: &str) -> CaseReport {
    let moment = |at_ms, lane, text: &str| Moment {
        at_ms,
        lane,
        text: text.into(),
        mark: None,
    };
    let mut case = failing(id, &["A-1"]);
    case.findings = vec![Finding {
        rule: "framing".into(),
        message: format!("text follows the document at byte {}", id.len()),
        expected: Some("one JSON document".into()),
        seen: Some("a document, then text".into()),
        source: Some("contract.toml:9".into()),
        excerpt: Some(Excerpt {
            stream: "stdout".into(),
            offset: 9,
            line: 1,
            before: "\"日本\"\t".into(),
            marked: "\x1b[0m".into(),
            after: "done".into(),
        }),
        ..finding("A-1", Severity::Error)
    }];
    case.steps = vec![StepEvidence {
        argv: strings(&["acme", "find", "two words"]),
        timeline: vec![
            moment(71.2, Lane::Device, "call find"),
            moment(80.0, Lane::Stdout, "\"日本\"\n"),
            moment(83.0, Lane::Process, "exit 0"),
        ],
        ..Default::default()
    }];
    case
}

#[test]
fn one_cause_of_forty_failures_reads_like_one_compiler_error() {
    let text = shown(&report((0..40).map(|n| banner_case(&format!("find/{n}")))));
    let wanted = r#"error[framing]: text follows the document at byte 6
  --> find/0 (contract.toml:9)
   = in 40 cases: also find/1, find/2, find/3 and 36 more
   = A-1 (MUST): The words of A-1.
   = expected: one JSON document
   =     seen: a document, then text
   |
   | "日本"\t\x1b[0mdone
   |         ^^^^^^^ stdout, line 1, byte offset 9
   |
   | $ acme find 'two words'
   |   71 ms  device   call find
   |   80 ms  stdout   "日本"
   |   83 ms  process  exit 0
   |
   = rerun: clivet run --case find/0

fail: acme, 40 cases in 0 ms (40 fail); clauses: 1 fail, 0 untested
"#;
    assert_eq!(text, wanted);
}

#[test]
fn one_cause_lists_each_clause_that_it_breaks_but_another_exit_code_is_another_cause() {
    let mut other = failing("c", &["A"]);
    other.findings[0].message = "the program exited with 2".into();
    let text = shown(&report([failing("a", &["A"]), failing("b", &["B"]), other]));
    assert_eq!(text.matches("error[exit-code]").count(), 2, "{text}");
    assert!(
        text.contains("also b\n   = A (MUST): The words of A.\n   = B (MUST)"),
        "{text}"
    );
}

#[test]
fn a_plain_pass_is_one_line() {
    let text = shown(&report([passing("a", &["A"])]));
    assert_eq!(
        text,
        "pass: acme, 1 case in 0 ms; clauses: 1 pass, 0 untested\n"
    );
}

#[test]
fn skips_are_grouped_and_the_lines_that_unlock_them_shown() {
    let skip = |id| unjudged(id, &["B"], CaseStatus::Skip);
    let report = changed(
        report([passing("a", &["A"]), skip("b"), skip("c")]),
        |report| {
            let (name, about) = ("trace".into(), "Turns tracing on".into());
            report.unbound.push(Unbound {
                name,
                about,
                line: r#"trace = ["-v"]"#.into(),
                cases: 2,
            });
        },
    );
    let wanted = r#"skipped: the fault never fired
  --> 2 cases: b, c
untested: B

help: to test the rest, adapt these lines and add them to the target
   | [bind]
   | # 2 cases: Turns tracing on
   | trace = ["-v"]

partial: acme, 3 cases in 0 ms (1 pass, 2 skip); clauses: 1 pass, 1 untested (1 MUST)
"#;
    assert_eq!(shown(&report), wanted);
}

#[test]
fn a_flaky_case_shows_both_runs() {
    let mut case = banner_case("a");
    case.first_attempt = Some(Box::new(case.clone()));
    case.status = CaseStatus::Flaky;
    case.findings.clear();
    let text = shown(&report([case]));
    assert!(
        text.contains("first run: text follows") && text.contains("second run: passed"),
        "{text}"
    );
    assert_eq!(text.matches("$ acme find").count(), 2);
}

#[test]
fn a_curve_is_charted_with_its_fit() {
    let (base_ms, factor, cap_ms, jitter) = (Some(100.0), Some(2.0), Some(400.0), Some(0.25));
    let measured = curve(Shape::Exponential, &[&[100.0, 200.0, 400.0]]);
    let backoff = Backoff {
        base_ms,
        factor,
        cap_ms,
        jitter,
        ..measured
    };
    let text = shown(&changed(report([passing("a", &["A"])]), |r| {
        r.backoff = Some(backoff)
    }));
    let fit =
        "backoff: exponential, 4 attempts, base 100 ms, factor 2.00, cap 400 ms, jitter 25%\n";
    assert!(text.starts_with(fit), "{text}");
    let bars: Vec<_> = text
        .lines()
        .skip(1)
        .take(3)
        .map(|line| line.matches('█').count())
        .collect();
    assert_eq!(bars, [10, 20, 40]);
}
