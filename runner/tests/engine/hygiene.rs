//! Each clause of the hygiene suite has a program that breaks it alone.

use std::path::Path;

use clivet::internals::{Options, Plan};
use clivet::reports::{CaseStatus, ClauseStatus, Verdict};
use clivet_suites::{Suite, Target};

use crate::support::{Folder, Outcome, case, rendered, statuses};

const LARGE: &str = r#"rows() { seq 1000 | sed 's/.*/{"row": &}/'; }"#;
const FLAGS: &str = "case $1 in --help) echo usage; exit;; -*) echo unknown >&2; exit 2;; esac";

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
        "program",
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
    let script = format!(
        "{LARGE}; {FLAGS}; trap 'kill $!; exit 1' TERM INT; for i in 1 2 3; do echo {{}}; sleep 0.2 & wait; done; rows"
    );
    let report = Folder::new()
        .clivet([
            "run", "--json", "--suite", "hygiene", "--", "sh", "-c", &script, "careful",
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
        "locale/latin-1",
        "echo \"[4$(locale decimal_point)97]\"",
        "HY-5",
        ClauseStatus::Fail,
    );
}

#[test]
fn faults_of_hygiene_warn() {
    let warns = |cases, script: &str, clause| breaks(cases, script, clause, ClauseStatus::Warn);
    warns("plain", "true", "HY-6");
    warns("plain", "echo '[1]'; echo 2", "HY-16");
    warns(
        "terminal",
        "id=93; test -t 1 && id=90; echo [$$, $id]",
        "HY-12",
    );
    warns(
        "colour/term",
        r#"echo "[\"${TERM:+\\u001b[1m}\"]""#,
        "HY-12",
    );
    warns(
        "narrow",
        r#"printf '["%040d"]\n' 1 | fold -w "${COLUMNS:-80}""#,
        "HY-17",
    );
    warns("flag/unknown", "echo {}", "HY-14");
    warns(
        "flag/unknown",
        "test -z \"$1\" || { echo usage; exit 2; }; echo {}",
        "HY-14",
    );
    warns("flag/help", "test -z \"$1\" && echo {}", "HY-15");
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
        ("printf '{\"a\":'; sleep 30", 3),
        ("printf '{\\n}\\n'; sleep 30", 3),
    ] {
        Folder::new()
            .clivet(args.into_iter().chain([script]))
            .exits(exit);
    }
}

#[test]
fn a_stream_that_waits_for_a_buffer_warns() {
    let slow = |bytes| format!("for i in 1 2 3 4; do yes {{}} | head -c {bytes}; sleep 0.3; done");
    // `sed` buffers by the line on a terminal, and by the block on a pipe.
    for bytes in [3, 4200] {
        let script = format!("{} | sed ''", slow(bytes));
        breaks("reader/buffering", &script, "HY-13", ClauseStatus::Warn);
    }
}

#[test]
fn values_that_vary_by_themselves_are_no_fault() {
    let script = r#"echo "{\"pid\": $$, \"coin\": $(($(od -An -N1 -tu1 /dev/urandom) % 2)), \"$$\": $(date +%s)}""#;
    let args = [
        "run", "--json", "--suite", "hygiene", "--case", "colour/*", "--", "sh", "-c", script,
    ];
    let report = Folder::new().clivet(args).exits(0).report();
    assert_eq!(
        statuses(&report),
        [CaseStatus::Pass; 4],
        "{}",
        rendered(&report)
    );
}

#[test]
fn a_program_that_never_worked_is_not_judged() {
    for (script, cases, shown) in [
        ("echo no $((6 * 7)) >&2; exit 9", "flag/*", "no 42"),
        ("echo no $((6 * 7)) >&2; exit 9", "plain", "exit 9\n"),
        (
            r#"echo '{"ok": false, "error": "no token"}'; exit 1"#,
            "plain",
            "only its error",
        ),
        (
            "echo []; echo Could not resolve host >&2; exit 1",
            "plain",
            "could not reach",
        ),
    ] {
        let args = [
            "run", "--suite", "hygiene", "--case", cases, "--", "sh", "-c", script,
        ];
        let outcome = Folder::new().clivet(args).exits(3);
        assert!(outcome.stdout.contains(shown), "{}", outcome.stdout);
    }
    let linter = r#"echo '[{"error": "unused"}]'; exit 1"#;
    let args = [
        "run", "--suite", "hygiene", "--case", "plain", "--", "sh", "-c", linter,
    ];
    Folder::new().clivet(args).exits(0);
}

#[test]
fn a_command_that_prints_text_or_nothing_gets_the_cases_that_apply() {
    let warned = |script: &str| {
        let script = format!("{FLAGS}; {script}");
        let options = Options {
            command: ["sh", "-c", &script, "program"].map(Into::into).into(),
            ..Options::default()
        };
        let plan = Plan::new(Suite::hygiene_for_text(), Target::default(), options).unwrap();
        let report = clivet::internals::run(&plan, &mut |_| {});
        let is_fine = |status| {
            matches!(
                status,
                CaseStatus::Pass | CaseStatus::Skip | CaseStatus::Warn
            )
        };
        assert!(
            statuses(&report).into_iter().all(is_fine),
            "{}",
            rendered(&report)
        );
        assert_eq!(case(&report, "terminal").status, CaseStatus::Pass);
        let warned = report
            .cases
            .into_iter()
            .filter(|case| case.status == CaseStatus::Warn);
        warned.map(|case| case.id).collect::<Vec<_>>()
    };
    assert_eq!(warned("true"), [""; 0]);
    assert_eq!(warned("seq 2000"), [""; 0]);
    assert_eq!(warned("echo text; true"), ["reader/full-disk"]);
}

#[test]
#[ignore = "reads 10 MB some 60 times"]
fn memory_stays_within_twenty_times_the_output() {
    const MEASURE: &str = "
import resource, subprocess
open('big.json', 'w').write(str([['x' * 90, n] for n in range(100_000)]).replace(chr(39), chr(34)))
subprocess.run('clivet run --suite hygiene -- cat big.json'.split(), stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)";
    let outcome = Outcome::of(Folder::new().command("python3").args(["-c", MEASURE]));
    let megabytes: u32 = outcome.exits(0).stdout.trim().parse().unwrap();
    assert!(megabytes < 200, "{megabytes} MB");
}

#[test]
fn no_flag_is_tried_where_a_shell_would_swallow_it() {
    let report = Folder::new()
        .shell("clivet run --json --suite hygiene --case plain --case 'flag/*' -- sh -ec 'echo {}'")
        .exits(0)
        .report();
    for id in ["flag/unknown", "flag/help"] {
        assert_eq!(case(&report, id).status, CaseStatus::Skip, "{id}");
    }
}
