//! What a case can say, and the status that follows.

use clivet::Report;
use clivet::reports::{CaseStatus, ClauseStatus, Verdict};

use crate::support::{rules, statuses};
use crate::{one_case, project, run};

fn clauses(report: &Report) -> Vec<ClauseStatus> {
    report.clauses.iter().map(|clause| clause.status).collect()
}

const GET: &str = "program = ['python3', '-c', 'import sys, urllib.request as r; r.urlopen(sys.argv[1])', '{sim.url}/health']";

#[test]
fn a_fault_that_never_fired_makes_the_case_inconclusive() {
    let refuse = "sim.fault = [{ on = 'http', status = 429 }]";
    let seen = "expect = [{ select = '$.device.requests[*].status', equals = 429 }]";
    run(
        &format!("{refuse}\nstep = [{{ {GET}, exit = 'failure', {seen} }}]"),
        0,
    );
    for script in ["exit 0", "exit 1"] {
        let report = run(
            &format!("{refuse}\nstep = [{{ run = ['{script}'], exit = 'failure' }}]"),
            3,
        );
        assert_eq!(
            (report.verdict, report.clauses[0].status),
            (Verdict::Partial, ClauseStatus::Untested)
        );
    }
}

#[test]
fn each_step_sees_its_own_part_of_a_changing_device() {
    let one = "expect = [{ select = '$.device.requests[*]', count = 1 }]";
    run(
        &format!(
            "step = [{{ {GET}, exit = 0, {one} }}, {{ {GET}, sim.fault = [{{ on = 'http', status = 500 }}], exit = 1, {one} }}]"
        ),
        0,
    );
}

#[test]
fn one_cause_gives_one_finding_and_leaves_the_rest_untested() {
    let report = run(
        "step = [{ run = ['echo progress; echo 1'], mode = 'json', expect = [{ select = '$.stdout', equals = 1 }] }]",
        1,
    );
    assert_eq!(rules(&report.cases[0]), ["stray-text"]);
    assert_eq!(
        clauses(&report)[..2],
        [ClauseStatus::Untested, ClauseStatus::Fail]
    );
    let report = run(
        "step = [{ run = ['exit 4'], exit = 0 }, { run = ['true'], clause = 'B' }]",
        1,
    );
    assert_eq!(
        clauses(&report)[..2],
        [ClauseStatus::Fail, ClauseStatus::Untested]
    );
}

#[test]
fn a_should_warns_and_strict_fails_it() {
    let folder = project(
        "",
        &one_case(
            "step = [{ run = ['echo 1'], mode = 'json', expect = [{ clause = 'S', on = 'stdout', framing = 'empty' }] }]",
        ),
        "",
    );
    let report = folder.clivet(["run", "--json"]).exits(0).report();
    assert_eq!(
        (report.verdict, statuses(&report), rules(&report.cases[0])),
        (Verdict::Pass, vec![CaseStatus::Warn], vec!["not-empty"])
    );
    folder.clivet(["run", "--strict"]).exits(1);
}

#[test]
fn a_case_that_cannot_show_its_clause_does_not_pass() {
    let unjudged = [
        (
            "setup = [{ run = ['false'] }]\nstep = [{ run = ['true'], exit = 0 }]",
            CaseStatus::Inconclusive,
        ),
        (
            "step = [{ run = ['false'], control = true, exit = 0 }, { run = ['true'], exit = 0 }]",
            CaseStatus::Inconclusive,
        ),
        (
            "step = [{ run = ['false'], exit = 0, proof = [{ select = '$.stdout', contains = 'x' }] }]",
            CaseStatus::Inconclusive,
        ),
        (
            "step = [{ run = ['true'], exit = 0, capture.id = '$.stdout.id' }]",
            CaseStatus::Inconclusive,
        ),
        (
            "step = [{ run = ['true'], exit = 0, requires = [{ select = '$.exit', equals = 1 }] }]",
            CaseStatus::Skip,
        ),
        (
            "step = [{ run = ['true'], exit = 0, signal = { name = 'TERM', after = '10s' } }]",
            CaseStatus::Skip,
        ),
    ];
    for (body, status) in unjudged {
        let report = run(body, 3);
        assert_eq!(
            (statuses(&report), report.clauses[0].status),
            (vec![status], ClauseStatus::Untested),
            "{body}"
        );
    }
}

#[test]
fn captured_text_is_never_expanded_and_can_be_secret() {
    let body = r#"
        [[case.step]]
        name = "first"
        run = ['''echo '{"id": "\{home} $x", "key": "hunter2hunter2", "list": ["a", "b c"]}' ''']
        capture = { id = "$.stdout.id", list = "$.stdout.list", key = { select = "$.stdout.key", secret = true } }
        [[case.step]]
        run = ['printf "%s|" "$@"', "sh", "{id}", "{list}", "{key}"]
        expect = [{ select = "$.stdout", equals = '\{home} $x|a|b c|{key}|' }, { select = "$.steps.first.exit", equals = 0 }]"#;
    let report = serde_json::to_string(&run(body, 0)).unwrap();
    assert!(report.contains("[redacted]") && !report.contains("hunter2"));
}

