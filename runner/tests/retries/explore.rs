use clivet::simulator::Fault;
use clivet_suites::{CaseFile, Source};

use crate::client;
use crate::support::{Folder, rules};

const CONTRACT: &str = r#"
format = 1
name = "shop"
revision = 1
clause.A-1 = { level = "must", text = "A success is one JSON document." }
clause.A-2 = { level = "must", text = "A failure leaves stdout empty." }

[mode.json]
success = [{ clause = "A-1", on = "stdout", framing = "document" }]
failure = [{ clause = "A-2", on = "stdout", framing = "empty" }]
"#;

const CASES: &str = r#"
[[case]]
id = "get/{thing}"
clause = "A-1"
matrix.thing = ["me"]
sim = { core = false, route = [{ path = "/{thing}", body = '{"name":"demo"}' }] }

[[case.step]]
run = ["/{thing}"]
mode = "json"
exit = "success"
expect = [{ select = "$.stdout.name", equals = "demo" }]
"#;

fn shop(flaws: &[&str]) -> Folder {
    let folder = Folder::new();
    folder
        .write("shop/contract.toml", CONTRACT)
        .write("shop/cases/get.toml", CASES);
    aim(&folder, flaws);
    folder
}

fn aim(folder: &Folder, flaws: &[&str]) {
    let fetcher = client("fetcher");
    let command = [&["python3", "-S", &fetcher, "{sim.address}"], flaws].concat();
    folder.write(
        "clivet.toml",
        format!("suite = 'shop'\ncommand = {command:?}"),
    );
}

fn faults_in(folder: &Folder, file: &str) -> Vec<Fault> {
    let file: CaseFile = Source::new(file, &folder.read(file)).parse().unwrap();
    file.case[0].sim.clone().unwrap().fault
}

#[test]
fn a_sound_client_passes_every_run() {
    let report = shop(&[])
        .shell("clivet explore --runs 30 --json")
        .exits(0)
        .report();
    assert_eq!(report.cases.len(), 30);
    assert!(
        report.cases[0]
            .notes
            .iter()
            .any(|note| note.starts_with("seed "))
    );
}

#[test]
#[ignore = "slow: shrinking reruns the program many times"]
fn a_flaw_that_needs_two_faults_shrinks_to_them() {
    let folder = shop(&["chatty"]);
    folder.shell("clivet run").exits(0);
    assert!(
        folder
            .shell("clivet explore --seed 7")
            .exits(1)
            .stdout
            .starts_with("seed 7\n")
    );
    let faults = faults_in(&folder, "explore-7.toml");
    let found: Vec<_> = faults
        .iter()
        .map(|fault| (fault.status, fault.times))
        .collect();
    assert_eq!(found, [(Some(429), Some(1)), (Some(503), Some(1))]);

    folder.shell("clivet explore --seed 7").exits(1);
    assert_eq!(
        folder.read("explore-7.toml"),
        folder.read("explore-7-2.toml")
    );

    folder
        .shell("clivet run --case-file explore-7.toml")
        .exits(1);
    folder
        .shell("cp explore-7.toml shop/cases && clivet run")
        .exits(1);
    aim(&folder, &[]);
    folder.shell("clivet run").exits(0);
}

#[test]
#[ignore = "slow: shrinking reruns the program many times"]
fn a_crash_and_a_hang_are_found() {
    for (flaw, rule) in [("aborts", "crash"), ("no-timeout", "timeout")] {
        let folder = shop(&[flaw]);
        let outcome = folder.shell("clivet explore --seed 1 --timeout 4s --out found.toml --json");
        assert_eq!(rules(&outcome.exits(1).report().cases[0]), [rule]);
        assert_eq!(faults_in(&folder, "found.toml").len(), 1);
    }
}

#[test]
#[ignore = "slow: shrinking reruns the program many times"]
fn set_up_steps_meet_no_faults() {
    let folder = shop(&["aborts"]);
    folder.write(
        "shop/cases/get.toml",
        format!("{CASES}\n[[case.setup]]\nrun = ['/me']"),
    );
    folder.shell("clivet explore --seed 1").exits(1);
    folder
        .shell("clivet run --case-file explore-1.toml")
        .exits(1);
}

