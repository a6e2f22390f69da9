//! The kill matrix of `resilience`: the reference passes, and each of its faults breaks exactly its rule.

use std::collections::BTreeSet;
use std::thread;

use clivet::Report;
use clivet::reports::CaseStatus;
use clivet_fixtures::RESILIENCE;
use clivet_suites::Suite;

use crate::support::rendered;
use crate::{broken, shop};

fn audit(flags: &str, command: &str) -> Report {
    let line = format!(
        "clivet audit --json --within 9s --script shop.toml -- clivet reference resilience {flags} -- {command}"
    );
    let report = shop().shell(&line).report();
    assert!(
        !report.cases.iter().any(|case| case.status.is_undecided()),
        "{}",
        rendered(&report)
    );
    report
}

#[test]
fn every_rule_has_a_fault() {
    let rules = Suite::load("resilience").unwrap().contract.clause;
    let proven: BTreeSet<&str> = RESILIENCE
        .faults
        .iter()
        .flat_map(|fault| fault.breaks)
        .copied()
        .collect();
    assert_eq!(proven, rules.keys().map(String::as_str).collect());
}

#[test]
fn a_lost_page_is_found_through_the_noise_and_only_in_its_row() {
    let report = audit("--style noisy --break lost-page", "list");
    assert_eq!(
        broken(&report),
        ["silent-loss"].into(),
        "{}",
        rendered(&report)
    );
    assert!(
        report.cases[0].findings[0]
            .message
            .contains("printed 2 of 3 items")
    );
    let rows = &report.cases[0].audit.as_ref().unwrap().rows;
    let failed = |row: usize| {
        rows[row]
            .cells
            .iter()
            .flatten()
            .filter(|cell| cell.status == CaseStatus::Fail)
            .count()
    };
    assert_eq!(
        (rows[1].request.as_str(), failed(0)),
        ("GET api.test/items?p=2", 0)
    );
    assert!(failed(1) >= 10, "{}", rendered(&report));
}

#[test]
#[ignore = "slow: four whole audits"]
fn the_reference_passes_in_each_style() {
    thread::scope(|scope| {
        for (style, command) in RESILIENCE
            .styles
            .iter()
            .flat_map(|style| [(style, "list"), (style, "order")])
        {
            scope.spawn(move || {
                let report = audit(&format!("--style {style}"), command);
                assert_eq!(
                    (report.cases[0].status, report.exit_code()),
                    (CaseStatus::Pass, 0),
                    "{}",
                    rendered(&report)
                );
            });
        }
    });
}

#[test]
#[ignore = "slow: a whole audit for each fault"]
fn each_fault_breaks_exactly_its_rule() {
    for faults in RESILIENCE.faults.chunks(4) {
        thread::scope(|scope| {
            for fault in faults {
                scope.spawn(move || {
                    let writes = ["spent-body", "post-again"].contains(&fault.name);
                    let report = audit(
                        &format!("--break {}", fault.name),
                        if writes { "order" } else { "list" },
                    );
                    assert_eq!(
                        broken(&report),
                        fault.breaks.iter().copied().collect(),
                        "{}: {}",
                        fault.name,
                        rendered(&report)
                    );
                });
            }
        });
    }
}
