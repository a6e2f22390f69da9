//! The kill matrix of every built-in contract: the unbroken reference passes in each style, each
//! fault breaks exactly its listed clauses, and each observable clause has a fault.
//!
//! A row of the exact matrix runs a whole suite, so those rows are ignored by default. `cargo test`
//! runs the first style, and the faults that a few cases are enough to show.

mod matrix;
#[path = "../support/mod.rs"]
mod support;
mod table;

use std::collections::BTreeSet;
use std::thread::available_parallelism;

use clivet_fixtures::{REFERENCES, Reference};
use clivet_suites::Suite;
use libtest_mimic::{Arguments, Failed, Trial};
use support::keep_current;

/// How many faults of each suite the quick form tries.
const QUICK_FAULTS: usize = 10;

fn main() {
    let trials = REFERENCES.iter().copied().flat_map(trials_of).collect();
    let mut arguments = Arguments::from_args();
    // A suite waits about as long as it computes.
    let cores = available_parallelism().map_or(1, usize::from);
    arguments.test_threads.get_or_insert(2 * cores);
    libtest_mimic::run(&arguments, trials).exit();
}

fn trials_of(reference: &'static Reference) -> Vec<Trial> {
    let name = reference.suite;
    let suite = match Suite::load(name) {
        Ok(suite) => suite,
        Err(error) => return vec![Trial::test(format!("{name}::loads"), || Err(error.into()))],
    };
    let (table, unproven) = (table::of(&suite, reference), has_faults(&suite, reference));
    let mut trials = vec![
        Trial::test(format!("{name}::every_clause_has_a_fault"), || unproven),
        Trial::test(format!("{name}::table_is_current"), move || {
            Ok(keep_current(&format!("docs/clauses/{name}.md"), &table)?)
        }),
    ];
    for (place, style) in reference.styles.iter().enumerate() {
        let passes = move || matrix::style_passes(name, style);
        let trial = Trial::test(format!("{name}::style::{style}"), passes);
        trials.push(trial.with_ignored_flag(place > 0));
    }
    let faults = reference.faults.iter();
    let mut samples: Vec<_> = faults
        .filter_map(|fault| matrix::Sample::of(&suite, fault))
        .collect();
    samples.sort_by_key(matrix::Sample::cost);
    let mut sampled = BTreeSet::new();
    samples.retain(|sample| sampled.insert(sample.clause));
    for sample in samples.into_iter().take(QUICK_FAULTS) {
        let test = format!("{name}::quick::{}", sample.fault.name);
        trials.push(Trial::test(test, move || sample.is_caught(name)));
    }
    for fault in reference.faults {
        let row = move || matrix::row_is_exact(name, fault);
        let trial = Trial::test(format!("{name}::fault::{}", fault.name), row);
        trials.push(trial.with_ignored_flag(true));
    }
    trials
}

fn has_faults(suite: &Suite, reference: &Reference) -> Result<(), Failed> {
    let contract = &suite.contract;
    let broken = reference.faults.iter().flat_map(|fault| fault.breaks);
    let broken: BTreeSet<&str> = broken.copied().collect();
    let unproven: Vec<&String> = (contract.clause.iter())
        .filter(|(_, clause)| contract.covers(clause) && clause.unobservable.is_none())
        .map(|(id, _)| id)
        .filter(|id| !broken.contains(id.as_str()))
        .collect();
    if unproven.is_empty() {
        Ok(())
    } else {
        Err(format!("no fault breaks {unproven:?}").into())
    }
}
