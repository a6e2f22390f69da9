//! `clivet pace`: how patiently a script or agent drives a slow device.

use std::num::NonZero;

use clivet_simulator::Span;
use clivet_suites::{Suite, Target};

use super::answers::Answers;
use super::execute::execute;
use super::output::Output;
use super::pick::Program;
use super::{Error, Exit};
use crate::options::Options;

const SUITE: &str = "zaparoo-caller";

#[derive(clap::Args)]
pub struct Args {
    /// The least time between two like status checks [default: 2s]
    #[arg(long, value_name = "DUR")]
    poll_gap: Option<Span>,
    /// The least time between two starts or stops; the device's delays scale with it [default: 2s]
    #[arg(long, value_name = "DUR")]
    settle: Option<Span>,
    /// How long to watch a caller that has broken a rule, or waits for what never comes [default: 20s]
    #[arg(long, value_name = "DUR")]
    observe: Option<Span>,
    /// The longest that a caller may run [default: 2m]
    #[arg(long, value_name = "DUR")]
    timeout: Option<Span>,
    /// The most copies of the caller at once [default: one for each device]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let is_aimed = args.program.is_aimed();
    // A caller that is not told where the simulator is would drive its real device.
    if !is_aimed && !args.answers.is_given() && !args.program.command.is_empty() {
        return Err(Error::usage(
            "nothing aims the program at the simulator: put {sim.url}, {sim.ws}, {sim.address} or {sim.port} in CMD, or in --env NAME=VALUE",
        ));
    }
    let mut suite = Suite::load(SUITE)?;
    suite
        .retime(args.poll_gap, args.settle, args.observe)
        .map_err(Error::usage)?;
    let target = Target {
        timeout: args.timeout,
        ..Target::default()
    };
    let options = Options {
        jobs: args.jobs.map(NonZero::get),
        ..args.output.options()
    };
    let options = args.answers.added_to(options, is_aimed)?;
    let plan = args.program.plan(suite, target, options)?;
    args.output.deliver(&execute(&plan)?)
}
