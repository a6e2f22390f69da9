use clivet_reports::diff::Diff;
use clivet_reports::*;

use crate::sample::*;

fn regressions(old: &Report, new: &Report) -> Vec<String> {
    let diff = Diff::between(old, new).unwrap();
    assert_eq!(diff.exit_code() == 1, !diff.regressions.is_empty());
    diff.regressions
        .iter()
        .map(|c| format!("{} {}", c.rule, c.subject))
        .collect()
}

#[test]
fn a_clause_regresses_when_what_held_no_longer_does() {
    let with = |a: CaseReport, b: CaseReport| report([a, b]);
    let (good, bad) = (|id| passing(id, &["A"]), |id| failing(id, &["A"]));
    let skip = |id| unjudged(id, &["A"], CaseStatus::Skip);
    for (old, new, regressed) in [
        (with(good("a"), good("b")), with(good("a"), bad("b")), true),
        (
            with(good("a"), good("b")),
            with(good("a"), warning("b", &["A"])),
            true,
        ),
        (with(bad("a"), good("b")), with(bad("a"), bad("b")), true),
        (with(skip("a"), good("b")), with(skip("a"), bad("b")), true),
        (with(bad("a"), good("b")), with(bad("a"), good("b")), false),
        (with(bad("a"), good("b")), with(good("a"), good("b")), false),
        (with(skip("a"), good("b")), with(bad("a"), good("b")), false),
        (
            with(good("a"), good("b")),
            with(skip("a"), good("b")),
            false,
        ),
    ] {
        assert_eq!(
            regressions(&old, &new) == ["clause-regressed A"],
            regressed,
            "{old:?}\n{new:?}"
        );
    }
}

#[test]
fn a_case_that_the_suite_gained_is_no_regression() {
    let new = report([passing("a", &["A"]), failing("b", &["A"])]);
    let new = changed(new, |report| report.suite.digest = "later".into());
    assert!(regressions(&report([passing("a", &["A"])]), &new).is_empty());
}

#[test]
fn reports_with_nothing_in_common_do_not_pass() {
    let (old, new) = (
        report([passing("a", &["A"])]),
        report([passing("b", &["A"])]),
    );
    assert_eq!(Diff::between(&old, &new).unwrap().exit_code(), 3);
    assert!(Diff::between(&old, &changed(new, |r| r.suite.name = "other".into())).is_err());
}

/// A run that printed an object with these fields, given as `path:type`.
fn printing(fields: &str) -> Report {
    let mut step = StepEvidence {
        ending: "exit 0".into(),
        ..Default::default()
    };
    for field in [":object"].into_iter().chain(fields.split_whitespace()) {
        let (path, kind) = field.split_once(':').unwrap();
        step.fields
            .entry(format!("stdout{path}"))
            .or_default()
            .push(kind.into());
    }
    report([CaseReport {
        steps: vec![step],
        ..passing("a", &["A"])
    }])
}

#[test]
fn only_a_field_that_is_seen_to_be_gone_or_retyped_regresses() {
    let rows = ".rows:array .rows[]:object .rows[].id:number";
    for (old, new, wanted) in [
        (".a:string .b:number", ".a:string", "field-removed stdout.b"),
        (".a:object .a.b:number", "", "field-removed stdout.a"),
        (
            ".a:number .a.b:number",
            ".a:number",
            "field-removed stdout.a.b",
        ),
        (".a:null", "", "field-removed stdout.a"),
        (
            rows,
            ".rows:array .rows[]:object",
            "field-removed stdout.rows[].id",
        ),
        (".a:number", ".a:string", "field-retyped stdout.a"),
        (
            ".a:object .a.b:number",
            ".a:string",
            "field-retyped stdout.a",
        ),
        (".a:string", ".a:string .b:number", ""),
        (".a:string .a:number", ".a:string", ""),
        (".a:object .a.b:number", ".a:null", ""),
        (".a:null", ".a:string", ""),
        (rows, ".rows:array", ""),
    ] {
        assert_eq!(
            regressions(&printing(old), &printing(new)).join(", "),
            wanted,
            "{old} to {new}"
        );
    }
}

