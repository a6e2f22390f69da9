//! `clivet run`: a suite on a program.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clivet_reports::{CaseStatus, Report, Shard};

use super::answers::Answers;
use super::execute::execute;
use super::inputs::Inputs;
use super::output::Output;
use super::pick::Pick;
use super::settings::Settings;
use super::write_known::KnownFile;
use super::{Error, Exit, update};
use crate::options::{Accepted, Options};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    answers: Answers,
    /// Run only the cases whose id matches; `*` stands for anything
    #[arg(long = "case", value_name = "GLOB")]
    cases: Vec<String>,
    /// Run the cases of this file, such as one that `explore` wrote, in place of the suite's
    #[arg(long, value_name = "FILE", conflicts_with = "write_known")]
    case_file: Option<PathBuf>,
    /// Run only the cases that failed, or could not be judged, in this JSON report
    #[arg(long, value_name = "REPORT")]
    failed: Option<PathBuf>,
    /// Run the Ith of N equal parts, from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// The most cases at once [default: 256; start-ups are admitted by core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Add a [[known]] entry to the target for each failure, and remove the stale ones
    #[arg(long)]
    write_known: bool,
    /// Accept the changed results and retry curves of saved audits, and show each difference
    #[arg(long, conflicts_with = "case_file")]
    update: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let earlier = args
        .failed
        .as_deref()
        .map(Report::load)
        .transpose()
        .map_err(Error::usage)?;
    let earlier = args.failed.as_deref().zip(earlier);
    let only = earlier
        .as_ref()
        .map(|(path, report)| failed_cases(path, report))
        .transpose()?;
    let options = Options {
        cases: args.cases,
        case_file: args.case_file,
        only,
        shard: args.shard,
        accepted: args.update.then(Accepted::default),
        jobs: args.jobs.map(NonZero::get),
        ..args.output.options()
    };
    let plan = args.pick.plan_with(&args.answers, options)?;
    if let Some((path, report)) =
        earlier.filter(|(_, report)| report.suite.name != plan.suite.contract.name)
    {
        let (its, ours) = (report.suite.name, &plan.suite.contract.name);
        return Err(Error::usage(format!(
            "{} is a report of the suite `{its}`, not of `{ours}`",
            path.display()
        )));
    }
    let known = args.write_known.then(|| KnownFile::of(&plan)).transpose()?;
    // --write-known edits the target, which is no loss, and may also make it.
    let made = known
        .as_ref()
        .map(KnownFile::path)
        .filter(|path| !path.exists());
    Inputs::default()
        .files(&args.failed)
        .refuse_overwriting(args.output.paths().chain(made))?;
    let settings = args.shard.map(|_| Settings::of(&plan)).transpose()?;
    args.output.warn_of_idle_settings(&plan)?;
    let mut report = execute(&plan)?;
    report.scope.settings = settings
        .map(|settings| settings.digests())
        .unwrap_or_default();
    let updated =
        (args.update && !report.scope.interrupted).then(|| update::accept(&plan, &mut report));
    let edited = known
        .filter(|_| !report.scope.interrupted)
        .map(|known| known.update(&mut report));
    let exit = args.output.deliver(&report);
    for summary in updated.transpose()?.into_iter().chain(edited.transpose()?) {
        args.output.tell(&summary)?;
    }
    exit
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let parse = |(index, count): (&str, &str)| {
        Some(Shard {
            index: index.parse().ok()?,
            count: count.parse().ok()?,
        })
    };
    let shard = text
        .split_once('/')
        .and_then(parse)
        .filter(|shard| (1..=shard.count).contains(&shard.index));
    shard.ok_or("expected I/N with I from 1 to N, such as 2/4")
}

fn failed_cases(path: &Path, report: &Report) -> Result<HashSet<String>, Error> {
    let is_failed = |status: CaseStatus| {
        status == CaseStatus::Fail
            || status.is_undecided()
            || (report.strict && status == CaseStatus::Warn)
    };
    let ids: HashSet<String> = report
        .cases
        .iter()
        .filter(|case| is_failed(case.status))
        .map(|case| case.id.clone())
        .collect();
    if ids.is_empty() {
        return Err(Error::usage(format!(
            "no case is selected: none failed in {}",
            path.display()
        )));
    }
    Ok(ids)
}