#[test]
fn an_error_object_may_stand_among_diagnostics_on_either_stream() {
    let rule = "{ on = 'either', framing = 'embedded', having = ['error'], layout = 'compact', schema = { required = ['code'] } }, { select = '$.either.code', equals = 4 }";
    let judge = |script: &str, exit| {
        let report = run(
            &format!(
                "[[case.step]]\nrun = ['''E='{{\"error\":\"x\",\"code\":4}}'; {script} ''']\nexpect = [{rule}]"
            ),
            exit,
        );
        rules(&report.cases[0]).first().map(ToString::to_string)
    };
    assert_eq!(judge("echo $E", 0), None);
    assert_eq!(
        judge(
            "(echo retrying; echo '{\"level\":\"warn\"}'; echo $E; echo bye) >&2",
            0
        ),
        None
    );
    assert_eq!(
        judge("(echo $E; echo $E) >&2", 1).unwrap(),
        "extra-document"
    );
    assert_eq!(judge("echo \"fatal: $E\" >&2", 1).unwrap(), "no-object");
    assert_eq!(judge("echo $E | sed 's/,/,\\n/' >&2", 1).unwrap(), "layout");
    assert_eq!(judge("echo '{\"error\":1}' >&2", 1).unwrap(), "schema");
}

#[test]
fn streams_can_be_terminals_and_stay_apart() {
    let expect =
        "expect = [{ select = '$.text', equals = { stdout = \"typed\\n\", stderr = \"err\\n\" } }]";
    run(
        &format!(
            "step = [{{ run = ['test -t 0 -a -t 1 -a ! -t 2 && cat && echo err >&2'], tty = true, stdin = \"typed\\n\", {expect} }}]"
        ),
        0,
    );
    run(
        "step = [{ run = ['test ! -t 0 -a ! -t 1 -a -t 2 && ! (: </dev/tty) || test -t 2'], tty = ['stderr'], exit = 0 }]",
        0,
    );
}

#[test]
fn files_are_written_observed_and_kept_inside() {
    let expect = "expect = [{ select = \"$.files['~/out']\", equals = 'hi' }]";
    run(
        &format!(
            "step = [{{ files.'sub/in' = {{ text = 'hi', mode = 0o700 }}, cwd = 'sub', run = ['test -x in && cp in ~/out'], {expect} }}]"
        ),
        0,
    );
    assert_eq!(
        statuses(&run(
            "step = [{ files.'../../escaped' = '', run = ['true'], exit = 0 }]",
            3
        )),
        [CaseStatus::Error]
    );
}

#[test]
fn a_background_step_runs_beside_the_next() {
    let waiter = "{ run = ['until test -e go; do sleep 0.1; done; echo 1'], background = true, exit = 0, expect = [{ select = '$.stdout', equals = 1 }] }";
    run(
        &format!(
            "step = [{waiter}, {{ run = ['sleep 300'], background = true }}, {{ run = ['touch go'] }}]"
        ),
        0,
    );
}

#[test]
fn a_held_back_line_is_caught() {
    let step = |script| format!("step = [{{ run = ['{script}'], live.lead = '300ms' }}]");
    run(&step("echo 1; sleep 1.5"), 0);
    assert_eq!(
        rules(&run(&step("printf 1; sleep 0.5; exec echo"), 1).cases[0]),
        ["held-back"]
    );
}

#[test]
fn slowness_counts_only_when_a_run_alone_confirms_it() {
    let slow_once = r#"test -e "$SEEN" || { touch "$SEEN"; sleep 30; }"#;
    let judge = |script: &str, more: &str, exit| {
        let folder = project(
            "",
            &one_case(&format!("step = [{{ run = ['{script}'], {more} }}]")),
            "",
        );
        folder
            .clivet([
                "run",
                "--json",
                "--env",
                &format!("SEEN={}", folder.path("seen").display()),
            ])
            .exits(exit)
            .report()
            .cases
            .remove(0)
    };
    let flaky = judge(slow_once, "timeout = '2s'", 0);
    assert_eq!(
        (flaky.status, rules(flaky.first_attempt.as_ref().unwrap())),
        (CaseStatus::Flaky, vec!["timeout"])
    );
    let warns_too = "timeout = '2s', expect = [{ clause = 'S', select = '$.exit', equals = 1 }]";
    assert_eq!(judge(slow_once, warns_too, 0).status, CaseStatus::Flaky);
    assert_eq!(
        rules(&judge("sleep 0.3", "within = '100ms'", 1)),
        ["too-slow"]
    );
    let also_broken = judge(
        &format!("test -e \"$SEEN\" || echo junk; {slow_once}; echo 1"),
        "timeout = '2s', mode = 'json'",
        1,
    );
    assert_eq!(rules(&also_broken), ["stray-text"]);
}

