//! However clivet itself was started, the verdict is the same.

use clivet::reports::CaseStatus;

use crate::processes::FAMILY;
use crate::support::{CLIVET, Folder, Outcome, statuses};
use crate::{one_case, project};

#[test]
#[ignore = "needs the right to make a process namespace"]
fn orphans_are_handled_in_a_container_whose_session_began_outside_it() {
    let container = ["--map-root-user", "--pid", "--fork", "--mount-proc"];
    let script = format!("{FAMILY}; echo '{{}}'");
    let check = [CLIVET, "check", "--", "sh", "-c", &script];
    let folder = Folder::new();
    Outcome::of(
        folder
            .command("unshare")
            .env("PIDS", "pids")
            .args(container)
            .args(check),
    )
    .exits(0);
}

#[test]
fn a_case_inherits_no_variable_descriptor_or_ignored_signal() {
    let checks = r#"test -z "$CI$FORCE_COLOR$HTTP_PROXY$(ls -A; ls -A ~)" && test "$PASSED" = yes && test ! -e /dev/fd/7 && kill -HUP $$"#;
    let folder = project(
        "",
        &one_case(&format!("step = [{{ run = ['{checks}'], exit = 0 }}]")),
        "pass-env = ['PASSED']",
    );
    let report = folder
        .shell(
            "trap '' HUP; CI=1 FORCE_COLOR=1 HTTP_PROXY=x PASSED=yes clivet run --json 7</dev/null",
        )
        .exits(1)
        .report();
    assert_eq!(report.cases[0].steps[0].ending, "signal 1 (SIGHUP)");
}

#[test]
fn a_passed_home_replaces_the_scratch_one() {
    let step = "step = [{ run = ['test $HOME = /mine'], exit = 0 }]";
    let folder = project("", &one_case(step), "pass-env = ['HOME']");
    folder.shell("HOME=/mine clivet run").exits(0);
}

#[test]
fn a_low_open_file_limit_only_slows_a_run() {
    let cases = one_case(&format!(
        "matrix.n = {:?}\nsim = {{}}\nstep = [{{ run = ['sleep 0.05'], exit = 0 }}]",
        Vec::from_iter(0..20)
    ));
    assert_eq!(
        statuses(
            &project("", &cases, "")
                .shell("ulimit -n 64; clivet run --json")
                .exits(0)
                .report()
        ),
        [CaseStatus::Pass; 20]
    );
}

#[test]
fn trouble_with_the_machine_is_no_verdict() {
    let folder = project("", &one_case("step = [{ run = ['true'], exit = 0 }]"), "");
    assert_eq!(
        statuses(
            &folder
                .shell("TMPDIR=/nowhere clivet run --json")
                .exits(3)
                .report()
        ),
        [CaseStatus::Error]
    );
    let unsaved = folder
        .clivet([
            "run",
            "--report",
            "json=/dev/full",
            "--report",
            "junit=kept.xml",
        ])
        .exits(3);
    assert!(unsaved.stderr.contains("/dev/full") && folder.path("kept.xml").exists());
}

#[test]
fn a_server_that_was_started_before_an_exec_is_left_alone() {
    let server = "setsid sh -c 'touch up; until test -e asked; do sleep 0.1; done; touch answered' >&- 2>&- &";
    let entry =
        format!("{server} until test -e up; do sleep 0.1; done; exec clivet check -- echo 1");
    let folder = Folder::new();
    folder.shell(&entry).exits(0);
    folder
        .shell("touch asked; timeout 20 sh -c 'until test -e answered; do sleep 0.1; done'")
        .exits(0);
}

#[test]
fn exit_codes_are_seen_though_the_caller_ignores_its_children() {
    let ignoring = "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.execvp('clivet', sys.argv[1:])";
    let folder = project("", &one_case("step = [{ run = ['exit 4'], exit = 4 }]"), "");
    for command in ["run", "check --expect success -- echo 1"] {
        folder
            .shell(&format!("python3 -c \"{ignoring}\" clivet {command}"))
            .exits(0);
    }
}

#[test]
fn the_starting_folder_has_one_name_when_tmpdir_is_a_link() {
    let folder = project(
        "",
        &one_case("step = [{ run = ['test $(pwd -P) = {dir}'], exit = 0 }]"),
        "",
    );
    folder
        .shell("mkdir real; ln -s real link; TMPDIR=$PWD/link clivet run")
        .exits(0);
}

#[test]
fn time_in_which_clivet_was_suspended_is_not_the_programs() {
    let program = "sleep 0.2; kill -STOP $1; (sleep 4; kill -CONT $1) >&- 2>&- & printf '%1000000s' 1; echo; sleep 0.3";
    Folder::new()
        .write("p.sh", program)
        .shell("exec clivet check --timeout 3s -- sh p.sh $$")
        .exits(0);
}
