//! The page that lists a contract's clauses with their cases and faults.

use std::fmt::Write;

use clivet_fixtures::Reference;
use clivet_suites::Suite;
use clivet_suites::{Binds, Clause};

pub fn of(suite: &Suite, reference: &Reference) -> String {
    let name = &suite.contract.name;
    let mut page = format!(
        "# The clauses of `{name}`\n\nGenerated from the suite and its reference CLI. Levels are model-labelled readings of the \
         contract. `clivet explain ID` lists every case of a clause.\n\n| Clause | Level | Statement | Cases | Faults |\n|---|---|---|---|---|\n"
    );
    for (id, clause) in suite.contract.clauses() {
        let faults = reference
            .faults
            .iter()
            .filter(|fault| fault.breaks.contains(&id.as_str()));
        let faults = quoted(faults.map(|fault| fault.name.to_owned()).collect());
        let level = format!("{:?}", clause.level).to_uppercase();
        writeln!(
            page,
            "| {id} | {level} | {} | {} | {faults} |",
            cell(&clause.text),
            cell(&tested_by(suite, id, clause))
        )
        .unwrap();
    }
    page +=
        "\n## Faults of the reference CLI\n\n| Fault | What it does | Breaks |\n|---|---|---|\n";
    for fault in reference.faults {
        writeln!(
            page,
            "| `{}` | {} | {} |",
            fault.name,
            cell(fault.about),
            fault.breaks.join(", ")
        )
        .unwrap();
    }
    page
}

fn tested_by(suite: &Suite, id: &String, clause: &Clause) -> String {
    match (&clause.unobservable, clause.binds) {
        (Some(why), _) => format!("Unobservable: {why}"),
        _ if suite.contract.covers(clause) => {
            let modes = suite.contract.mode.iter().filter(|(_, mode)| {
                mode.assertions()
                    .any(|assertion| assertion.clause.as_ref() == Some(id))
            });
            let cases = suite
                .cases
                .iter()
                .filter(|case| case.needed_by().contains(id));
            // The copies that a matrix makes share their first two parts.
            let mut cases: Vec<String> = cases
                .map(|case| {
                    case.id
                        .match_indices('/')
                        .nth(1)
                        .map_or(case.id.clone(), |(at, _)| format!("{}/*", &case.id[..at]))
                })
                .collect();
            cases.dedup();
            let parts = modes
                .map(|(mode, _)| format!("every step in mode `{mode}`"))
                .chain([quoted(cases)]);
            parts
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(", ")
        }
        (None, Binds::Releases) => "Compares releases: `clivet diff`".into(),
        (None, Binds::Caller) => "Binds the caller".into(),
        (None, _) => "Binds someone else".into(),
    }
}

fn quoted(names: Vec<String>) -> String {
    names
        .iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn cell(text: &str) -> String {
    text.trim().replace('|', "\\|").replace('\n', " ")
}
