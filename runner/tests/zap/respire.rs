use std::fs;

use clivet::reports::CaseStatus;

use crate::support::{CLIVET, Folder, case};
use crate::{check, clauses_with_findings, unbound};

fn envelope(status: &str) -> String {
    format!(
        r#"{{"command":"list","status":"{status}","summary":{{}},"items":[],"actions":[],"errors":["no"],"details":null,"related":[]}}"#
    )
}

#[test]
fn check_holds_each_status_to_its_exit() {
    for (status, right, clause) in [
        ("ok", 0, "RS-15"),
        ("warn", 2, "RS-17"),
        ("pending", 2, "RS-18"),
        ("fail", 1, "RS-23"),
    ] {
        for exit in 0..=2 {
            let broken: &[&str] = if exit == right { &[] } else { &[clause] };
            check(
                "--suite respire",
                [&envelope(status), "a note\n"],
                exit,
                broken,
            );
        }
    }
    check(
        "--suite respire --exit usage",
        [&envelope("fail"), ""],
        1,
        &[],
    );
    check(
        "--suite respire --exit usage",
        ["", "error: no\n"],
        2,
        &["RS-19", "RS-24"],
    );
}

#[test]
#[ignore = "runs the whole suite"]
fn the_guesses_find_faults_with_no_target() {
    let faults = [
        "no-source",
        "stale-replacement",
        "key-on-stderr",
        "nonce-in-list",
        "pending-exits-0",
        "session-exits-3",
    ];
    let report = unbound("respire", &faults.map(|fault| ["--break", fault]).concat());
    assert_eq!(
        clauses_with_findings(&report),
        ["RS-12", "RS-18", "RS-20", "RS-47", "RS-51", "RS-53"].into()
    );
}

/// A folder whose target is the reference with these options, and these bindings too.
fn reference(options: &str, bind: &str) -> Folder {
    let folder = Folder::new();
    let target = folder
        .shell(&format!("clivet reference respire {options} --target"))
        .exits(0)
        .stdout;
    folder.write("clivet.toml", target + bind);
    folder
}

#[test]
fn an_older_runtime_may_omit_related() {
    for (bind, exit) in [("", 1), ("old-runtime = true", 0)] {
        reference("--break no-related-key", bind)
            .shell("clivet run --case secrets/settings")
            .exits(exit);
    }
}

#[test]
fn no_key_reaches_a_report() {
    let folder = reference("--break key-on-stderr --break always-reveals", "");
    let cases = "--case secrets/ordinary --case secrets/reveal --case warning";
    let outcome = folder.shell(&format!("clivet run --json {cases}")).exits(1);
    assert_eq!(
        clauses_with_findings(&outcome.report()),
        ["RS-51", "RS-57"].into()
    );
    assert!(outcome.stdout.contains("checking [redacted]"));
    let key = regex::Regex::new(r#"(checking |secret\W+|super\W+)[0-9a-f]{16}"#).unwrap();
    assert_eq!(key.find(&outcome.stdout), None);
}

#[test]
fn no_runtime_survives_a_run() {
    // The target's teardown comes before the suite's, and notes the runtime that is still there.
    for stop in ["['runtime', 'stop']", "['status']"] {
        let folder = reference("", &format!("stop = {stop}\n"));
        let log = folder.path("runtimes").display().to_string();
        let note = format!(
            "{CLIVET} reference respire -- status --client-only >> {log}; echo $RSRS_RPC_PORT >> {log}"
        );
        folder.write(
            "clivet.toml",
            folder.read("clivet.toml")
                + &format!("[[teardown]]\nprogram = ['sh', '-c', '{note}']\n"),
        );
        let report = folder
            .shell("clivet run --json --jobs 1 --case status --case diagnostics")
            .exits(0)
            .report();
        assert_eq!(case(&report, "status").status, CaseStatus::Pass);
        let log = folder.read("runtimes");
        let lines: Vec<&str> = log.lines().collect();
        assert_eq!(lines.len(), 2 * report.cases.len());
        for noted in lines.chunks(2) {
            let health: serde_json::Value = serde_json::from_str(noted[0]).unwrap();
            let pid = health["summary"]["pid"]
                .as_u64()
                .expect("a runtime outlived its command");
            let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            assert!(
                !command.contains("--runtime-internal"),
                "{pid} is still running"
            );
            assert_eq!(
                lines.iter().filter(|line| **line == noted[1]).count(),
                1,
                "a port is shared"
            );
        }
    }
}

#[test]
fn no_clause_on_secrets_passes_while_a_command_has_never_worked() {
    // This style's `tree` needs an id.
    let folder = reference("--style stepwise", "tree = ['tree']\n");
    let outcome = folder.shell("clivet run --json --case secrets/ordinary");
    let report = outcome.exits(3).report();
    assert_eq!(
        case(&report, "secrets/ordinary").status,
        CaseStatus::Inconclusive
    );
}

#[test]
fn without_a_way_to_link_records_the_count_of_associations_is_untested() {
    let run = "clivet run --json --suite respire --case 'related/link' --case status";
    let line = format!("{run} -- clivet reference respire --style stepwise --");
    let report = Folder::new().shell(&line).exits(0).report();
    assert_eq!(case(&report, "related/link").status, CaseStatus::Skip);
    assert!(
        report
            .untested_musts()
            .iter()
            .any(|clause| clause.id == "RS-46")
    );
    assert!(report.unbound.iter().any(|unbound| unbound.name == "link"));
}