#[test]
fn the_fields_of_a_step_that_did_not_run_alike_are_not_compared() {
    let changes: [fn(&mut Report); 3] = [
        |report| report.cases[0].status = CaseStatus::Inconclusive,
        |report| report.cases[0].steps[0].ending = "exit 4".into(),
        |report| report.cases[0].steps.clear(),
    ];
    for change in changes {
        assert!(regressions(&printing(".a:string"), &changed(printing(""), change)).is_empty());
    }
}

#[test]
fn a_curve_changes_only_beyond_jitter_and_load() {
    use Shape::*;
    let retrying = |shape, trials: &[&[f64]]| {
        report([CaseReport {
            backoff: Some(curve(shape, trials)),
            ..passing("a", &["A"])
        }])
    };
    let old = retrying(Exponential, &[&[100., 200., 400., 800.]]);
    for (new, differs) in [
        (retrying(Constant, &[&[100., 100., 100., 100.]]), true),
        (retrying(Exponential, &[&[200., 400., 800., 1600.]]), true),
        (retrying(Undetermined, &[&[100., 200.]]), true),
        (retrying(None, &[&[]]), true),
        (retrying(Exponential, &[&[135., 230., 430., 830.]]), false),
        (retrying(Exponential, &[&[100., 600., 400., 800.]]), false),
        (retrying(Undetermined, &[&[100., 200., 400.]]), false),
        (
            retrying(
                Undetermined,
                &[&[50., 90., 200., 700.], &[250., 600., 1100., 1900.]],
            ),
            false,
        ),
    ] {
        assert_eq!(
            regressions(&old, &new) == ["backoff-changed a"],
            differs,
            "{new:?}"
        );
    }
}

#[test]
fn lost_jitter_is_a_regression_and_noise_is_no_jitter() {
    let retrying = |trials: [[f64; 3]; 4]| {
        let trials = trials.each_ref().map(|gaps| &gaps[..]);
        report([CaseReport {
            backoff: Some(curve(Shape::Exponential, &trials)),
            ..passing("a", &["A"])
        }])
    };
    let scaled = |shares: [f64; 4]| retrying(shares.map(|s| [200., 400., 800.].map(|ms| ms * s)));
    let late = |delays: [f64; 4]| retrying(delays.map(|d| [200., 400., 800.].map(|ms| ms + d)));
    let (jittered, exact) = (scaled([0.8, 1.2, 0.9, 1.1]), late([1., 2., 0., 3.]));
    assert_eq!(regressions(&jittered, &exact), ["backoff-changed a"]);
    let message = &Diff::between(&jittered, &exact).unwrap().regressions[0].message;
    assert!(message.contains("lost its jitter"), "{message}");
    for (old, new) in [
        (&exact, &jittered),
        (&jittered, &scaled([0.9, 1.1, 0.95, 1.05])),
        (&late([0., 60., 5., 40.]), &exact),
    ] {
        assert!(regressions(old, new).is_empty());
    }
}

#[test]
fn what_can_no_longer_be_looked_at_is_no_pass() {
    let exit = |old: &Report, new: &Report| Diff::between(old, new).unwrap().exit_code();
    let with = |second| report([passing("a", &["A"]), second]);
    let old = with(passing("b", &["B"]));
    let [undecided, skipped] =
        [CaseStatus::Inconclusive, CaseStatus::Skip].map(|s| with(unjudged("b", &["B"], s)));
    assert_eq!((exit(&old, &undecided), exit(&old, &skipped)), (3, 0));
    let too_large = changed(printing(""), |r| r.cases[0].steps[0].fields.clear());
    assert_eq!(exit(&printing(".a:string"), &too_large), 3);
}
