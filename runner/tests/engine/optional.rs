//! The parts of the case language that let one suite fit programs with different commands.

use clivet::reports::CaseStatus::{Fail, Inconclusive, Pass, Skip, Warn};

use crate::support::{Outcome, statuses};
use crate::{one_case, project};

/// Runs one case of the clause `A`, whose steps' first word is a shell script.
fn run(contract: &str, case: &str, bind: &str) -> Outcome {
    project(contract, &one_case(case), &format!("[bind]\n{bind}")).clivet(["run", "--json"])
}

#[test]
fn a_mode_holds_the_assertions_of_those_it_extends() {
    let modes = "mode.base.always = [{ clause = 'A', on = 'stdout', framing = 'document' }]
        mode.middle.extends = 'base'
        mode.top.extends = 'middle'";
    for (script, status) in [("echo 1", Pass), ("echo one", Fail)] {
        let case = format!("step = [{{ run = ['{script}'], mode = 'top' }}]");
        assert_eq!(statuses(&run(modes, &case, "").report()), [status]);
    }
    for (base, complaint) in [("top", "extends itself"), ("nope", "nope")] {
        let refused = run(&format!("mode.top.extends = '{base}'"), "step = [{}]", "").exits(2);
        assert!((refused.stdout + &refused.stderr).contains(complaint));
    }
}

const WRONG_GUESS: &str = "[binding.extra]\ndefault = ['exit 1']\nguess = true\nproof.step = [{ run = ['{extra}'], exit = 0 }]";

#[test]
fn an_optional_step_runs_only_when_its_binding_works() {
    let case = "step = [{ if-bound = 'extra', run = ['{extra}'], exit = 7 }, { run = ['true'], exit = 0 }]";
    for (bind, status) in [
        ("", Pass),
        ("extra = ['true']", Fail),
        ("extra = ['false']", Inconclusive),
    ] {
        assert_eq!(statuses(&run(WRONG_GUESS, case, bind).report()), [status]);
    }
}

#[test]
fn an_optional_step_of_the_contract_holds_up_only_a_case_that_names_its_binding() {
    let contract = "setup = [{ if-bound = 'extra', run = ['{extra}'] }]\nbinding.extra = {}";
    for (script, bind, status) in [
        ("true", "", Pass),
        ("true", "extra = ['false']", Inconclusive),
        ("{extra}", "", Skip),
    ] {
        let case = format!("step = [{{ run = ['{script}'], exit = 0 }}]");
        assert_eq!(statuses(&run(contract, &case, bind).report()), [status]);
    }
}

#[test]
fn a_guess_only_proof_trusts_the_target() {
    let contract = format!("{WRONG_GUESS}\nproof.guess-only = true");
    let case = "step = [{ run = ['{extra}'], exit = 0 }]";
    for (bind, status) in [("", Skip), ("extra = ['false']", Fail)] {
        assert_eq!(statuses(&run(&contract, case, bind).report()), [status]);
    }
}

#[test]
fn a_pattern_captures_every_match_and_hides_each() {
    let case = |printed: &str| {
        format!(
            "setup = [{{ run = ['echo k=first-key k=second-key'], capture.keys = {{ select = '$.text.stdout', pattern = 'k=(\\S+)', secret = true }} }}]
            step = [{{ run = ['printf %s-key {printed}'], expect = [{{ select = '$.text', lacks = '{{keys}}' }}] }}]"
        )
    };
    run("", &case("third"), "").exits(0);
    assert!(
        !run("", &case("second"), "")
            .exits(1)
            .stdout
            .contains("second-key")
    );
    run("", &case("third").replace("'k=(", "'x=("), "").exits(3);
}

#[test]
fn a_kept_file_is_written_only_when_it_is_missing() {
    let case = "setup = [{ run = ['echo 1 > old'] }]
        [[case.step]]
        files = { old = { text = '2', keep = true }, new = { text = '3', keep = true } }
        run = ['cat old new']
        expect = [{ select = '$.text.stdout', equals = \"1\\n3\" }]";
    run("", case, "").exits(0);
}

#[test]
fn an_advisory_assertion_only_warns() {
    let case = "step = [{ run = ['true'], expect = [{ select = '$.exit', equals = 1, advisory = true }] }]";
    assert_eq!(statuses(&run("", case, "").exits(0).report()), [Warn]);
}

#[test]
fn same_set_leaves_ignored_members_out() {
    for (printed, exit) in [("[2,9,1]", 0), ("[2,8,1]", 1)] {
        let expect = "{ select = '$.stdout', same-set = [1, 2], ignore = '$[?@ == 9]' }";
        let case = format!("step = [{{ run = ['echo {printed}'], expect = [{expect}] }}]");
        run("", &case, "").exits(exit);
    }
}

#[test]
fn a_case_with_only_optional_steps_is_skipped_without_their_binding() {
    let case = "step = [{ if-bound = 'extra', run = ['false'], exit = 0 }]";
    let report = run("binding.extra.about = 'x'", case, "").exits(3).report();
    assert_eq!(
        report.cases[0].reason.as_deref(),
        Some("bind `extra` in the target; extra: x")
    );
}
