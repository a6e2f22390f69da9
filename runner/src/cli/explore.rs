//! `clivet explore`: generated faults, and the smallest script that breaks the program.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clivet_reports::{CaseReport, CaseStatus, ClauseStatus, Report, write_private};

use super::execute::Progress;
use super::inputs::{Inputs, destination, first_free};
use super::output::Output;
use super::pick::Pick;
use super::{Error, Exit};
use crate::engine::Runner;
use crate::explore::{Discovery, Explorer, may_be_silent};
use crate::options::Options;
use crate::plan::Plan;
use crate::process::interrupt;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pick: Pick,
    /// The same seed draws the same scripts [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many scripts to try
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: u32,
    /// Take commands only from the cases whose id matches; `*` stands for anything
    #[arg(long = "case", value_name = "GLOB")]
    cases: Vec<String>,
    /// Where to write the case that reproduces a failure [default: explore-SEED.toml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The most runs at once [default: 256; start-ups are admitted by core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let options = Options {
        cases: args.cases,
        jobs: args.jobs.map(NonZero::get),
        ..args.output.options()
    };
    let plan = args.pick.plan(options)?;
    Inputs::of(&plan).refuse_overwriting(args.output.paths().chain(args.out.as_deref()))?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    if !args.output.owns_stdout() {
        // At once, in case the run is cut short.
        writeln!(io::stdout(), "seed {seed}")?;
    }
    interrupt::watch()?;
    let id = first_free(format!("explore/{seed}"), |id| {
        plan.suite.cases.iter().all(|case| case.id != id)
    });
    let runner = Runner::new(&plan);
    let folder = args.out.as_deref().and_then(Path::parent);
    let folder = destination(&Path::new(".").join(folder.unwrap_or(Path::new(""))))?;
    let (explorer, mut unusable) = Explorer::new(&runner, seed, id, folder)?;
    if explorer.commands() == 0 {
        if unusable.is_empty() {
            let message = "nothing to explore: no step that this target can run has a `mode`, should succeed and talks to the device";
            return Err(Error::new(Exit::UNJUDGED, message));
        }
        return args.output.deliver(&report(&runner, unusable));
    }
    let mut progress = Progress::new(args.runs as usize)?;
    let (mut cases, discovery) =
        explorer.run(args.runs as usize, &mut |case| progress.note(case))?;
    drop(progress);
    cases.sort_by_key(|case| case.position);
    let mut unwritten = None;
    if let Some(Discovery {
        file,
        report: mut found,
    }) = discovery
    {
        let is_free = |stem: &str| !Path::new(&format!("{stem}.toml")).exists();
        let default = || (first_free(format!("explore-{seed}"), is_free) + ".toml").into();
        let path = args.out.unwrap_or_else(default);
        let text = format!("# Found by `clivet explore --seed {seed}`.\n\n{file}");
        match write_private(&path, |file| file.write_all(text.as_bytes())) {
            Ok(()) => point_to(&path, &mut found, &plan),
            Err(error) => {
                unwritten = Some(format!(
                    "{} could not be written: {error}\n{text}",
                    path.display()
                ))
            }
        }
        cases = vec![found];
    }
    if let Some(first) = cases.first_mut() {
        first.notes.push(format!(
            "seed {seed}, over {} of the suite's commands",
            explorer.commands()
        ));
        if !may_be_silent(&plan) {
            let words = plan.suite.contract.explore.give_up.join(" ");
            first.notes.push(format!(
                "the device never fell silent, as the target does not bind {words}"
            ));
        }
    }
    unusable.retain(|case| case.status == CaseStatus::Fail);
    cases.append(&mut unusable);
    let exit = args.output.deliver(&report(&runner, cases))?;
    unwritten.map_or(Ok(exit), |message| Err(Error::new(exit, message)))
}

fn point_to(path: &Path, found: &mut CaseReport, plan: &Plan) {
    let path = path.display().to_string();
    found.notes.push(format!("wrote {path}"));
    found.rerun = plan.rerun_line(["--case-file", &path], &plan.secrets);
    for finding in &mut found.findings {
        finding
            .source
            .take_if(|source| source.starts_with("explore:"));
    }
}

/// Only the clauses of the modes are on trial, and an expected failure that was not met is not stale.
fn report(runner: &Runner, mut cases: Vec<CaseReport>) -> Report {
    for (case, position) in cases.iter_mut().zip(0..) {
        case.position = position;
    }
    let mut report = runner.report(cases);
    report.unbound.clear();
    report.known.retain(|known| !known.stale);
    report
        .clauses
        .iter_mut()
        .for_each(|clause| clause.cases_needed = 0);
    report.conclude();
    report.clauses.retain(|clause| {
        !matches!(
            clause.status,
            ClauseStatus::Untested | ClauseStatus::Unobservable
        )
    });
    report.conclude();
    report
}
