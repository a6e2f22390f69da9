//! No program, however it behaves, hangs clivet or outlives it.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use clivet::reports::CaseStatus;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::support::{CLIVET, Folder, Outcome, rules, statuses};
use crate::{one_case, project, run};

/// Starts a child, a daemon and a child that ignores TERM, and writes their pids to `$PIDS`.
pub const FAMILY: &str = r#"sleep 300 & echo $! >> "$PIDS"; setsid sleep 300 & echo $! >> "$PIDS"; (trap "" TERM; exec sleep 300) & echo $! >> "$PIDS""#;

#[track_caller]
fn assert_all_ended(folder: &Folder) {
    let pids = folder.read("pids");
    assert!(pids.lines().count() >= 3);
    for pid in pids.lines() {
        assert!(
            test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_err(),
            "{pid} is still there"
        );
    }
}

#[test]
fn a_missing_program_is_not_judged() {
    let folder = Folder::new();
    folder.write("not-executable", "{}");
    for program in ["no-such-program", "./not-executable"] {
        let report = folder
            .clivet(["check", "--json", "--expect", "failure", "--", program])
            .exits(3)
            .report();
        assert!(report.cases[0].reason.as_ref().unwrap().contains(program));
    }
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let folder = Folder::new();
    let script = format!("{FAMILY}; trap '' TERM; sleep 300");
    let outcome = Outcome::of(folder.command(CLIVET).env("PIDS", "pids").args([
        "check",
        "--json",
        "--timeout",
        "2s",
        "--",
        "sh",
        "-c",
        &script,
    ]));
    assert_eq!(rules(&outcome.exits(1).report().cases[0]), ["timeout"]);
    assert_all_ended(&folder);
}

#[test]
fn a_daemon_lives_until_its_case_ends_and_no_longer() {
    let steps = format!(
        "step = [{{ run = ['{FAMILY}'] }}, {{ run = ['kill -0 $(cat \"$PIDS\")'], exit = 0 }}]"
    );
    let after = "[[case]]\nid = 'later'\nclause = 'A'\nstep = [{ run = ['for p in $(cat \"$PIDS\"); do ! kill -0 $p || exit 1; done'], exit = 0 }]";
    let folder = project("", &(one_case(&steps) + after), "");
    folder
        .clivet([
            "run",
            "--jobs",
            "1",
            "--env",
            &format!("PIDS={}", folder.path("pids").display()),
        ])
        .exits(0);
    assert_all_ended(&folder);
}

#[test]
fn a_child_may_give_the_answer_after_its_launcher_has_exited() {
    for script in ["(sleep 1; echo '{}') &", "(echo '{'; sleep 1; echo '}') &"] {
        Folder::new()
            .clivet(["check", "--", "sh", "-c", script])
            .exits(0);
    }
}

#[test]
fn a_flood_ends_with_what_is_certain() {
    let check = |script| Folder::new().clivet(["check", "--json", "--", "sh", "-c", script]);
    assert_eq!(
        rules(&check("yes").exits(1).report().cases[0]),
        ["stray-text"]
    );
    assert_eq!(
        statuses(&run("step = [{ run = ['yes'], exit = 0 }]", 3)),
        [CaseStatus::Inconclusive]
    );
}

#[test]
fn large_input_and_output_do_not_deadlock() {
    run(
        "step = [{ run = ['tee /dev/stderr | wc -c'], stdin = '{filler.3000000}', expect = [{ select = '$.stdout', equals = 3000000 }] }]",
        0,
    );
    run(
        "step = [{ run = ['true'], stdin = '{filler.3000000}', exit = 0 }]",
        0,
    );
}

