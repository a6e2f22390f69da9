//! The zap and Respire suites, beyond their kill matrices.

mod respire;
#[path = "../support/mod.rs"]
mod support;
mod zap;

use std::collections::BTreeSet;

use clivet::Report;
use clivet_suites::Suite;
use clivet_suites::assertion::Test;
use support::{CLIVET, Folder};

fn clauses_with_findings(report: &Report) -> BTreeSet<&str> {
    let findings = report.cases.iter().flat_map(|case| &case.findings);
    findings.map(|finding| finding.clause.as_str()).collect()
}

/// Holds a program that prints these streams, and exits so, to `clivet check` with these options.
#[track_caller]
fn check(options: &str, [stdout, stderr]: [&str; 2], exit: u8, broken: &[&str]) {
    let folder = Folder::new();
    folder.write("out", stdout).write("err", stderr);
    let outcome = folder.shell(&format!(
        "clivet check --json {options} -- sh -c 'cat out; cat err >&2; exit {exit}'"
    ));
    let report = outcome.report();
    assert_eq!(
        clauses_with_findings(&report),
        broken.iter().copied().collect(),
        "{stdout}{stderr}"
    );
    outcome.exits((!broken.is_empty()).into());
}

/// Runs a suite with no target file, on its reference CLI with these options.
fn unbound(suite: &str, options: &[&str]) -> Report {
    let run = [
        "run",
        "--json",
        "--suite",
        suite,
        "--",
        CLIVET,
        "reference",
        suite,
    ];
    Folder::new()
        .clivet([&run, options, &["--"]].concat())
        .report()
}

#[test]
fn every_assertion_on_a_selection_has_a_headline() {
    for name in ["agent-comms", "respire", "zap"] {
        let Suite {
            contract, cases, ..
        } = Suite::load(name).unwrap();
        let proofs = contract.binding.values().flat_map(|binding| &binding.proof);
        let steps = cases
            .iter()
            .flat_map(|case| case.setup.iter().chain(&case.step));
        let steps = steps.chain(proofs.flat_map(|proof| &proof.step));
        let of_modes = contract.mode.values().flat_map(|mode| mode.assertions());
        for assertion in steps.flat_map(|step| step.assertions()).chain(of_modes) {
            if let Test::Select(test) = &assertion.test {
                assert!(
                    assertion.message.is_some(),
                    "{name}: {:?}",
                    test.selection.select
                );
            }
        }
    }
}
