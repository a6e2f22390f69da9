//! Passes that nothing earned, and failures that are not the program's.

use clivet::reports::CaseStatus::{Fail, Flaky, Inconclusive, Pass, Warn};
use clivet::reports::{Mark, Verdict};

use crate::support::{Folder, rules, statuses};
use crate::{one_case, project, run};

/// A case that runs `first` on its first run, and `later` from then on.
fn changing(keys: &str, first: &str, later: &str, step: &str) -> Folder {
    let folder = project("", "", "");
    let mark = folder.path("ran").display().to_string();
    let script = format!("if mkdir {mark} 2>/dev/null; then {first}; else {later}; fi");
    folder.write(
        "t/cases/all.toml",
        one_case(&format!(
            "{keys}\n[[case.step]]\nrun = [{script:?}]\n{step}"
        )),
    );
    folder
}

#[test]
fn a_clean_rerun_excuses_only_what_is_about_time() {
    let secret = "expect = [{ select = '$.text.stderr', lacks = 'sesame' }]";
    let advised = "expect = [{ select = '$.text.stderr', lacks = 'sesame', advisory = true }]";
    for (keys, first, step, status, found) in [
        (
            "timed = true",
            "exit 4",
            "exit = 0".to_owned(),
            Flaky,
            &[][..],
        ),
        (
            "timed = true",
            "echo sesame >&2",
            secret.to_owned(),
            Fail,
            &["lacks"],
        ),
        (
            "timed = true",
            "echo sesame >&2; exit 4",
            format!("exit = 0\n{secret}"),
            Fail,
            &["lacks"],
        ),
        (
            "",
            "echo sesame >&2; sleep 60",
            format!("timeout = '2s'\n{secret}"),
            Fail,
            &["lacks"],
        ),
        (
            "timed = true",
            "echo sesame >&2; exit 4",
            format!("exit = 0\n{advised}"),
            Warn,
            &["lacks"],
        ),
    ] {
        let report = changing(keys, first, "true", &step)
            .clivet(["run", "--json"])
            .report();
        let case = &report.cases[0];
        assert_eq!(
            (case.status, &rules(case)[..]),
            (status, found),
            "{first}, {step}"
        );
        for finding in &case.findings {
            assert_eq!(case.steps[finding.step.unwrap()].stderr.head, "sesame\n");
        }
    }
}

#[test]
fn a_run_that_the_machine_starved_is_replaced_by_one_alone() {
    let starved = "echo 'sh: fork: Resource temporarily unavailable' >&2; echo half; exit 0";
    let report = changing("", starved, "echo {}", "mode = 'json'")
        .clivet(["run", "--json"])
        .exits(0)
        .report();
    assert_eq!(statuses(&report), [Pass]);
    changing("", starved, starved, "mode = 'json'")
        .clivet(["run"])
        .exits(1);
}

#[test]
fn a_program_that_never_worked_is_inconclusive_and_shown() {
    let step = |script: &str| format!("[[case.step]]\nrun = [{script:?}]\nmode = 'json'");
    let dead = one_case(&step("echo no API_URL >&2; exit 78"));
    let shown = project("", &dead, "")
        .clivet(["run", "--strict"])
        .exits(3)
        .stdout;
    assert!(
        shown.contains("exit 78") && shown.contains("no API_URL"),
        "{shown}"
    );
    let working = format!("[[case]]\nid = 'works'\nclause = 'A'\n{}", step("echo {}"));
    project("", &(dead + &working), "").clivet(["run"]).exits(0);
}

#[test]
fn a_case_file_is_never_the_suites_pass() {
    let folder = project(
        "",
        &one_case("step = [{ run = ['echo junk'], mode = 'json' }]"),
        "",
    );
    folder.write(
        "mine.toml",
        one_case("step = [{ run = ['echo {}'], mode = 'json' }]"),
    );
    let report = folder
        .clivet(["run", "--json", "--case-file", "mine.toml"])
        .exits(0)
        .report();
    assert_eq!(
        (statuses(&report), report.verdict),
        (vec![Pass], Verdict::Partial)
    );
    folder.write(
        "t/contract.toml",
        folder.read("t/contract.toml").replace("must", "should"),
    );
    assert_eq!(
        folder
            .clivet(["run", "--json", "--case-file", "mine.toml"])
            .report()
            .verdict,
        Verdict::Partial
    );
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let body = "[[case.step]]\nrun = ['printf {filler.900}ours']\nexpect = [{ select = '$.text.stdout', equals = '{filler.900}theirs' }]";
    let finding = run(body, 1).cases[0].findings[0].clone();
    assert!(
        finding.expected.unwrap().ends_with("xtheirs\"")
            && finding.seen.unwrap().ends_with("xours\"")
    );
}

