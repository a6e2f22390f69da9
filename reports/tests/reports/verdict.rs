use clivet_reports::{CaseStatus::*, *};

use crate::sample::*;

fn outcome(report: &Report) -> (Verdict, u8) {
    (report.verdict, report.exit_code())
}

fn statuses(report: &Report) -> String {
    let words: Vec<_> = report
        .clauses
        .iter()
        .map(|c| c.status.to_string())
        .collect();
    words.join(" ")
}

fn strict(report: Report) -> Report {
    changed(report, |report| report.strict = true)
}

#[test]
fn a_case_that_breaks_one_clause_still_counts_for_another() {
    let report = report([failing("a", &["A", "B"]), passing("b", &["B"])]);
    assert_eq!(
        (statuses(&report).as_str(), outcome(&report)),
        ("fail pass", (Verdict::Fail, 1))
    );
}

#[test]
fn a_clause_passes_only_with_every_case_that_it_needs() {
    let whole = report([passing("a", &["A"]), passing("b", &["A"])]);
    assert_eq!(outcome(&whole), (Verdict::Pass, 0));
    let absent = changed(whole.clone(), |report| drop(report.cases.pop()));
    let not_judged = changed(whole.clone(), |report| report.cases[1].judged.clear());
    let skipped = changed(whole, |report| report.cases[1].status = Skip);
    for report in [absent, not_judged, skipped] {
        assert_eq!(
            (statuses(&report).as_str(), outcome(&report)),
            ("untested", (Verdict::Partial, 0))
        );
        assert_eq!(outcome(&strict(report)), (Verdict::Fail, 1));
    }
}

#[test]
fn a_clause_with_no_case_is_untested_unless_it_cannot_be_seen_or_is_no_must() {
    let with =
        |clause: ClauseReport| changed(report([passing("a", &["A"])]), |r| r.clauses.push(clause));
    assert_eq!(with(ClauseReport::default()).verdict, Verdict::Partial);
    let should = with(ClauseReport {
        level: Level::Should,
        ..Default::default()
    });
    assert_eq!(
        (statuses(&should).as_str(), should.verdict),
        ("pass untested", Verdict::Pass)
    );
    let hidden = with(ClauseReport {
        unobservable: Some("inside".into()),
        ..Default::default()
    });
    assert_eq!(
        (statuses(&hidden).as_str(), hidden.verdict),
        ("pass unobservable", Verdict::Pass)
    );
}

#[test]
fn a_warning_fails_only_a_strict_run_and_hides_no_untested_case() {
    let warned = report([warning("a", &["A"])]);
    assert_eq!(
        (statuses(&warned).as_str(), outcome(&warned)),
        ("warn", (Verdict::Pass, 0))
    );
    assert_eq!(outcome(&strict(warned)), (Verdict::Fail, 1));
    let half = report([warning("a", &["A"]), unjudged("b", &["A"], Skip)]);
    assert_eq!(half.verdict, Verdict::Partial);
}

#[test]
fn what_could_not_be_judged_exits_with_3_even_when_strict() {
    let good = || passing("a", &["A"]);
    for report in [
        report([good(), unjudged("b", &[], Inconclusive)]),
        report([good(), unjudged("b", &["A"], Error)]),
        report([unjudged("b", &["A"], Skip)]),
        changed(report([good()]), |report| report.scope.interrupted = true),
        report([]),
    ] {
        assert_eq!(outcome(&report), (Verdict::Partial, 3));
        assert_eq!(outcome(&strict(report)), (Verdict::Partial, 3));
    }
    assert_eq!(
        report([failing("a", &["A"]), unjudged("b", &[], Error)]).exit_code(),
        1
    );
}

#[test]
fn a_shard_is_not_blamed_for_the_cases_of_others() {
    let whole = strict(report([passing("a", &["A"]), passing("b", &["A"])]));
    for index in 1..=3 {
        assert_eq!(outcome(&shard(&whole, index, 3)), (Verdict::Partial, 0));
    }
}

#[test]
fn a_flaky_case_counts_as_passed() {
    let report = report([CaseReport {
        status: Flaky,
        ..failing("a", &["A"])
    }]);
    assert_eq!(
        (statuses(&report).as_str(), outcome(&report)),
        ("pass", (Verdict::Pass, 0))
    );
}

fn expecting(cases: Vec<CaseReport>, entry: KnownReport) -> Report {
    changed(report(cases), |report| report.known = vec![entry])
}

#[test]
fn a_known_failure_makes_the_run_partial_until_its_entry_goes() {
    let report = expecting(vec![failing("x/y/z", &["A"])], known("x*", Some("A"), 1));
    assert_eq!(
        (report.cases[0].status, outcome(&report)),
        (Known, (Verdict::Partial, 0))
    );
    assert_eq!(statuses(&report), "known");
    assert_eq!(changed(report.clone(), |_| {}), report);
    let report = changed(report, |report| report.known.clear());
    assert_eq!(
        (report.cases[0].status, report.verdict),
        (Fail, Verdict::Fail)
    );
}

#[test]
fn an_entry_covers_only_its_own_clause_and_rule() {
    let mut case = failing("a", &["A", "B"]);
    case.findings.push(finding("B", Severity::Error));
    let report = expecting(vec![case], known("a", Some("A"), 1));
    assert_eq!(
        (report.cases[0].status, statuses(&report).as_str()),
        (Fail, "known fail")
    );
    let entry = KnownReport {
        rule: Some("framing".into()),
        ..known("a", None, 1)
    };
    assert_eq!(
        expecting(vec![failing("a", &["A"])], entry).cases[0].status,
        Fail
    );
}

#[test]
fn an_entry_is_stale_only_when_the_run_disproves_it() {
    let good = || passing("a", &["A"]);
    let first_attempt = Some(Box::new(failing("b", &["A"])));
    let flaky = CaseReport {
        status: Flaky,
        first_attempt,
        ..passing("b", &["A"])
    };
    for (cases, entry, stale) in [
        (vec![good()], known("a", Some("A"), 1), true),
        (vec![good()], known("gone", None, 0), true),
        (
            vec![good(), unjudged("b", &["A"], Skip)],
            known("*", None, 2),
            true,
        ),
        (vec![good()], known("*", None, 2), false),
        (vec![good()], known("a", Some("B"), 1), false),
        (
            vec![good(), unjudged("b", &["A"], Skip)],
            known("b", None, 1),
            false,
        ),
        (
            vec![good(), unjudged("b", &["A"], Inconclusive)],
            known("*", None, 2),
            false,
        ),
        (
            vec![good(), failing("b", &["A"])],
            known("*", None, 2),
            false,
        ),
        (vec![good(), flaky], known("*", None, 2), false),
    ] {
        let report = expecting(cases, entry);
        assert_eq!(
            (report.known[0].stale, report.verdict == Verdict::Fail),
            (stale, stale),
            "{report:?}"
        );
    }
}