#[test]
fn the_rerun_line_reruns_just_that_case() {
    let folder = project(
        "",
        &one_case("matrix.code = [0, 3]\nstep = [{ run = ['exit {code}'], exit = 0 }]"),
        "",
    );
    let report = folder
        .clivet([
            "run",
            "--json",
            "--strict",
            "--",
            "env",
            "A=it's $x",
            "sh",
            "-c",
        ])
        .exits(1)
        .report();
    let again = folder
        .shell(
            &report.cases[1]
                .rerun
                .replace("clivet run", "clivet run --json"),
        )
        .exits(1)
        .report();
    assert!(again.strict);
    assert_eq!(
        (
            again.cases.len(),
            &again.cases[0].id,
            &again.program.command
        ),
        (1, &"c/3".to_owned(), &report.program.command)
    );
}

#[test]
fn a_known_finding_does_not_excuse_a_stimulus_that_never_happened() {
    let known = "known = [{ case = 'c', clause = 'B', reason = 'a banner' }]";
    let judge = |more: &str, exit| {
        let case = one_case(&format!(
            "[[case.step]]\nrun = ['echo hi; echo 1']\nmode = 'json'\n{more}"
        ));
        statuses(
            &project("", &case, known)
                .clivet(["run", "--json"])
                .exits(exit)
                .report(),
        )
    };
    let unfired = "sim.fault = [{ on = 'http', status = 429 }]";
    let capture = "capture.one = '$.stdout'";
    for more in [unfired, &format!("{unfired}\n{capture}")] {
        assert_eq!(judge(more, 3), [CaseStatus::Inconclusive]);
    }
    // Here it is the known finding that keeps the case from going on.
    assert_eq!(judge(capture, 0), [CaseStatus::Known]);
}

#[test]
fn a_crash_is_no_way_to_answer_a_signal() {
    let step = |trap| {
        format!(
            "step = [{{ run = ['{trap} sleep 30 & wait'], signal = {{ name = 'TERM', after = '200ms', group = true }}, exit = 'failure' }}]"
        )
    };
    run(&step(""), 0);
    assert_eq!(
        rules(&run(&step(r#"trap "kill -ABRT $$" TERM;"#), 1).cases[0]),
        ["crash"]
    );
}

#[test]
fn an_assertion_that_finds_nothing_to_look_at_does_not_pass() {
    let step = |printed, assertion| {
        format!("step = [{{ run = ['echo {printed}'], expect = [{{ {assertion} }}] }}]")
    };
    let no_password = "select = '$.stdout[0]', keys = true, lacks = 'password'";
    run(&step("[{}]", no_password), 0);
    run(&step("[]", no_password), 1);
    run(
        &step(
            "[]",
            "select = '$.stdout[0]', allow-empty = true, lacks = 'password'",
        ),
        0,
    );
    let no_pin = "select = '$.text.stdout', lacks = 1234";
    run(&step("the pin is secret", no_pin), 0);
    run(&step("the pin is 1234", no_pin), 1);
    run(
        &step("pin 1234", "select = '$.text.stdout', contains = 1"),
        1,
    );
}

#[test]
fn a_background_step_that_is_never_awaited_leaves_its_clause_untested() {
    let steps = "step = [{ run = ['exit 9'], background = true, exit = 0 }, { run = ['false'], clause = 'S', exit = 0 }]";
    assert_eq!(clauses(&run(steps, 0))[0], ClauseStatus::Untested);
}

#[test]
fn a_target_can_escape_a_placeholder_in_its_command() {
    let folder = project(
        "",
        &one_case(r"step = [{ expect = [{ select = '$.stdout', equals = 6 }] }]"),
        "",
    );
    let target = r#"suite = 't'
        command = ['sh', '-c', 'echo "$0" | wc -c', '\{dir}']"#;
    folder.write("clivet.toml", target).clivet(["run"]).exits(0);
}

#[test]
fn a_line_that_clivet_cut_off_needs_no_line_feed() {
    let step = |script| {
        format!(
            "step = [{{ run = ['{script}'], endless = true, timeout = '1s', expect = [{{ on = 'stdout', framing = 'lines', final-newline = true }}] }}]"
        )
    };
    run(&step("echo {}; printf {; sleep 30"), 0);
    run(&step("printf {}"), 1);
}

#[test]
fn a_broken_document_fails_though_it_is_too_long_for_a_line() {
    let script = r#"printf "[%17000000s NaN]" 1,"#;
    run(
        &format!(
            "step = [{{ run = ['{script}'], expect = [{{ on = 'stdout', framing = 'json' }}] }}]"
        ),
        1,
    );
}
