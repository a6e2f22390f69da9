use clivet::reports::ClauseStatus;

use crate::support::Folder;
use crate::{check, clauses_with_findings, unbound};

const ERROR: &str = "{\n  \"error\": {\"code\": \"UNLISTED\", \"message\": \"No.\", \"retryable\": false, \"remediation\": []}\n}\n";
const STARTED: &str = "{\"type\":\"turn.started\",\"sessionId\":\"s\",\"turn\":1}\n";
const COMPLETED: &str = "{\"type\":\"turn.completed\",\"turn\":1}\n";
const FAILED: &str = "{\"type\":\"turn.failed\",\"turn\":1,\"code\":\"KEY_MISSING\"}\n";

#[test]
fn check_takes_an_error_object_on_either_stream() {
    let among_notes = format!("{{\"level\":\"info\"}}\nnote\n{ERROR}");
    for streams in [[ERROR, ""], ["", &among_notes], ["{\"done\":1}", ERROR]] {
        check("--suite zap --exit error", streams, 1, &[]);
    }
    check("--suite zap --exit usage", [ERROR, ""], 2, &[]);
}

#[test]
fn check_blames_one_clause_for_one_cause() {
    check("--suite zap", ["", "zap: no\n"], 1, &["ZP-04"]);
    check(
        "--suite zap",
        ["{\"ok\":false}", ""],
        1,
        &["ZP-04", "ZP-08"],
    );
    check("--suite zap", ["{\"error\":\"no\"}", ""], 1, &["ZP-08"]);
    check("--suite zap", [ERROR, ""], 0, &["ZP-05"]);
    check("--suite zap", [ERROR, ""], 3, &["ZP-06"]);
    check("--suite zap --exit usage", [ERROR, ""], 1, &["ZP-07"]);
    check("--suite zap", ["1.2.3\n", ""], 0, &["ZP-01", "ZP-02"]);
}

#[test]
fn check_judges_a_session_by_how_it_ends() {
    let session = |events: &[&str], exit, broken| {
        check(
            "--suite zap --mode jsonl",
            [&events.concat(), ""],
            exit,
            broken,
        )
    };
    session(&[STARTED, COMPLETED], 0, &[]);
    session(&[STARTED, FAILED], 1, &[]);
    session(&[STARTED, FAILED], 0, &[]);
    session(&[STARTED, FAILED, &ERROR.replace('\n', ""), "\n"], 1, &[]);
    session(&[FAILED], 1, &[]);
    session(&[ERROR], 1, &[]);
    session(&[], 0, &["ZP-33"]);
    session(&[], 1, &["ZP-04"]);
    session(&[&FAILED.replace(',', ",\n")], 1, &["ZP-33"]);
    session(&[STARTED], 1, &["ZP-44"]);
    session(&[STARTED, COMPLETED, FAILED], 1, &["ZP-44"]);
    session(&[STARTED, FAILED, "{\"type\":\"usage\"}\n"], 1, &["ZP-44"]);
}

#[test]
fn the_guesses_find_faults_with_no_target() {
    let faults = [
        "raw-newline",
        "run-id",
        "reversed-tree",
        "group-may-read",
        "vague-alias-not-found",
    ];
    let report = unbound("zap", &faults.map(|fault| ["--break", fault]).concat());
    assert_eq!(
        clauses_with_findings(&report),
        ["ZP-18", "ZP-22", "ZP-33", "ZP-48", "ZP-49"].into()
    );
}

/// It has recipes and nothing else, and its errors are sentences.
const EARLY_RELEASE: &str = r#"
echo "$@" >> "$(dirname "$0")/log"
case $1 in
    init | run) [ "$2" = demo ] || [ -f "$2" ] || { echo "zap: no such file" >&2; exit 1; }; echo "{\"runId\": $$}" ;;
    *) echo "zap: Unknown command \"$1\"." >&2; exit 1 ;;
esac
"#;

#[test]
fn an_early_release_fails_for_what_it_lacks_and_is_never_told_to_deploy() {
    let folder = Folder::new();
    folder.write("zap.sh", EARLY_RELEASE);
    let report = folder
        .shell("clivet run --json --suite zap -- sh zap.sh")
        .exits(1)
        .report();
    assert_eq!(
        clauses_with_findings(&report),
        ["ZP-04", "ZP-07", "ZP-33", "ZP-47", "ZP-48"].into()
    );
    let of_errors = report
        .clauses
        .iter()
        .filter(|clause| ("ZP-09"..="ZP-14").contains(&clause.id.as_str()));
    assert_eq!(
        of_errors.map(|clause| clause.status).collect::<Vec<_>>(),
        [ClauseStatus::Untested; 6]
    );
    let log = folder.read("log");
    assert!(log.contains("agent new"));
    for unsafe_word in ["--live", "deploy", "doctor", "login"] {
        assert!(!log.contains(unsafe_word), "{unsafe_word}");
    }
}

#[test]
fn no_binding_may_spend_money() {
    let contract = clivet_suites::Suite::load("zap").unwrap().contract;
    for (name, binding) in contract.bindings() {
        let takes_arguments = binding.kind == clivet_suites::BindingKind::Args
            || ["commands", "sessions"].contains(&&name[..]);
        assert_eq!(
            binding.forbid.contains(&"--live".into()),
            takes_arguments,
            "{name}"
        );
    }
}

#[test]
fn init_takes_no_name_for_the_lock_hash() {
    let folder = Folder::new();
    let plan = r#"{"plan":{"name":"demo","sum":"sha256:%.16s"}}"#;
    let sum = "$(cat Runtime.md zap.config.ts 2>/dev/null | grep -q heavy && echo 0123456789abcdef || echo fedcba9876543210)";
    folder.write(
        "zap.sh",
        format!("[ $1 = compose ] || exit 2; [ -f $2 ] || exit 1; printf '{plan}' {sum}"),
    );
    folder
        .shell("clivet init --suite zap -- sh zap.sh")
        .exits(0);
    let target = folder.read("clivet.toml");
    assert!(target.contains(r#"lock-hash = "$.plan.sum""#), "{target}");
}
