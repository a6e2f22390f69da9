//! `clivet schema`: the JSON Schemas of clivet's own files, for editors.

use std::io::{self, Write};

use clivet_reports::Report;
use clivet_simulator::Script;
use clivet_suites::{CaseFile, Contract, Target};
use schemars::{Schema, schema_for};

use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    name: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A suite's contract.toml
    #[value(alias = "suite")]
    Contract,
    /// A file in a suite's cases/
    #[value(alias = "case")]
    Cases,
    /// clivet.toml
    Target,
    /// A device script
    #[value(alias = "sim")]
    Script,
    /// A JSON report
    Report,
}

pub fn run(Args { name }: Args) -> Result<Exit, Error> {
    let schema: Schema = match name {
        Format::Contract => schema_for!(Contract),
        Format::Cases => schema_for!(CaseFile),
        Format::Target => schema_for!(Target),
        Format::Script => schema_for!(Script),
        Format::Report => schema_for!(Report),
    };
    writeln!(io::stdout(), "{:#}", schema.as_value())?;
    Ok(Exit::OK)
}
