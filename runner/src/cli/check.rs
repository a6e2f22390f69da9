//! `clivet check`: one run of any program, here and now.

use std::ffi::OsString;
use std::path::PathBuf;

use clivet_simulator::Span;
use clivet_suites::{OneRun, Schema, Suite, Target};

use super::answers::{Answers, is_aimed};
use super::execute::execute;
use super::output::Output;
use super::{Error, Exit};
use crate::options::Options;
use crate::plan::Plan;

#[derive(clap::Args)]
pub struct Args {
    /// json (one document) or jsonl (a value on each line); with --suite, one of that contract's modes
    #[arg(long, default_value = "json")]
    mode: String,
    /// A JSON Schema for the document, or for each record
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Require the program to succeed or to fail [default: any exit]
    #[arg(long, value_parser = ["success", "failure"])]
    expect: Option<String>,
    /// Judge by this contract's modes and exit names
    #[arg(long, value_name = "NAME|DIR")]
    suite: Option<PathBuf>,
    /// Require this exit: one of the contract's names, or a number
    #[arg(long, value_name = "NAME", conflicts_with = "expect")]
    exit: Option<String>,
    /// Running longer than this is a violation [default: no limit]
    #[arg(long, value_name = "DUR", value_parser = time_limit)]
    timeout: Option<Span>,
    #[command(flatten)]
    answers: Answers,
    /// The program, with its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
    #[command(flatten)]
    output: Output,
}

fn time_limit(text: &str) -> Result<Span, String> {
    match text.parse::<Span>() {
        Ok(limit) if limit.get().is_zero() => {
            Err("no program can end in no time; for no limit, leave the flag out".into())
        }
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let suite = OneRun {
        suite: args.suite.map(Suite::load).transpose()?,
        mode: args.mode,
        schema: args.schema.as_deref().map(Schema::from_file).transpose()?,
        exit: args.exit.or(args.expect),
        timeout: args.timeout,
    };
    let is_aimed = is_aimed(&args.command);
    let options = Options {
        command: args.command,
        in_place: true,
        ..args.output.options()
    };
    let options = args.answers.added_to(options, is_aimed)?;
    let suite = suite.into_watched_suite().map_err(Error::usage)?;
    let mut report = execute(&Plan::new(suite, Target::default(), options)?)?;
    crate::engine::conclude_one_run(&mut report);
    args.output.deliver(&report)
}
