//! What a program does to its parent or leaves behind, and what the machine lacks, is never misjudged.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clivet::internals::{Options, Plan};
use clivet::reports::CaseStatus;
use clivet_suites::{Suite, Target};
use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process_group};

use crate::processes::FAMILY;
use crate::support::{CLIVET, Folder, rules, statuses};
use crate::{one_case, project};

fn soon(holds: impl Fn() -> bool) -> bool {
    (0..2000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        holds()
    })
}

fn all_have_ended(pids: &str) -> bool {
    let runs = |pid| fs::read_link(format!("/proc/{pid}/exe")).is_ok();
    pids.lines().count() >= 3 && !pids.lines().any(runs)
}

#[test]
fn the_time_limit_holds_whatever_the_program_signals() {
    let stopper = "setsid sh -c \"while kill -STOP $PPID; do sleep 0.01; done\" & sleep 60";
    for (script, found) in [
        ("kill -STOP $PPID; echo {}", &[][..]),
        ("kill -TERM $PPID; kill -USR1 $PPID; echo {}", &[]),
        ("kill -STOP $PPID 0", &["timeout"]),
        (stopper, &["timeout"]),
    ] {
        let (began, limit) = (
            Instant::now(),
            if found.is_empty() { "20s" } else { "300ms" },
        );
        let args = [
            "-w",
            CLIVET,
            "check",
            "--json",
            "--timeout",
            limit,
            "--",
            "sh",
            "-c",
            script,
        ];
        // With no terminal, the program has a process group of its own to stop.
        let outcome = crate::support::Outcome::of(Folder::new().command("setsid").args(args));
        assert_eq!(rules(&outcome.report().cases[0]), found, "{script}");
        assert!(began.elapsed() < Duration::from_secs(30), "{script}");
    }
}

#[test]
fn nothing_outlives_a_kill_of_clivets_whole_group() {
    let script = format!(
        "{FAMILY}; env -i setsid sleep 300 & echo $! >> \"$PIDS\"; touch \"$PIDS.done\"; wait"
    );
    for command in ["run", "check"] {
        let folder = project(
            "",
            &one_case("step = [{ exit = 0 }]"),
            "pass-env = ['PIDS']",
        );
        fs::create_dir(folder.path("tmp")).unwrap();
        let mut clivet = folder
            .command(CLIVET)
            .env("TMPDIR", folder.path("tmp"))
            .env("PIDS", folder.path("pids"))
            .args([command, "--", "sh", "-c", &script])
            .process_group(0)
            .stdin(Stdio::null())
            .spawn()
            .unwrap();
        assert!(soon(|| folder.path("pids.done").exists()));
        kill_process_group(Pid::from_child(&clivet), Signal::KILL).unwrap();
        clivet.wait().unwrap();
        assert!(soon(|| all_have_ended(&folder.read("pids"))), "{command}");
        assert!(soon(
            || fs::read_dir(folder.path("tmp")).unwrap().count() == 0
        ));
    }
}

#[test]
fn check_says_what_it_ended() {
    let notes = |script| {
        let outcome = Folder::new().clivet(["check", "--", "sh", "-c", script]);
        outcome.exits(0).stdout
    };
    let daemon = "cp /bin/sleep saver; setsid ./saver 300 >&- 2>&- & sleep 0.5; echo {}";
    assert!(notes(daemon).contains("left running: saver"));
    assert!(!notes("sleep 0.1 & wait; echo {}").contains("left running"));
}

#[test]
fn check_reads_what_a_child_prints_late() {
    let script = "echo {}; (sleep 1; echo junk) &";
    let outcome = Folder::new().clivet(["check", "--json", "--", "sh", "-c", script]);
    assert_eq!(rules(&outcome.exits(1).report().cases[0]), ["stray-text"]);
}

