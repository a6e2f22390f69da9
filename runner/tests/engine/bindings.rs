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
    let other = "[[case]]\nid = 'other'\nclause = 'B'\nstep = [{ run = ['true'] }]";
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
