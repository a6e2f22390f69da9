//! Each clause of the hygiene suite has a program that breaks it alone.

use std::path::Path;

use clivet::reports::{ClauseStatus, Verdict};

use crate::support::{Folder, rendered};

const LARGE: &str = r#"rows() { seq 1000 | sed 's/.*/{"row": &}/'; }"#;

#[track_caller]
fn breaks(cases: &str, script: &str, clause: &str, status: ClauseStatus) {
    let args = [
        "run",
        "--json",
        "--suite",
        "hygiene",
        "--timeout",
        "3s",
        "--case",
        "plain",
        "--case",
        cases,
        "--",
        "sh",
        "-c",
        script,
    ];
    let report = Folder::new()
        .clivet(args)
        .exits((status == ClauseStatus::Fail).into())
        .report();
    let broken = report
        .clauses
        .iter()
        .filter(|clause| matches!(clause.status, ClauseStatus::Fail | ClauseStatus::Warn));
    assert_eq!(
        broken
            .map(|clause| (clause.id.as_str(), clause.status))
            .collect::<Vec<_>>(),
        [(clause, status)],
        "{}",
        rendered(&report)
    );
}

fn can_build_locales() -> bool {
    Path::new("/usr/share/i18n/locales/de_DE").exists()
}

#[test]
fn a_careful_program_passes_every_clause() {
    let script = format!("{LARGE}; trap 'kill $!; exit 1' TERM INT; sleep 1 & wait; rows");
    let report = Folder::new()
        .clivet([
            "run", "--json", "--suite", "hygiene", "--", "sh", "-c", &script,
        ])
        .exits(0)
        .report();
    assert!(
        report.cases.iter().all(|case| case.findings.is_empty()),
        "{}",
        rendered(&report)
    );
    assert_eq!(
        report.verdict == Verdict::Pass,
        can_build_locales(),
        "{}",
        rendered(&report)
    );
}

#[test]
fn faults_of_the_contract_fail() {
    let fails = |cases, script: &str, clause| breaks(cases, script, clause, ClauseStatus::Fail);
    fails("colour/*", "echo '{}'; echo done", "HY-1");
    fails(
        "run/*",
        "test -e ~/seen && echo 'An update is out'; touch ~/seen; echo '{}'",
        "HY-2",
    );
    fails(
        "colour/*",
        "test -z \"$FORCE_COLOR\" || printf '\\033[1m'; echo '{}'",
        "HY-3",
    );
    fails("colour/*", "test \"$FORCE_COLOR\" || echo '{}'", "HY-3");
    fails(
        "locale/c",
        "test \"$LC_ALL\" != C || exit 1; echo '{}'",
        "HY-5",
    );
    let hasty = |rows: &str| {
        format!(
            "exec python3 -c \"import os; os.set_blocking(1, False); {rows}; os._exit(0)\" 2>/dev/null"
        )
    };
    fails(
        "reader/stalled*",
        &hasty("os.write(1, str([0] * 9000).encode())"),
        "HY-4",
    );
    fails(
        "reader/stalled*",
        &hasty("os.write(1, b'{ }\\n' * 9000)"),
        "HY-4",
    );
}

#[test]
#[ignore = "needs Debian's locales package"]
fn a_decimal_comma_fails_even_where_it_parses() {
    breaks(
        "locale/german",
        "echo \"{\\\"load\\\": 4$(locale decimal_point)97}\"",
        "HY-5",
        ClauseStatus::Fail,
    );
    breaks(
        "locale/numbers*",
        "echo \"[4$(locale decimal_point)97]\"",
        "HY-5",
        ClauseStatus::Fail,
    );
}

#[test]
fn faults_of_hygiene_warn() {
    let warns = |cases, script: &str, clause| breaks(cases, script, clause, ClauseStatus::Warn);
    warns("plain", "true", "HY-6");
    warns(
        "terminal",
        "test -t 1 && printf '\\033[1m'; echo '{}'",
        "HY-7",
    );
    warns("silent-stdin", "read answer; echo '{}'", "HY-8");
    warns(
        "reader/closed",
        "exec python3 -c 'print({}, flush=True)'",
        "HY-9",
    );
    warns("reader/full-disk", "echo '{}'; true", "HY-10");
    warns("signal/term", "sleep 2.5; echo '{}'", "HY-11");
    warns(
        "signal/interrupt",
        "trap 'exit 0' INT; sleep 1; echo '{}'",
        "HY-11",
    );
}

#[test]
fn a_stream_that_never_ends_is_judged_as_far_as_it_got() {
    let args = [
        "run",
        "--suite",
        "hygiene",
        "--timeout",
        "1s",
        "--case",
        "plain",
        "--",
        "sh",
        "-c",
    ];
    for (script, exit) in [
        ("echo '{}'; printf '{'; sleep 30", 0),
        ("echo starting; sleep 30", 1),
        ("sleep 30", 3),
    ] {
        Folder::new()
            .clivet(args.into_iter().chain([script]))
            .exits(exit);
    }
}