#[test]
fn a_timeline_marks_the_fault_and_the_offence() {
    let body = "sim.fault = [{ on = 'http', status = 503 }]\nstep = [{ run = ['curl -q -fs --noproxy \\* {sim.url}/'], exit = 0 }]";
    let report = run(body, 1);
    let marked = report.cases[0].steps[0]
        .timeline
        .iter()
        .filter_map(|moment| Some((moment.mark?, &moment.text[..5])));
    assert_eq!(
        marked.collect::<Vec<_>>(),
        [(Mark::Fault, "fault"), (Mark::Offence, "exit ")]
    );
}

const SHARED: &str = "sim = { intercept = true, core = false, route = [{ path = '/a', body-file = 'a.json' }, { path = '/b', body = '1' }] }\n";

fn with_shared_answers(cases: &str) -> Folder {
    let folder = project("", cases, "");
    folder
        .write(
            "t/contract.toml",
            format!("{SHARED}{}", folder.read("t/contract.toml")),
        )
        .write("t/a.json", "\"shared\"");
    folder
}

#[test]
fn a_contracts_answers_lie_under_each_cases_own() {
    let get = |path, said| {
        format!(
            "run = ['curl -q -s https://api.test/{path}']\nexpect = [{{ select = '$.stdout', equals = {said} }}]"
        )
    };
    let body = format!(
        "sim.route = [{{ path = '/b', body-file = 'own.json' }}]\n[[case.step]]\n{}\n[[case.step]]\n{}\n[[case.step]]\nsim.route = [{{ path = '/c', body = '3' }}]\n{}",
        get("a", "'shared'"),
        get("b", "2"),
        get("b", "1"),
    );
    let folder = with_shared_answers(&one_case(&body));
    assert!(
        folder
            .clivet(["run"])
            .exits(2)
            .stderr
            .contains("`own.json` cannot be read")
    );
    let digest = |own| {
        folder
            .write("t/cases/own.json", own)
            .clivet(["run", "--json"])
            .exits(0)
            .report()
            .suite
            .digest
    };
    assert_ne!(digest("2"), digest("2.0"));
}

#[test]
fn a_client_that_takes_an_address_gets_tls_and_its_certificate() {
    let curl = "curl -q -fs --noproxy \\* --cacert {sim.ca} {sim.https}/health";
    run(&format!("step = [{{ run = ['{curl}'], exit = 0 }}]"), 0);
}

#[test]
fn a_client_that_ignores_the_proxy_is_neither_passed_nor_failed() {
    for script in ["echo {}", "echo unreachable; exit 1"] {
        let folder = with_shared_answers(&one_case(&format!(
            "step = [{{ run = ['{script}'], exit = 0 }}]"
        )));
        let report = folder.clivet(["run", "--json"]).exits(3).report();
        assert!(
            report.cases[0]
                .reason
                .as_ref()
                .unwrap()
                .contains("HTTPS_PROXY")
        );
    }
}

#[test]
fn what_a_runtime_says_of_the_proxy_variables_is_not_output() {
    let script =
        "echo Picked up JAVA_TOOL_OPTIONS: $JAVA_TOOL_OPTIONS >&2; curl -q -fs https://api.test/b";
    let body = format!(
        "step = [{{ run = ['{script}'], expect = [{{ on = 'stderr', framing = 'empty' }}] }}]"
    );
    with_shared_answers(&one_case(&body))
        .clivet(["run"])
        .exits(0);
}

#[test]
fn a_request_that_was_not_recorded_is_named_and_not_blamed() {
    let har = r#"{"log":{"version":"1.2","entries":[{"request":{"method":"GET","url":"https://api.test/known","headers":[]},
        "response":{"status":200,"headers":[],"content":{"text":"{}"}}}]}}"#;
    let judge = |script: &str| {
        let body = format!("sim.replay = 'api.har'\nstep = [{{ run = ['{script}'], exit = 0 }}]");
        project("", &one_case(&body), "")
            .write("t/cases/api.har", har)
            .clivet(["run", "--json"])
            .report()
            .cases
            .remove(0)
    };
    let failed = judge("curl -q -fs -X DELETE https://api.test/other");
    assert_eq!(failed.status, Inconclusive);
    assert!(failed.reason.unwrap().contains("/other"));
    let unharmed =
        judge("curl -q -s -X DELETE https://api.test/other; curl -q -fs https://api.test/known");
    assert!(unharmed.status == Pass && unharmed.notes[0].contains("/other"));
}

#[test]
fn a_suite_whose_steps_all_name_a_program_needs_no_command() {
    let folder = project(
        "",
        &one_case("step = [{ program = ['true'], exit = 0 }]"),
        "",
    );
    folder
        .write("clivet.toml", "suite = 't'")
        .clivet(["run"])
        .exits(0);
    folder
        .write("t/cases/all.toml", one_case("step = [{ exit = 0 }]"))
        .clivet(["run"])
        .exits(2);
}
