//! The Zaparoo suite on programs and targets other than the reference's own.

#[path = "../support/mod.rs"]
mod support;

use clivet::Report;
use clivet::reports::{CaseStatus, ClauseStatus, Verdict};
use support::{CLIVET, Folder, Outcome, case, rendered, statuses};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/zaparoo/client.py");

/// With no target file. A version manager's `python3` is slow to start, so the real one is asked for.
fn judge_client(options: &[&str], first_words: &[&str]) -> Outcome {
    let folder = Folder::new();
    let python = folder.shell("python3 -c 'import sys; print(sys.executable)'");
    let run = ["run", "--suite", "zaparoo", "--json"];
    let client = ["--", python.stdout.trim(), CLIENT];
    folder.clivet([&run, options, &client, first_words].concat())
}

/// The reference with one fault, and `line` in place of its binding of that name.
fn judge_reference(fault: &[&str], line: &str, cases: &str) -> Outcome {
    let folder = Folder::new();
    let target = folder.clivet([&["reference", "zaparoo", "--target"], fault].concat());
    let name = line.split(' ').next();
    let others = target.stdout.lines();
    let others = others.filter(|other| other.split(' ').next() != name);
    let lines: Vec<&str> = others.chain([line]).collect();
    folder.write("clivet.toml", lines.join("\n"));
    folder.clivet(["run", "--json", "--case", cases])
}

fn failed(report: &Report) -> Vec<&str> {
    let clauses = report.clauses.iter();
    let failed = clauses.filter(|clause| clause.status == ClauseStatus::Fail);
    failed.map(|clause| clause.id.as_str()).collect()
}

#[test]
fn a_conforming_client_in_another_language_fails_nothing_without_a_target() {
    let outcome = judge_client(&[], &[]);
    let report = outcome.report();
    let text = rendered(&report);
    assert_eq!(
        (outcome.exit, report.verdict),
        (0, Verdict::Partial),
        "{text}"
    );
    assert!(!statuses(&report).contains(&CaseStatus::Warn), "{text}");
    let judged = statuses(&report).into_iter();
    assert!(
        judged.filter(|status| status.was_judged()).count() > 50,
        "{text}"
    );
    assert!(
        text.contains(r#"rpc = ["rpc", "{method}", "{params}"]"#),
        "{text}"
    );
}

#[test]
fn the_same_client_fails_when_it_prints_progress_on_stdout() {
    let outcome = judge_client(&["--case", "output/result/*"], &["PROGRESS"]);
    assert_eq!(
        failed(&outcome.exits(1).report()),
        ["ZC-07", "ZC-14", "ZC-72"]
    );
}

#[test]
fn a_wrong_guess_skips_its_cases_and_says_what_to_bind() {
    let program = [CLIVET, "reference", "zaparoo", "--style", "terse", "--"];
    let run = [
        "run",
        "--suite",
        "zaparoo",
        "--json",
        "--case",
        "policy/flags/*",
        "--",
    ];
    let report = Folder::new()
        .clivet([&run[..], &program].concat())
        .exits(0)
        .report();
    assert_eq!(
        case(&report, "policy/flags/joined").status,
        CaseStatus::Pass
    );
    assert_eq!(case(&report, "policy/flags/agent").status, CaseStatus::Skip);
    assert!(
        report
            .unbound
            .iter()
            .any(|binding| binding.name == "launch")
    );
}

#[test]
fn a_binding_that_does_nothing_is_neither_a_pass_nor_a_failure() {
    let idle = [
        ("trace = []", "trace/script/*"),
        ("api-key = []", "trace/api-key/*"),
        ("credentials = []", "pairing/cannot-save"),
        (r#"online = ["catalog"]"#, "online/*"),
        (r#"catalog-entries = "$.commands""#, "sweep/*"),
    ];
    for (line, cases) in idle {
        let mut statuses = statuses(&judge_reference(&[], line, cases).exits(3).report());
        statuses.dedup();
        assert_eq!(statuses, [CaseStatus::Inconclusive], "{line}");
    }
}

#[test]
fn the_sweep_runs_what_it_is_not_told_to_skip_and_says_how_much() {
    let sweep = |line| {
        let fault = ["--break", "write-skips-policy"];
        judge_reference(&fault, line, "sweep/writes").report()
    };
    assert!(failed(&sweep(r#"sweep-skip = ["stop"]"#)).contains(&"ZC-51"));
    let skipping = sweep(r#"sweep-skip = [["media"]]"#);
    let swept = case(&skipping, "sweep/writes");
    assert_eq!(swept.status, CaseStatus::Pass);
    assert!(
        swept
            .notes
            .contains(&"commands swept: 4, skipped: 2".into())
    );
}

#[test]
fn a_command_that_never_works_leaves_its_clauses_untested_until_a_line_is_bound() {
    let folder = Folder::new();
    // Without its help, the values that `mappings add` takes cannot be guessed.
    let hiding = r#"case "$*" in *--help*) exit 2; esac; exec "$0" reference zaparoo --break bypass-behind-arguments -- "$@""#;
    let target = folder.clivet(["reference", "zaparoo", "--target"]).stdout;
    let sweep = |line: &str| {
        folder.write("clivet.toml", format!("{target}{line}"));
        let run = ["run", "--json", "--case", "sweep/writes", "--"];
        folder
            .clivet([&run[..], &["sh", "-c", hiding, CLIVET]].concat())
            .report()
    };
    let blind = sweep("");
    let swept = case(&blind, "sweep/writes");
    assert_eq!(swept.status, CaseStatus::Skip, "{}", rendered(&blind));
    let advice = r#"commands = [["mappings", "add", "ARGUMENT"]]"#;
    assert!(swept.reason.as_ref().unwrap().contains(advice));
    assert!(
        rendered(&blind).contains("mappings add"),
        "{}",
        rendered(&blind)
    );
    let bound = sweep(r#"commands = [["mappings", "add", "id", "exact", "04a1"]]"#);
    assert!(failed(&bound).contains(&"ZC-45"));
}

#[test]
fn every_selection_that_can_fail_says_what_happened() {
    let suite = clivet_suites::Suite::load("zaparoo").unwrap();
    let steps = suite.cases.iter().flat_map(|case| &case.step);
    let of_modes = suite
        .contract
        .mode
        .values()
        .flat_map(|mode| mode.assertions());
    for assertion in steps.flat_map(|step| step.assertions()).chain(of_modes) {
        let has_headline = assertion.message.is_some() || assertion.stream_test().is_some();
        assert!(has_headline, "{:?}", assertion.value);
    }
}