#[test]
#[ignore = "slow: shrinking reruns the program many times"]
fn a_written_case_names_its_files_from_its_own_folder() {
    let folder = shop(&["aborts"]);
    let cases = CASES.replace(r#"body = '{"name":"demo"}'"#, "body-file = '../me.json'");
    folder
        .write("shop/cases/get.toml", cases)
        .write("shop/me.json", r#"{"name":"demo"}"#);
    folder
        .shell("clivet explore --seed 1 --out new/found.toml")
        .exits(1);
    let text = folder.read("new/found.toml");
    assert!(text.contains(r#"body-file = "../shop/me.json""#), "{text}");
    folder
        .shell("clivet run --case-file new/found.toml")
        .exits(1);
}

#[test]
fn a_program_that_cannot_be_explored_does_not_pass() {
    let folder = shop(&[]);
    assert!(
        folder
            .shell("clivet explore -- sh -c 'echo {}'")
            .exits(3)
            .stderr
            .contains("nothing to explore")
    );
    folder.shell("clivet explore -- no-such-program").exits(3);
    folder.shell("clivet explore -- echo not json").exits(1);
}

#[test]
fn a_known_failure_does_not_end_the_search() {
    let folder = shop(&["aborts"]);
    let known = "\nknown = [{ case = '*', rule = 'crash', reason = 'to be mended' }]";
    folder.write("clivet.toml", folder.read("clivet.toml") + known);
    let report = folder
        .shell("clivet explore --seed 1 --runs 30 --json")
        .exits(0)
        .report();
    assert_eq!(report.cases.len(), 30);
    assert!(report.cases.iter().any(|case| rules(case) == ["crash"]));
}

/// Lists three pages, which the case gives as ordered faults.
fn pages(on_failure: &str) -> Folder {
    let page = |number| format!("{{ on = 'http', times = 1, body = '{number}' }}");
    let faults = [1, 2, 3].map(page).join(", ");
    let script = format!(
        "all=; for n in 1 2 3; do page=$(curl -q -fs -m 1 --noproxy '*' $0/$n) && [ $page -gt 0 ] 2>/dev/null || {on_failure}; all=$all$page; done; echo \\\"$all\\\""
    );
    let folder = shop(&[]);
    folder
        .write(
            "shop/cases/get.toml",
            format!("[[case]]\nid = 'list'\nclause = 'A-1'\nsim = {{ core = false, fault = [{faults}] }}\nstep = [{{ run = ['{{sim.url}}'], mode = 'json', exit = 0 }}]"),
        )
        .write("clivet.toml", format!("suite = 'shop'\ncommand = ['sh', '-c', {script:?}]"));
    folder
}

#[test]
#[ignore = "slow: shrinking reruns the program many times"]
fn a_case_keeps_its_answers_and_a_lost_page_is_found() {
    pages("exit 1")
        .shell("clivet explore --seed 1 --runs 20")
        .exits(0);
    let folder = pages("continue");
    let report = folder
        .shell("clivet explore --seed 1 --runs 20 --json")
        .exits(1)
        .report();
    assert_eq!(rules(&report.cases[0]), ["silent-loss"]);
    folder
        .shell("clivet run --case-file explore-1.toml")
        .exits(1);
}

#[test]
#[ignore = "explores the Zaparoo reference, which takes half a minute"]
fn the_reference_fault_that_no_case_catches_is_found() {
    let folder = Folder::new();
    folder
        .shell("clivet reference zaparoo --break stale-reply-after-retry --target > clivet.toml")
        .exits(0);
    let report = folder
        .shell("clivet explore --seed 1 --out found.toml --json")
        .exits(1)
        .report();
    assert!(rules(&report.cases[0]).contains(&"stray-text"));
    let faults = faults_in(&folder, "found.toml");
    assert!(faults.iter().any(|fault| fault.status == Some(429)));
    // What arrives ahead of the reply may be a preface or an emit.
    let has_emit = folder.read("found.toml").contains("[[case.sim.emit]]");
    assert!(has_emit || faults.iter().any(|fault| fault.preface.is_some()));
    folder
        .shell(
            "clivet reference zaparoo --target > clivet.toml && clivet run --case-file found.toml",
        )
        .exits(0);
}