#[test]
fn under_check_a_program_can_prompt_on_the_callers_terminal() {
    let ask = "clivet check --expect success -- sh -c 'read pin </dev/tty; echo $pin'";
    let on_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(['sh', '-c', sys.argv[1]])))";
    let folder = Folder::new();
    folder.write("on_terminal.py", on_terminal);
    let line = format!(
        "echo 1234 | python3 on_terminal.py \"{}\"",
        ask.replace('$', "\\$")
    );
    folder.shell(&line).exits(0);
}

#[test]
fn a_library_call_ends_its_own_daemons_and_leaves_its_host_alone() {
    let step = format!("step = [{{ run = ['{FAMILY}'], exit = 0 }}]");
    let folder = project("", &one_case(&step), "");
    let options = Options {
        command: ["sh", "-c"].map(Into::into).into(),
        env: vec![("PIDS".into(), folder.path("pids").display().to_string())],
        ..Options::default()
    };
    let suite = Suite::load(folder.path("t")).unwrap();
    let plan = Plan::new(suite, Target::default(), options).unwrap();
    let mut hosts_own = Command::new("setsid")
        .args(["sleep", "300"])
        .spawn()
        .unwrap();
    let limit = getrlimit(Resource::Nofile);
    let report = clivet::internals::run(&plan, &mut |_| {});
    let survived = hosts_own.try_wait().unwrap().is_none();
    hosts_own.kill().and_then(|()| hosts_own.wait()).unwrap();
    assert_eq!(statuses(&report), [CaseStatus::Pass]);
    assert!(survived && all_have_ended(&folder.read("pids")));
    assert_eq!(getrlimit(Resource::Nofile), limit);
    #[cfg(target_os = "linux")]
    assert_eq!(rustix::process::child_subreaper().unwrap(), None);
}

/// Twelve cases that each run `script`, which must succeed.
fn overlapping(script: &str) -> Folder {
    let matrix = format!("matrix.n = {:?}", Vec::from_iter(0..12));
    let step = format!("step = [{{ run = ['{script}'], exit = 0 }}]");
    project("", &one_case(&format!("{matrix}\n{step}")), "")
}

#[test]
#[ignore = "needs the right to make a mount namespace"]
fn overlap_that_fills_the_disk_fails_no_program() {
    let folder = overlapping("sleep 0.2; head -c 30000000 /dev/zero >out 2>&- && sleep 0.3");
    let line = "mount -t tmpfs -o size=48m none tmp && TMPDIR=$PWD/tmp clivet run --json";
    let outcome = folder.shell(&format!("mkdir tmp; unshare -rm sh -c '{line}'"));
    assert_eq!(statuses(&outcome.exits(0).report()), [CaseStatus::Pass; 12]);
}

#[test]
#[ignore = "needs root, to run as a user who has no other processes"]
fn overlap_that_uses_up_processes_fails_no_program() {
    let folder = overlapping("sleep 0.2; for i in $(seq 80); do sleep 0.3 & done; wait");
    let limited = "setpriv --reuid=54322 --regid=54322 --clear-groups prlimit --nproc=150";
    let line =
        format!("cp {CLIVET} .; chmod -R a+rX .; PATH=/usr/bin:/bin {limited} ./clivet run --json");
    let report = folder.shell(&line).exits(0).report();
    assert_eq!(statuses(&report), [CaseStatus::Pass; 12]);
}

#[test]
#[ignore = "needs the right to make a mount namespace"]
fn a_system_without_proc_or_a_full_device_still_gives_a_verdict() {
    let hide = "mount -t tmpfs none /proc && touch empty && mount --bind empty /dev/full";
    let run =
        "clivet run --json --suite hygiene --case plain --case reader/* --case signal/* -- sh p.sh";
    let folder = Folder::new();
    folder.write(
        "p.sh",
        "trap 'kill $!; exit 1' TERM INT; sleep 1 & wait; echo {}",
    );
    let outcome = folder.shell(&format!("unshare -rm sh -c '{hide} && {run}'"));
    let report = outcome.exits(0).report();
    let status = |id| crate::support::case(&report, id).status;
    assert_eq!(status("reader/full-disk"), CaseStatus::Skip);
    assert_eq!(status("signal/term"), CaseStatus::Pass);
}
