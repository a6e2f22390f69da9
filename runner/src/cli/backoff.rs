//! `clivet backoff`: the retry curve of any HTTP or WebSocket client.

use std::num::{NonZero, ParseFloatError};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clivet_simulator::{Script, Span};
use clivet_suites::checks::backoff::{Backoff, Expected};
use clivet_suites::{Refusal, Retries, Target};

use super::answers::Answers;
use super::execute::execute;
use super::output::Output;
use super::pick::Program;
use super::{Error, Exit};
use crate::checks;
use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    /// How each request is refused; `close` accepts a WebSocket and closes it at once
    #[arg(long, value_name = "HOW", default_value = "429", value_parser = refusal())]
    refusal: Refusal,
    /// Refuse only the requests whose path matches; the others get their answers
    #[arg(long, value_name = "GLOB")]
    path: Option<String>,
    /// Require this shape [default: report the shape, and fail only a storm or a broken bound]
    #[arg(long, value_name = "SHAPE", value_parser = shape())]
    expect: Option<Expected>,
    /// No retry may come sooner than this after a refusal
    #[arg(long, value_name = "DUR")]
    min_gap: Option<Span>,
    /// The waits must vary between runs by at least this percentage of their mean
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    min_jitter: Option<f64>,
    /// The most attempts allowed, the first included
    #[arg(long, value_name = "N")]
    max_attempts: Option<NonZero<usize>>,
    /// The client must end this soon after its first request
    #[arg(long, value_name = "DUR")]
    within: Option<Span>,
    /// In separate runs, send Retry-After with this wait, in seconds and as a date, and require the client to keep it
    #[arg(long, value_name = "DUR")]
    retry_after: Option<Span>,
    /// End a client that still runs this long after its first request [default: 20s]
    #[arg(long, value_name = "DUR")]
    observe: Option<Span>,
    /// The most trials at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    output: Output,
}

fn shape() -> impl TypedValueParser<Value = Expected> {
    PossibleValuesParser::new(["exponential", "linear", "constant", "none"])
        .try_map(|name| serde_json::from_value::<Expected>(name.into()))
}

fn refusal() -> impl TypedValueParser<Value = Refusal> {
    PossibleValuesParser::new(["429", "503", "reset", "close"]).map(|name| match name.as_str() {
        "429" => Refusal::Status(429),
        "503" => Refusal::Status(503),
        "reset" => Refusal::Reset,
        _ => Refusal::Close,
    })
}

fn percentage(text: &str) -> Result<f64, ParseFloatError> {
    text.trim_end_matches('%').trim().parse()
}

pub fn run(args: Args) -> Result<Exit, Error> {
    if args.path.is_some() && !args.answers.is_given() {
        return Err(Error::usage(
            "--path lets the other requests through, so they need answers: give --replay, --script or --upstream",
        ));
    }
    let wanted = Backoff {
        expect: args.expect,
        min_gap: args.min_gap,
        min_jitter: args.min_jitter,
        max_attempts: args.max_attempts,
        within: args.within,
        retry_after: args.retry_after,
        observe: args.observe,
        ..Backoff::default()
    };
    let suite = Retries {
        wanted,
        refusal: args.refusal,
        path: args.path,
    }
    .into_suite()
    .map_err(Error::usage)?;
    let is_aimed = args.program.is_aimed();
    let options = Options {
        jobs: args.jobs.map(NonZero::get),
        sim: (!is_aimed).then(|| Script::default().intercept(true)),
        ..args.output.options()
    };
    let options = args.answers.added_to(options, is_aimed)?;
    let plan = args.program.plan(suite, Target::default(), options)?;
    let mut report = execute(&plan)?;
    // A case with a finding of its own has said more than a comparison would.
    if let (Some(asked), [own, with_header, ..]) = (args.retry_after, &mut report.cases[..])
        && let (Some(own), Some(other), []) = (
            &own.backoff,
            &with_header.backoff,
            &with_header.findings[..],
        )
    {
        with_header
            .notes
            .extend(checks::backoff::compare(own, other, asked.get()));
    }
    args.output.deliver(&report)
}
