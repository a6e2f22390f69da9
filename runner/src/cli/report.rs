//! `clivet report`: saved reports, merged and rendered.

use std::path::PathBuf;

use clivet_reports::{Report, merge};

use super::inputs::Inputs;
use super::output::Output;
use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// One JSON report, or every shard of one run
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    Inputs::default()
        .files(&args.files)
        .refuse_overwriting(args.output.paths())?;
    let mut reports = Vec::new();
    for path in &args.files {
        let mut report = Report::load(path).map_err(Error::usage)?;
        report.strict |= args.output.strict;
        reports.push((path.display().to_string(), report));
    }
    args.output.deliver(&merge(reports).map_err(Error::usage)?)
}
