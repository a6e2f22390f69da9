//! The agent-comms suite with no target file. Its kill matrix is in `contracts`.

#[path = "../support/mod.rs"]
mod support;

use clivet::reports::{CaseStatus, ClauseStatus};
use support::{CLIVET, Folder, case};

const HEAD: &str = r#""api_version":"v1","ok":true,"command":"task.list""#;

/// The clauses that `clivet check` finds broken in one run of a shell script.
fn broken(options: &[&str], script: &str) -> Vec<String> {
    let command = [
        &["check", "--suite", "agent-comms", "--json"],
        options,
        &["--", "sh", "-c", script],
    ];
    let clauses = Folder::new().clivet(command.concat()).report().clauses;
    let failed = clauses
        .into_iter()
        .filter(|clause| clause.status == ClauseStatus::Fail);
    failed.map(|clause| clause.id).collect()
}

#[test]
fn check_holds_a_list_to_its_order_and_times() {
    for (members, due) in [
        (
            r#""result":{"a":{},"z":{"created_at":"2026-03-01T10:00:05+02:00"}},"order":["z","a"]"#,
            &[][..],
        ),
        (r#""result":{},"order":[]"#, &[]),
        (
            r#""result":null,"warnings":["late"],"delivery":{"outcome":"UNAVAILABLE"}"#,
            &[],
        ),
        (r#""order":[]"#, &["AC-06"]),
        (r#""result":{},"order":null"#, &["AC-26"]),
        (r#""result":{"a":{},"z":{}},"order":["z"]"#, &["AC-27"]),
        (
            r#""result":{"a":{"created_sequence":1}},"order":[]"#,
            &["AC-27"],
        ),
        (r#""result":{},"order":["a"]"#, &["AC-27"]),
        (r#""result":{"b":{}},"order":["a"]"#, &["AC-27"]),
        (
            r#""result":{"a":{"updated_at":1772359205}},"order":["a"]"#,
            &["AC-39"],
        ),
        (
            r#""result":{"a":{"updated_at":""}},"order":["a"]"#,
            &["AC-42"],
        ),
        (
            r#""result":{"a":{"created_at":"0001-01-01T00:00:00Z"}},"order":["a"]"#,
            &["AC-43"],
        ),
    ] {
        assert_eq!(
            broken(&[], &format!("echo '{{{HEAD},{members}}}'")),
            due,
            "{members}"
        );
    }
}

#[test]
fn check_takes_a_failure_on_either_stream_in_any_shape_that_has_a_code() {
    for (script, due) in [
        (
            r#"echo retrying >&2; echo '{"ok":false,"error":{"code":"NO_TASK"}}' >&2"#,
            &[][..],
        ),
        (r#"echo '{"problem":{"number":4,"text":"no task"}}'"#, &[]),
        (
            r#"echo '{"ok":false,"command":"task.show","error":"no such task"}'"#,
            &["AC-57"],
        ),
        ("echo no such task >&2", &["AC-09", "AC-57"]),
        (r#"echo '{"ok":true,"code":"NO_TASK"}'"#, &["AC-58"]),
    ] {
        assert_eq!(
            broken(&["--exit", "failure"], &format!("{script}; exit 4")),
            due,
            "{script}"
        );
    }
    let success = format!(r#"echo '{{{HEAD},"result":1}}'"#);
    assert_eq!(broken(&["--exit", "failure"], &success), ["AC-58"]);
}

#[test]
fn check_holds_every_record_of_a_stream() {
    let record =
        |rest| format!(r#"echo '{{"api_version":"v1","command":"watch","event":"e",{rest}}}';"#);
    let whole = record(r#""timestamp":"now","data":{}"#);
    let jsonl = |script: &str| broken(&["--mode", "jsonl"], script);
    assert_eq!(jsonl(&whole), [""; 0]);
    assert_eq!(
        jsonl(&(whole.clone() + &record(r#""timestamp":1,"data":null"#))),
        ["AC-18"]
    );
    assert_eq!(jsonl(&(whole + "echo done")), ["AC-13"]);
}

#[test]
#[ignore = "runs the whole suite"]
fn guesses_alone_test_all_but_provider_attachment() {
    let command = [
        "run",
        "--suite",
        "agent-comms",
        "--json",
        "--",
        CLIVET,
        "reference",
        "agent-comms",
        "--",
    ];
    let report = Folder::new().clivet(command).exits(0).report();
    let untested = report.untested_musts();
    assert_eq!(
        untested.iter().map(|clause| &clause.id).collect::<Vec<_>>(),
        ["AC-23"]
    );
}

#[test]
fn other_codes_and_exits_than_those_guessed_fail_nothing() {
    let folder = Folder::new();
    let target = folder
        .clivet(["reference", "agent-comms", "--style", "service", "--target"])
        .stdout;
    let (before, table) = target.split_once("[bind.classes]").unwrap();
    folder.write(
        "clivet.toml",
        format!("{before}{}", &table[table.find("[env]").unwrap()..]),
    );
    let report = folder
        .clivet(["run", "--json", "--case", "failures/*/conflict"])
        .exits(0)
        .report();
    let status = |id| case(&report, id).status;
    assert_eq!(
        ["failures/class/conflict", "failures/documented/conflict"].map(status),
        [CaseStatus::Pass, CaseStatus::Skip]
    );
}

#[test]
#[ignore = "runs the whole suite"]
fn init_writes_only_the_guesses_that_it_saw_work() {
    let folder = Folder::new();
    let reference = [CLIVET, "reference", "agent-comms", "--"];
    let init = ["init", "--suite", "agent-comms", "--"];
    folder.clivet([&init[..], &reference].concat()).exits(0);
    let target = folder.read("clivet.toml");
    assert!(target.contains("\nclasses = "), "{target}");
    assert!(target.contains("\n# attach = "), "{target}");
    folder
        .clivet(["run", "--case", "failures/documented/*"])
        .exits(0);
}

#[test]
fn a_lenient_program_fails_no_guess_and_each_wrong_one_is_named() {
    let run = "clivet run --json --suite agent-comms --case failures/class/validation --case '*/authorization'";
    let line = format!("{run} -- clivet reference agent-comms --style lenient --");
    let report = Folder::new().shell(&line).exits(0).report();
    assert_eq!(
        case(&report, "failures/class/validation").status,
        CaseStatus::Pass
    );
    let mut wrong: Vec<&str> = report
        .unbound
        .iter()
        .map(|unbound| unbound.name.as_str())
        .collect();
    wrong.sort_unstable();
    assert_eq!(wrong, ["classes", "unauthorized"]);
}
