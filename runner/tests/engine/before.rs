//! Bindings that are several steps.

use clivet::reports::CaseStatus;

use crate::{one_case, project};

const BINDING: &str = "binding.show.values = ['word']";
const TARGET: &str = r#"
[bind.show]
before = [{ run = ['echo "$0$MARK" >> log', "{word}"] }]
args = ["cat log"]
"#;

#[test]
fn they_run_once_for_the_same_values_and_again_in_a_new_folder() {
    let steps = one_case(
        r#"with.word = "a"
        step = [
          { run = ["{show}"], expect = [{ select = "$.text.stdout", equals = "a\n" }] },
          { run = ["{show}"], expect = [{ select = "$.text.stdout", equals = "a\n" }] },
          { run = ["{show}"], with.word = '\{dir}', expect = [{ select = "$.text.stdout", equals = "a\n\\{dir}\n" }] },
          { run = ["{show}"], fresh = true, files.log = "new ", env.MARK = "!", expect = [{ select = "$.text.stdout", equals = "new a!\n" }] },
        ]"#,
    );
    project(BINDING, &steps, TARGET).clivet(["run"]).exits(0);
}

#[test]
fn one_that_fails_leaves_the_case_inconclusive_unless_it_may() {
    let case = one_case("step = [{ run = ['{show}'], with.word = 'a', exit = 1 }]");
    let failing = TARGET.replace(">> log", "; exit 4");
    let report = project(BINDING, &case, &failing)
        .clivet(["run", "--json"])
        .exits(3)
        .report();
    assert_eq!(report.cases[0].status, CaseStatus::Inconclusive);
    assert!(
        report.cases[0]
            .reason
            .as_ref()
            .unwrap()
            .contains("`before` of `show`")
    );
    let allowed = failing.replace("] }]", "], exit = 4 }]");
    project(BINDING, &case, &allowed).clivet(["run"]).exits(0);
}

#[test]
fn a_mistake_in_one_is_refused_before_anything_runs() {
    let case = one_case("step = [{ run = ['{show}'], with.word = 'a', exit = 0 }]");
    let binding = format!("{BINDING}\nbinding.show.forbid = ['--live']");
    for (step, complaint) in [
        ("{ runs = ['a'] }", "runs"),
        ("{ env.A = 'b' }", "`run` or `program`"),
        ("{ run = ['a'], exit = 'nope' }", "nope"),
        ("{ run = ['{nope}'] }", "nope"),
        ("{ run = ['--live'] }", "--live"),
    ] {
        let target = format!("bind.show.before = [{step}]");
        let said = project(&binding, &case, &target)
            .clivet(["run"])
            .exits(2)
            .stderr;
        assert!(
            said.contains(complaint) && said.contains("clivet.toml:"),
            "{said}"
        );
    }
}
