use clivet::reports::{CaseStatus, Verdict};

use crate::support::{Folder, rules};

#[track_caller]
fn found(options: &str, script: &str, exit: i32) -> Vec<String> {
    let args = ["check", "--json"]
        .into_iter()
        .chain(options.split_whitespace())
        .chain(["--", "sh", "-c", script]);
    let report = Folder::new().clivet(args).exits(exit).report();
    rules(&report.cases[0])
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn conforming_programs_pass() {
    let conforming = [
        ("", "echo '{\"a\": 1e999}'; echo progress >&2"),
        ("", "echo null"),
        ("", "echo '[]'; exit 3"),
        ("--expect failure", "echo failed >&2; exit 1"),
        ("--expect failure", "exit 200"),
        ("--exit 7", "exit 7"),
        ("--mode jsonl", "true"),
        (
            "--mode jsonl --expect success",
            "printf '{}\\r\\n{\"a\": [1]}\\n'",
        ),
    ];
    for (options, script) in conforming {
        assert_eq!(found(options, script, 0), [""; 0], "{script}");
    }
}

#[test]
fn each_rule_catches_its_broken_program() {
    let broken = [
        ("", "true", "no-output"),
        ("", "echo working; echo '{}'", "stray-text"),
        ("", "echo 'oops'; exit 1", "stray-text"),
        ("", "printf '\\033[1m{}\\n'", "colour"),
        ("", "printf '\\357\\273\\277{}\\n'", "bom"),
        ("", "printf '[\"\\377\"]\\n'", "invalid-utf8"),
        ("", "echo '[1,]'", "invalid-json"),
        ("", "echo '[NaN]'", "bad-number"),
        ("", "echo '{\"a\":1,\"a\":2}'", "duplicate-key"),
        ("", "echo '['; exit 3", "truncated"),
        ("", "echo '{}'; echo '{}'", "extra-document"),
        ("--mode jsonl", "echo", "blank-line"),
        ("--mode jsonl --strict", "echo '[{}]'", "not-an-object"),
        (
            "--mode jsonl",
            "printf '{\\n  \"a\": 1\\n}\\n'",
            "multi-line-record",
        ),
        ("--expect failure", "echo '{}'", "exit-code"),
        ("--expect success", "exit 1", "exit-code"),
        ("--expect failure", "kill -SEGV $$", "crash"),
        (
            "--expect failure --timeout 200ms",
            "trap 'exit 1' TERM; sleep 30",
            "timeout",
        ),
        ("--strict", "printf '{}'", "final-newline"),
    ];
    for (options, script, rule) in broken {
        assert_eq!(found(options, script, 1), [rule], "{script}");
    }
}

#[test]
fn a_line_that_is_no_object_only_warns() {
    assert_eq!(
        found("--mode jsonl", "echo 1; echo '[]'", 0)[0],
        "not-an-object"
    );
}

#[test]
fn a_failure_that_prints_nothing_is_not_judged() {
    for mode in ["json", "jsonl"] {
        let script = "echo no token $((6 * 7)) >&2; exit 9";
        let outcome = Folder::new().clivet(["check", "--mode", mode, "--", "sh", "-c", script]);
        let shown = outcome.exits(3).stdout;
        assert!(
            shown.contains("no token 42") && shown.contains("exit 9\n"),
            "{shown}"
        );
    }
}

#[test]
#[ignore = "waits 5 s"]
fn a_child_that_keeps_stdout_open_warns() {
    assert_eq!(found("", "echo '{}'; sleep 60 &", 0), ["left-open"]);
}

#[test]
fn a_missing_final_newline_only_warns() {
    let report = Folder::new()
        .clivet(["check", "--json", "--", "printf", "[]"])
        .exits(0)
        .report();
    assert_eq!(
        (report.verdict, report.cases[0].status),
        (Verdict::Pass, CaseStatus::Warn)
    );
}

#[test]
fn a_schema_holds_for_a_document_and_for_every_record() {
    let folder = Folder::new();
    folder.write("my schemas/row.json", "\u{feff}{\r\n\"required\": [\"at\"], \"properties\": {\"at\": {\"$ref\": \"../time.json\"}}}");
    folder.write("time.json", r#"{"format": "date-time"}"#);
    let check = |mode, text| {
        folder.clivet([
            "check",
            "--mode",
            mode,
            "--schema",
            "my schemas/row.json",
            "--",
            "echo",
            text,
        ])
    };
    check("json", r#"{"at": "2026-01-02T03:04:05Z"}"#).exits(0);
    check("json", r#"{"at": "yesterday"}"#).exits(1);
    assert!(
        check("jsonl", "{\"at\": 1}\n{}")
            .exits(1)
            .stdout
            .contains("record 2")
    );
}

#[test]
fn a_misspelt_schema_keyword_is_refused() {
    let folder = Folder::new();
    let refused = folder
        .write("s.json", "{\n\"requried\": [\"a\"]}")
        .clivet(["check", "--schema", "s.json", "--", "echo", "{}"])
        .exits(2);
    assert!(
        refused
            .stderr
            .contains("s.json:2:1: unknown keyword `requried`; did you mean `required`?"),
        "{}",
        refused.stderr
    );
}

#[test]
fn it_runs_once_here_with_the_callers_stdin_and_environment() {
    let folder = Folder::new();
    let line = r#"echo '{}' | WHO=me clivet check -- sh -c 'cat; echo "$WHO {sim.url}" >> runs'"#;
    folder.shell(line).exits(0);
    folder
        .shell("clivet check --timeout 100ms -- sh -c 'echo slow >> runs; sleep 30'")
        .exits(1);
    assert_eq!(folder.read("runs"), "me {sim.url}\nslow\n");
}

#[test]
fn valid_json_past_the_nesting_limit_is_inconclusive() {
    let folder = Folder::new();
    let nested = |depth| {
        folder
            .write(
                "deep",
                format!("{}{}\n", "[".repeat(depth), "]".repeat(depth)),
            )
            .clivet(["check", "--", "cat", "deep"])
    };
    nested(1000).exits(0);
    nested(1001).exits(3);
}

#[test]
fn a_time_limit_of_zero_is_refused() {
    Folder::new()
        .shell("clivet check --timeout 0s -- echo {}")
        .exits(2);
}

#[test]
fn a_script_answers_the_programs_requests_by_address_or_by_proxy() {
    let folder = Folder::new();
    folder.write(
        "s.toml",
        "core = false\n[[route]]\npath = '/a'\nbody = '[1]'\n",
    );
    for curl in ["--noproxy '*' {sim.url}/a", "https://api.test/a"] {
        let line = format!("clivet check --expect success --script s.toml -- curl -qfsS {curl}");
        folder.shell(&line).exits(0);
    }
}
