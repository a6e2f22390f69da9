//! `clivet audit`, and the suites that it saves.

mod healthy;
mod matrix;
mod saved;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;

use clivet::Report;
use support::Folder;

/// A folder with the reference shop's script.
fn shop() -> Folder {
    let folder = Folder::new();
    folder.write("shop.toml", clivet_fixtures::SHOP);
    folder
}

/// The rules of `resilience` and of saved results that a report finds broken.
fn broken(report: &Report) -> BTreeSet<&str> {
    let cases = report
        .cases
        .iter()
        .filter(|case| !case.id.contains("/hygiene/"));
    cases
        .flat_map(|case| &case.findings)
        .map(|finding| finding.rule.as_str())
        .collect()
}
