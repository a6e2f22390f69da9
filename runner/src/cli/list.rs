//! `clivet list`: the suites, or what one of them holds.

use std::io::Write;
use std::path::PathBuf;

use clivet_reports::visible;
use clivet_suites::{Suite, builtin_names};
use serde_json::{Value, json};

use super::{Error, Exit};
use crate::engine::level_of;
use crate::toml_line::{binding_line, example_of};

#[derive(clap::Args)]
pub struct Args {
    /// List this suite's cases, clauses and bindings
    #[arg(long, value_name = "NAME|DIR")]
    suite: Option<PathBuf>,
    /// The same as --suite
    #[arg(value_name = "SUITE", conflicts_with = "suite")]
    name: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let listing = match args.suite.or(args.name) {
        Some(name) => contents(&Suite::load(name)?),
        None => json!({ "suites": builtin_names().map(summary).collect::<Result<Vec<_>, _>>()? }),
    };
    let mut stdout = anstream::stdout();
    if args.json {
        writeln!(stdout, "{listing:#}")?;
        return Ok(Exit::OK);
    }
    let bold = anstyle::Style::new().bold();
    for (heading, rows) in listing.as_object().into_iter().flatten() {
        let rows: Vec<Vec<String>> = rows.as_array().into_iter().flatten().map(cells).collect();
        let columns = rows.first().map_or(0, Vec::len);
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or_default()
                .min(48)
        };
        let widths: Vec<usize> = (0..columns).map(width).collect();
        writeln!(stdout, "{bold}{} {heading}{bold:#}", rows.len())?;
        for row in &rows {
            let line: String = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("  {cell:width$}"))
                .collect();
            writeln!(stdout, "{}", line.trim_end())?;
        }
        writeln!(stdout)?;
    }
    writeln!(
        stdout,
        "`clivet list --suite NAME` lists a suite, and `clivet explain ID` shows one entry in full."
    )?;
    Ok(Exit::OK)
}

/// A count says what it counts.
fn cells(row: &Value) -> Vec<String> {
    let cell = |(name, value): (&String, &Value)| {
        value.as_str().map_or_else(
            || format!("{value} {name}"),
            |text| visible(text).into_owned(),
        )
    };
    row.as_object().into_iter().flatten().map(cell).collect()
}

fn summary(name: &str) -> Result<Value, Error> {
    let Suite {
        contract, cases, ..
    } = Suite::load(name)?;
    Ok(
        json!({ "name": name, "cases": cases.len(), "clauses": contract.clause.len(), "about": contract.about }),
    )
}

fn contents(
    Suite {
        contract, cases, ..
    }: &Suite,
) -> Value {
    let cases = cases
        .iter()
        .map(|case| json!({ "id": case.id, "clause": case.clause, "about": case.about }));
    let clauses = contract
        .clauses()
        .into_iter()
        .map(|(id, clause)| json!({ "id": id, "level": level_of(clause).to_string(), "text": clause.text }));
    let bindings = contract.bindings().into_iter().map(|(name, binding)| {
        json!({ "name": name, "about": binding.about, "example": binding_line(name, example_of(binding)) })
    });
    json!({ "cases": cases.collect::<Value>(), "clauses": clauses.collect::<Value>(), "bindings": bindings.collect::<Value>() })
}
