use std::panic::{self, AssertUnwindSafe};

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use clivet::assert::{AssertExt, Check};
use clivet::harness::{Arguments, Harness, Trial};
use clivet::simulator::{Fault, On};
use clivet::{Script, Simulator};
use serde_json::json;

use crate::acme::*;
use crate::support::Folder;

fn ran(script: &str) -> Assert {
    Command::new("sh").args(["-c", script]).assert()
}

#[track_caller]
fn panics_with(part: &str, check: impl FnOnce() -> Assert) {
    let message = *panic::catch_unwind(AssertUnwindSafe(check))
        .unwrap_err()
        .downcast::<String>()
        .unwrap();
    assert!(message.contains(part), "{message}");
}

#[test]
fn each_chained_check_passes_a_good_run_and_explains_a_bad_one() {
    let two_records = || ran("echo {}; echo {}");
    ran("echo '[1]'")
        .json_document()
        .holds("{ select = '$.stdout[0]', equals = 1 }")
        .success();
    two_records().json_lines();
    panics_with("line 2, byte offset 3", || two_records().json_document());
    panics_with("duplicate-key", || {
        ran(r#"echo '{"a":1,"a":2}'"#).json_lines()
    });
    panics_with("crash", || ran("kill -9 $$").json_document());
    panics_with("error[equals]", || {
        ran("echo 1").holds("{ select = '$.stdout', equals = 2 }")
    });
    panics_with("cannot make this check", || {
        ran("echo 1").holds("{ select = '$.stdot', equals = 1 }")
    });

    let check = Check::mode("json")
        .schema(json!({ "type": "array" }))
        .exit("success");
    ran("printf []").meets(&check);
    panics_with("error[schema]", || ran("echo {}").meets(&check));
    panics_with("error[exit-code]", || ran("echo []; exit 3").meets(&check));
    let check = check.strict();
    ran("echo []").meets(&check);
    panics_with("final-newline", || ran("printf []").meets(&check));
}

#[test]
fn a_check_can_use_the_modes_of_a_contract() {
    let folder = project("");
    let check = Check::mode("json").suite(folder.path("acme"));
    ran("echo {}").meets(&check);
    panics_with("A-1 (MUST)", || ran("echo done").meets(&check));
}

#[test]
#[cfg(target_os = "linux")]
fn a_check_does_not_adopt_the_callers_daemons() {
    // Adopting is for a whole process, and other tests here run suites, so this one runs again alone.
    const NAME: &str = "rust::a_check_does_not_adopt_the_callers_daemons";
    if std::env::args().any(|word| word == NAME) {
        ran("echo {}").json_document();
        assert_eq!(rustix::process::child_subreaper(), Ok(None));
    } else {
        let alone = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", NAME])
            .assert();
        assert!(String::from_utf8_lossy(&alone.success().get_output().stdout).contains("1 passed"));
    }
}

#[test]
fn a_device_whose_fault_never_fired_proves_nothing() {
    let no_call = "{ select = '$.device.calls[*]', absent = true }";
    let device = Simulator::start(Script::default()).unwrap();
    ran("true").holds_with(&device, no_call);
    device
        .change(Script::default().fault(Fault::on(On::Upgrade).status(429)))
        .unwrap();
    panics_with("never happened", || {
        ran("true").holds_with(&device, no_call)
    });
}

fn harness(folder: &Folder) -> Harness {
    Harness::new().target(folder.path("clivet.toml"))
}

/// How many trials passed, failed and were ignored.
fn outcome(folder: &Folder, harness: Harness, flags: &[&str]) -> [u64; 3] {
    let mut arguments = Arguments::from_iter(["test"].iter().chain(flags));
    arguments.logfile = folder.path("log").to_str().map(Into::into);
    let done = libtest_mimic::run(&arguments, harness.trials(&arguments).unwrap());
    [done.num_passed, done.num_failed, done.num_ignored]
}

#[test]
fn a_suite_runs_as_trials_with_skips_as_skips() {
    let folder = project(BROKEN);
    folder.write("clivet.toml", UNBOUND);
    assert_eq!(outcome(&folder, harness(&folder), &[]), [3, 2, 1]);
    let log = folder.read("log");
    assert!(
        log.contains("bind `version`") && log.contains("rerun: cargo test -- --exact echo/d"),
        "{log}"
    );
    assert_eq!(
        outcome(&folder, harness(&folder), &["--exact", "echo/b"]),
        [0, 1, 0]
    );
    assert_eq!(
        outcome(&folder, harness(&folder).strict(), &["--skip", "echo"]),
        [0, 1, 0]
    );
}

#[test]
fn a_known_failure_is_a_skip_and_a_stale_one_fails() {
    let folder = project(BROKEN);
    let known =
        ["a", "b", "d"].map(|word| format!("[[known]]\ncase = 'echo/{word}'\nreason = 'later'\n"));
    folder.write("clivet.toml", [UNBOUND, BIND, &known.concat()].concat());
    assert_eq!(outcome(&folder, harness(&folder), &[]), [3, 1, 2]);
}

#[test]
fn the_listing_marks_what_is_unbound_or_wrongly_guessed() {
    let folder = project(r#"test "$1" != --wrong"#);
    let contract = folder.read("acme/contract.toml");
    let ignored = |binding: &str| {
        folder.write("clivet.toml", UNBOUND);
        folder.write(
            "acme/contract.toml",
            contract.replace(r#"example = ["--version"]"#, binding),
        );
        let trials = harness(&folder)
            .trials(&Arguments::from_iter(["test", "--list"]))
            .unwrap();
        trials
            .iter()
            .filter(|trial| trial.has_ignored_flag())
            .map(Trial::name)
            .collect::<String>()
    };
    let guess = |word| {
        format!(
            "default = ['{word}'], guess = true, proof.step = [{{ run = ['{{version}}'], exit = 0 }}]"
        )
    };
    assert_eq!(ignored("example = ['-V']"), "version");
    assert_eq!(ignored(&guess("--wrong")), "version");
    assert_eq!(ignored(&guess("--right")), "");
}
