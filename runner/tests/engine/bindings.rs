use clivet::reports::{CaseStatus, Verdict};

use crate::support::{Outcome, statuses};
use crate::{one_case, project};

const GREET: &str = r#"
[binding.isolate]
every-run = true
default = []
forbid = ["--policy"]

[binding.greet]
about = "Greets {who}"
values = ["who"]
example = ["echo hello {who}"]
proof = { with.who = "{marker.who}", step = [{ run = ["{greet}"], expect = [{ select = "$.stdout", contains = "{marker.who}" }] }] }
"#;

fn judge(more_binding: &str, bind: &str) -> Outcome {
    let greeting = one_case(
        "with.who = 'you'\nstep = [{ run = ['{greet}'], expect = [{ select = '$.stdout', contains = 'you' }] }]",
    );
    let other = "[[case]]\nid = 'other'\nclause = 'B'\nstep = [{ run = ['true'], exit = 0 }]";
    project(
        &format!("{GREET}{more_binding}"),
        &(greeting + other),
        &format!("[bind]\n{bind}"),
    )
    .clivet(["run", "--json"])
}

#[test]
fn an_unbound_name_skips_its_cases_and_shows_the_line_to_add() {
    let report = judge("", "").exits(0).report();
    assert_eq!(
        (report.verdict, statuses(&report)),
        (Verdict::Partial, vec![CaseStatus::Skip, CaseStatus::Pass])
    );
    assert_eq!(
        judge("", &report.unbound[0].line).exits(0).report().verdict,
        Verdict::Pass
    );
}

#[test]
fn a_wrong_guess_skips_and_a_wrong_binding_is_inconclusive() {
    let guessed = judge("default = ['true']\nguess = true", "")
        .exits(0)
        .report();
    assert_eq!(
        (guessed.cases[0].status, guessed.unbound[0].name.as_str()),
        (CaseStatus::Skip, "greet")
    );
    let bound = judge("default = ['true']\nguess = true", "greet = ['true']")
        .exits(3)
        .report();
    assert_eq!(
        (bound.cases[0].status, bound.cases[0].steps.len()),
        (CaseStatus::Inconclusive, 1)
    );
}

#[test]
fn a_binding_can_give_variables_and_stdin() {
    for bind in [
        "greet = { args = ['cat'], stdin = '{who}' }",
        "greet = { args = ['echo $HOME'], env.HOME = '{who}' }",
        "greet = ['echo $0{who}']\nisolate = ['x']",
    ] {
        assert_eq!(
            judge("", bind).exits(0).report().verdict,
            Verdict::Pass,
            "{bind}"
        );
    }
}

#[test]
fn a_bad_binding_is_refused_with_its_line() {
    let bad = [
        (
            "gret = []",
            "clivet.toml:4:1: unknown binding `gret`; did you mean `greet`?",
        ),
        ("greet = 'echo'", "takes a list of arguments"),
        ("greet = ['{whom}']", "did you mean `who`?"),
        ("greet = { arg = [] }", "did you mean `args`?"),
        ("isolate = ['--policy=x']", "may not contain `--policy`"),
    ];
    for (bind, message) in bad {
        let stderr = judge("", bind).exits(2).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
}

#[test]
fn the_first_fallback_that_passes_its_proof_is_used() {
    let guesses =
        "guess = true\ndefault = ['true']\nfallbacks = [['false'], ['echo {who}'], ['true']]";
    assert_eq!(judge(guesses, "").exits(0).report().verdict, Verdict::Pass);
    judge(guesses, "greet = ['true']").exits(3);
    let unproven = judge("fallbacks = [['true']]", "").exits(2);
    assert!((unproven.stdout + &unproven.stderr).contains("`fallbacks` need"));
}

#[test]
fn arguments_can_go_ahead_of_the_steps_own() {
    let case = one_case(
        "step = [{ run = ['word', '{script}'], expect = [{ select = '$.stdout', equals = \"word\\n\" }] }]",
    );
    let bind = "bind.script = { args = ['echo $0'], ahead = true }";
    project("[binding.script]", &case, bind)
        .clivet(["run"])
        .exits(0);
}

#[test]
fn a_member_of_a_value_is_a_placeholder_and_a_missing_one_skips() {
    let case = one_case(
        "matrix.class = ['busy', 'gone']\nstep = [{ run = ['{table.{class}.run}'], exit = '{table.{class}.exit}' }]",
    );
    let bind = "bind.table.busy = { run = { args = ['exit $N'], env.N = '7' }, exit = 7 }";
    let folder = project("[binding.table]\ntype = 'value'", &case, bind);
    let report = folder.clivet(["run", "--json"]).exits(0).report();
    assert_eq!(statuses(&report), [CaseStatus::Pass, CaseStatus::Skip]);
}

#[test]
fn a_binding_cannot_name_a_binding_or_a_path_that_would_select_nothing() {
    let case = one_case("step = [{ exit = 0 }]");
    for (contract, target, complaint) in [
        (
            "binding.b = { values = ['b'], every-run = true, default = ['{b}'] }",
            "",
            "cannot use another",
        ),
        (
            "binding.b.type = 'path'",
            "bind.b = '$[?@.a[-1] == 1]'",
            "negative index",
        ),
    ] {
        let said = project(contract, &case, target)
            .clivet(["run"])
            .exits(2)
            .stderr;
        assert!(said.contains(complaint), "{said}");
    }
}