#[test]
fn an_interrupted_run_keeps_its_results_and_leaves_nothing() {
    for (signal, exit) in [(Signal::INT, 130), (Signal::QUIT, 131), (Signal::TERM, 143)] {
        let hung = format!(
            "[[case]]\nid = 'hung'\nclause = 'A'\nstep = [{{ run = ['{FAMILY}; echo >> \"$PIDS.done\"; wait'], exit = 0 }}]\nteardown = [{{ run = ['echo >> \"$PIDS.down\"'] }}]"
        );
        let folder = project(
            "",
            &(one_case("step = [{ run = ['true'], exit = 0 }]") + &hung),
            "",
        );
        fs::create_dir(folder.path("tmp")).unwrap();
        let pids = format!("PIDS={}", folder.path("pids").display());
        let args = [
            "run",
            "--jobs",
            "1",
            "--report",
            "json=report.json",
            "--env",
            &pids,
        ];
        let mut child = folder
            .command(CLIVET)
            .env("TMPDIR", folder.path("tmp"))
            .args(args)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !folder.path("pids.done").exists() && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(10));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(exit));
        let report = clivet::Report::load(folder.path("report.json")).unwrap();
        assert_eq!(
            statuses(&report),
            [CaseStatus::Pass, CaseStatus::Inconclusive]
        );
        assert!(report.scope.interrupted && folder.path("pids.down").exists());
        assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
        assert_all_ended(&folder);
    }
}

#[test]
fn waiting_cases_overlap_beyond_the_cores() {
    let meet = r#"touch "$MEET/$$"; until [ $(ls "$MEET" | wc -l) -ge 12 ]; do sleep 0.2; done"#;
    let folder = project(
        "",
        &one_case(&format!(
            "matrix.n = {:?}\nstep = [{{ run = ['{meet}'], exit = 0 }}]",
            Vec::from_iter(0..12)
        )),
        "",
    );
    fs::create_dir(folder.path("meet")).unwrap();
    let report = folder
        .clivet([
            "run",
            "--json",
            "--env",
            &format!("MEET={}", folder.path("meet").display()),
        ])
        .exits(0)
        .report();
    assert_eq!(statuses(&report), [CaseStatus::Pass; 12]);
}

#[test]
fn a_workdir_is_copied_and_other_files_are_found() {
    let script =
        r#"test -L link && ./tool && echo changed > data.txt && test "$1" = data.txt && cat "$2""#;
    let folder = project(
        "",
        &one_case("step = [{ exit = 0, expect = [{ select = '$.stdout', equals = 7 }] }]"),
        "",
    );
    folder
        .write("w/data.txt", "original")
        .write("data.txt", "")
        .write("other.txt", "7")
        .write("w/tool", "#!/bin/sh\n");
    folder
        .shell("chmod +x w/tool; ln -s data.txt w/link")
        .exits(0);
    folder
        .clivet([
            "run",
            "--workdir",
            "w",
            "--",
            "sh",
            "-c",
            script,
            "sh",
            "data.txt",
            "other.txt",
        ])
        .exits(0);
    assert_eq!(folder.read("w/data.txt"), "original");
}

#[test]
fn text_on_a_terminal_is_typed_after_each_prompt() {
    // It looks for typed-ahead input between its prompts, which a password prompt would throw away.
    run(
        r#"step = [{ program = ["bash", "-c", "echo first; read a; read -t 0 && exit 1; echo second; read b; echo $a$b"], tty = true, stdin = "x\ny\n", exit = 0, expect = [{ select = "$.stdout", contains = "xy" }] }]"#,
        0,
    );
}

#[test]
fn a_program_in_the_workdir_is_found_from_another_folder() {
    let folder = project("", &one_case("step = [{ cwd = 'sub', exit = 0 }]"), "");
    folder
        .write("w/cli.sh", "test -e here")
        .write("w/sub/here", "");
    folder.shell("clivet run --workdir w -- sh cli.sh").exits(0);
}

#[test]
fn a_program_that_kills_its_parent_spoils_only_its_own_case() {
    let cases = one_case(
        "matrix.script = { rude = 'kill -9 $PPID; sleep 300', kind = 'true' }\nstep = [{ run = ['{script}'], exit = 0 }]",
    );
    let report = project("", &cases, "")
        .clivet(["run", "--json"])
        .exits(3)
        .report();
    assert_eq!(
        statuses(&report),
        [CaseStatus::Inconclusive, CaseStatus::Pass]
    );
}
