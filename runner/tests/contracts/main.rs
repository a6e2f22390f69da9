//! The kill matrix of every built-in contract: the unbroken reference passes in each style, each
//! fault breaks exactly its listed clauses, and each observable clause has a fault.

#[path = "../support/mod.rs"]
mod support;
mod table;

use std::collections::BTreeSet;

use clivet::reports::{CaseStatus, ClauseStatus, Verdict};
use clivet::{Report, Suite};
use clivet_fixtures::{Fault, REFERENCES, Reference};
use libtest_mimic::{Arguments, Failed, Trial};
use support::{Folder, keep_current, rendered};

fn main() {
    let mut trials = Vec::new();
    for &reference in REFERENCES {
        let suite = reference.suite;
        trials.push(Trial::test(
            format!("{suite}::every_clause_has_a_fault"),
            move || every_clause_has_a_fault(reference),
        ));
        trials.push(Trial::test(
            format!("{suite}::table_is_current"),
            move || {
                Ok(keep_current(
                    &format!("docs/clauses/{suite}.md"),
                    &table::of(&Suite::load(suite)?, reference),
                )?)
            },
        ));
        for style in reference.styles {
            trials.push(Trial::test(format!("{suite}::style::{style}"), move || {
                passes(suite, style)
            }));
        }
        for fault in reference.faults {
            trials.push(Trial::test(
                format!("{suite}::fault::{}", fault.name),
                move || is_caught(suite, fault),
            ));
        }
    }
    let mut arguments = Arguments::from_args();
    // A suite mostly waits.
    arguments
        .test_threads
        .get_or_insert(2 * std::thread::available_parallelism().map_or(1, usize::from));
    libtest_mimic::run(&arguments, trials).exit();
}

fn judge(suite: &str, option: &str, value: &str) -> Report {
    let folder = Folder::new();
    folder.write(
        "clivet.toml",
        folder
            .clivet(["reference", suite, option, value, "--target"])
            .exits(0)
            .stdout,
    );
    folder.clivet(["run", "--json"]).report()
}

fn passes(suite: &str, style: &str) -> Result<(), Failed> {
    let report = judge(suite, "--style", style);
    let clean = report.cases.iter().all(|case| {
        matches!(
            case.status,
            CaseStatus::Pass | CaseStatus::Flaky | CaseStatus::Skip
        )
    });
    if report.verdict == Verdict::Pass && clean {
        Ok(())
    } else {
        Err(rendered(&report).into())
    }
}

fn is_caught(suite: &str, fault: &Fault) -> Result<(), Failed> {
    let report = judge(suite, "--break", fault.name);
    let broken = report
        .clauses
        .iter()
        .filter(|clause| matches!(clause.status, ClauseStatus::Fail | ClauseStatus::Warn));
    let broken: BTreeSet<&str> = broken.map(|clause| clause.id.as_str()).collect();
    if broken == fault.breaks.iter().copied().collect() {
        return Ok(());
    }
    Err(format!(
        "{}\n{} lists {:?} and broke {broken:?}",
        rendered(&report),
        fault.name,
        fault.breaks
    )
    .into())
}

fn every_clause_has_a_fault(reference: &Reference) -> Result<(), Failed> {
    let contract = Suite::load(reference.suite)?.contract;
    let observable = contract
        .clause
        .iter()
        .filter(|(_, clause)| contract.covers(clause) && clause.unobservable.is_none());
    let has_fault = |id: &str| {
        reference
            .faults
            .iter()
            .any(|fault| fault.breaks.contains(&id))
    };
    let unproven: Vec<&String> = observable
        .map(|(id, _)| id)
        .filter(|id| !has_fault(id))
        .collect();
    if unproven.is_empty() {
        Ok(())
    } else {
        Err(format!("no fault breaks {unproven:?}").into())
    }
}
