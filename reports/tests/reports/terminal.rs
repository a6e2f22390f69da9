use clivet_reports::*;

use crate::sample::*;

fn banner_case(id: &str) -> CaseReport {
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
            Moment {
                mark: Some(Mark::Fault),
                ..moment(71.2, Lane::Device, "call find")
            },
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
   |   71 ms  server   call find  <- fault
   |   80 ms  stdout   "日本"
   |   83 ms  process  exit 0
   |
   = rerun: clivet run --case find/0

1 problem:
  40 cases  error[framing]: text follows the document at byte 6; expected one JSON document

fail: acme, 40 cases in 0 ms (40 fail); clauses: 1 fail, 0 untested
"#;
    assert_eq!(text, wanted);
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
fn skips_are_summed_up_after_the_failures_with_their_remedies_in_words() {
    let skip = |id, reason: &str| CaseReport {
        reason: Some(reason.into()),
        ..unjudged(id, &["B"], CaseStatus::Skip)
    };
    let cases = [
        skip("b", "bind `trace`"),
        skip("c", "bind `trace` and `rows`"),
        skip("d", "the program ended before the signal"),
        failing("a", &["A"]),
    ];
    let unbound = |name: &str, about: &str, value, cases| Unbound {
        name: name.into(),
        about: about.into(),
        line: format!("{name} = {value}"),
        cases,
    };
    let report = changed(report(cases), |report| {
        report.unbound = vec![
            unbound("rows", "Selects the rows", r#""$.rows[*]""#, 1),
            unbound("trace", "Turns tracing on", r#"["-v"]"#, 2),
        ];
    });
    let wanted = r#"   = rerun: clivet run --case a

skipped: the program ended before the signal (d)
skipped: 2 cases; to test them, give these a value under [bind] in the target
   = trace (2 cases): Turns tracing on
   |   trace = ["-v"]
   = rows (1 case): Selects the rows
   = help: `clivet init` writes an example of each, and the HTML report has them too
untested: B

1 problem:
  1 case  error[exit-code]: the program exited with 1

fail: acme, 4 cases in 0 ms (1 fail, 3 skip); clauses: 1 fail, 1 untested (1 MUST)
"#;
    let text = shown(&report);
    assert!(
        text.starts_with("error[") && text.ends_with(wanted),
        "{text}"
    );
}

#[test]
fn a_long_timeline_keeps_its_marked_events() {
    let mut case = banner_case("a");
    let event = |n: u8| moment(n.into(), Lane::Device, &format!("event {n}."));
    case.steps[0].timeline = (0..60).map(event).collect();
    case.steps[0].timeline[30].mark = Some(Mark::Offence);
    let text = shown(&report([case]));
    let wanted =
        "23 events left out\n   |   30 ms  server   event 30.  <- offence\n   |       …  22 events";
    assert!(text.contains(wanted), "{text}");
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
