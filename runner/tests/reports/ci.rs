use std::fs;
use std::os::unix::fs::PermissionsExt;

use clivet::Report;
use clivet::reports::{CaseStatus, Verdict};

use crate::acme::*;
use crate::support::{Folder, case};

fn without_times(mut report: Report) -> Report {
    (report.started, report.duration_ms) = Default::default();
    for case in &mut report.cases {
        case.duration_ms = 0;
        for step in &mut case.steps {
            (step.duration_ms, step.timeline) = Default::default();
        }
    }
    report
}

/// Runs four shards, and gives their exit codes.
fn run_shards(folder: &Folder) -> [i32; 4] {
    [1, 2, 3, 4].map(|n| {
        folder
            .shell(&format!("clivet run --shard {n}/4 --report json={n}.json"))
            .exit
    })
}

#[test]
fn four_shards_merged_equal_one_whole_run() {
    let folder = project(BROKEN);
    folder.write(
        "clivet.toml",
        format!("{UNBOUND}[[known]]\ncase = '*/b'\nreason = 'later'"),
    );
    assert_eq!(run_shards(&folder), [0, 0, 0, 1]);
    let merged = folder
        .shell("clivet report 3.json 1.json 4.json 2.json --json")
        .exits(1)
        .report();
    let whole = folder.shell("clivet run --json").exits(1).report();
    assert_eq!(without_times(merged), without_times(whole));
}

#[test]
fn a_missing_doubled_or_foreign_shard_is_refused() {
    let folder = project(CONFORMING);
    assert_eq!(run_shards(&folder), [0; 4]);
    folder
        .write("acme.sh", BROKEN)
        .shell("clivet run --shard 4/4 --report json=other.json");
    for (files, complaint) in [
        ("1.json 2.json 4.json", "missing: shard 3/4"),
        ("[1-4].json 2.json", "both shard 2/4"),
        ("[1-3].json other.json", "their program"),
        ("[1-3].json acme.sh", "acme.sh is not a JSON report"),
    ] {
        let refused = folder
            .shell(&format!("clivet report {files} --report html=out.html"))
            .exits(2);
        assert!(refused.stderr.contains(complaint), "{}", refused.stderr);
        assert!(!folder.path("out.html").exists());
    }
}

#[test]
fn only_the_merge_can_call_an_entry_over_several_shards_stale() {
    let folder = project(CONFORMING);
    folder.write(
        "clivet.toml",
        format!("{UNBOUND}[[known]]\ncase = 'echo/*'\nreason = 'later'"),
    );
    assert_eq!(run_shards(&folder), [0; 4]);
    assert!(
        folder
            .shell("clivet report ?.json")
            .exits(1)
            .stdout
            .contains("no longer fails")
    );
}

#[test]
fn write_known_adopts_todays_failures_and_later_drops_them() {
    let folder = project(BROKEN);
    let original = format!("# ours\n{UNBOUND}\n{BIND}# the end\n").replace('\n', "\r\n");
    folder.write("clivet.toml", &original);
    let mode = || {
        fs::metadata(folder.path("clivet.toml"))
            .unwrap()
            .permissions()
            .mode()
    };
    let before = mode();
    folder.shell("clivet run --write-known").exits(0);
    let adopted = folder.read("clivet.toml");
    assert!(
        adopted.contains(
            "[[known]]\r\ncase = \"echo/b\"\r\nclause = \"A-2\"\r\nrule = \"equals\"\r\n"
        ),
        "{adopted}"
    );
    assert_eq!((adopted.matches("[[known]]").count(), mode()), (2, before));
    let report = folder
        .shell("clivet run --write-known --json")
        .exits(0)
        .report();
    assert_eq!(
        (report.verdict, case(&report, "echo/d").status),
        (Verdict::Partial, CaseStatus::Known)
    );
    assert_eq!(folder.read("clivet.toml"), adopted);

    folder.write("acme.sh", CONFORMING);
    assert!(
        folder
            .shell("clivet run")
            .exits(1)
            .stdout
            .contains("stale-known")
    );
    folder.shell("clivet run --write-known").exits(0);
    assert_eq!(folder.read("clivet.toml"), original);
}

#[test]
fn write_known_keeps_an_inline_list_and_the_entries_of_cases_that_did_not_run() {
    let folder = project(BROKEN);
    folder.write(
        "clivet.toml",
        format!("{UNBOUND}known = [{{ case = 'echo/a', reason = 'ours' }}]\n"),
    );
    folder
        .shell("clivet run --case echo/b --write-known")
        .exits(0);
    let known = folder
        .shell("clivet run --case echo/b --json")
        .exits(0)
        .report()
        .known;
    assert_eq!(
        known.iter().map(|entry| &entry.case).collect::<Vec<_>>(),
        ["echo/a", "echo/b"]
    );
}

#[test]
fn write_known_makes_a_target_but_leaves_that_of_another_suite_alone() {
    let folder = project(BROKEN);
    folder.write("clivet.toml", "suite = 'hygiene'\n");
    let adopt = "clivet run --suite acme --write-known -- sh acme.sh";
    folder.shell(adopt).exits(2);
    assert_eq!(folder.read("clivet.toml"), "suite = 'hygiene'\n");
    folder
        .shell(&format!(
            "rm clivet.toml; {adopt} && clivet run -- sh acme.sh"
        ))
        .exits(0);
}

#[test]
fn failed_reruns_only_what_failed() {
    let folder = project(BROKEN);
    folder.shell("clivet run --report json=first.json").exits(1);
    let again = folder
        .shell("clivet run --failed first.json --json")
        .exits(1)
        .report();
    assert_eq!(
        again.cases.iter().map(|case| &case.id).collect::<Vec<_>>(),
        ["echo/b", "echo/d"]
    );
}
