//! `clivet backoff`: the retry curve of any HTTP or WebSocket client.

use std::num::NonZero;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clivet_reports::{CaseStatus, Report};
use clivet_simulator::Span;
use clivet_suites::Target;
use clivet_suites::checks::backoff::{Backoff, Expected};

use super::output::{Output, execute};
use super::pick::Program;
use super::{Error, Exit};
use crate::plan::Options;

#[derive(clap::Args)]
pub struct Args {
    /// Require this shape [default: report the shape, and fail only a storm or a broken bound]
    #[arg(long, value_name = "SHAPE", value_parser = shape())]
    expect: Option<Expected>,
    /// No retry may come sooner than this after a refusal
    #[arg(long, value_name = "DUR")]
    min_gap: Option<Span>,
    /// The most attempts allowed, the first included
    #[arg(long, value_name = "N")]
    max_attempts: Option<NonZero<usize>>,
    /// The client must end this soon after its first request
    #[arg(long, value_name = "DUR")]
    within: Option<Span>,
    /// In a separate run, send Retry-After with this wait, and require the client to keep it
    #[arg(long, value_name = "DUR")]
    retry_after: Option<Span>,
    /// End a client that still runs this long after its first request [default: 20s]
    #[arg(long, value_name = "DUR")]
    observe: Option<Span>,
    /// The most trials at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    output: Output,
}

fn shape() -> impl TypedValueParser<Value = Expected> {
    PossibleValuesParser::new(["exponential", "linear", "constant", "none"])
        .try_map(|name| serde_json::from_value::<Expected>(name.into()))
}

pub fn run(args: Args) -> Result<Exit, Error> {
    args.program.require_simulator()?;
    let wanted = Backoff {
        expect: args.expect,
        min_gap: args.min_gap,
        max_attempts: args.max_attempts,
        within: args.within,
        retry_after: args.retry_after,
        observe: args.observe,
        ..Backoff::default()
    };
    let options = Options {
        jobs: args.jobs.map(NonZero::get),
        ..args.output.options()
    };
    let suite = wanted.into_suite().map_err(Error::usage)?;
    let mut report = execute(&args.program.plan(suite, Target::default(), options)?)?;
    if let Some(asked) = args.retry_after {
        note_idle_header(&mut report, asked);
    }
    args.output.deliver(&report)
}

/// A client that waits that long anyway passes without reading the header.
fn note_idle_header(report: &mut Report, asked: Span) {
    let first_gap = report
        .backoff
        .as_ref()
        .and_then(|curve| curve.gaps_ms.first());
    let waits_anyway =
        first_gap.is_some_and(|gap| gap / 1000.0 >= 0.98 * asked.get().as_secs_f64());
    if let [_, case] = &mut report.cases[..]
        && waits_anyway
        && case.status == CaseStatus::Pass
    {
        case.notes.push(format!(
            "the client waits {asked} even without Retry-After; ask for longer to see whether it reads the header"
        ));
    }
}
