//! `clivet certify`: runs a whole suite, and signs the result.

mod artifacts;
mod command;
mod opened;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clivet_reports::certificate::{
    Certificate, Refusal, Signed, SigningKey, TargetClaim, signature_path,
};

use self::artifacts::Artifacts;
use super::execute::execute;
use super::inputs::Inputs;
use super::output::Output;
use super::pick::Pick;
use super::settings::Settings;
use super::{Error, Exit};
use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    /// The secret key that `clivet keygen` wrote
    #[arg(long, value_name = "PREFIX.key")]
    key: PathBuf,
    /// Write the certificate here, and its signature to FILE.minisig
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Also write an SVG badge
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
    /// A file or folder that makes up the program [default: the target's `artifacts`]
    #[arg(long = "artifact", value_name = "PATH")]
    artifacts: Vec<PathBuf>,
    /// Certify a run with untested MUST clauses, and list them in the certificate
    #[arg(long)]
    allow_partial: bool,
    /// The most cases at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let key = SigningKey::load(&args.key)?;
    let plan = args.pick.plan(Options {
        jobs: args.jobs.map(NonZero::get),
        // Whether the program ever worked is read from the runs of passing cases too.
        saved: true,
        ..args.output.options()
    })?;
    let paths = artifacts::chosen(&plan, args.artifacts)?;
    let signature = signature_path(&args.out);
    let outputs = [Some(&args.out), Some(&signature), args.badge.as_ref()];
    Inputs::of(&plan)
        .files([&args.key, &args.key.with_extension("pub")])
        .artifacts(&paths)
        .refuse_overwriting(
            outputs
                .into_iter()
                .flatten()
                .map(Path::new)
                .chain(args.output.paths()),
        )?;
    let digest = Settings::of(&plan)?.public_digest(&plan);
    let target = TargetClaim::new(command::public(&plan), digest);
    args.output.warn_of_idle_settings(&plan)?;
    let artifacts = Artifacts::before_run(&plan, paths)?;

    let report = execute(&plan)?;
    let exit = args.output.deliver(&report)?;
    let refused =
        |exit, why: String| Error::new(exit, format!("no certificate was written: {why}"));
    let certificate = Certificate::new(&report, artifacts.digests(), target, args.allow_partial);
    let certificate = certificate.map_err(|refusal| {
        let least = match refusal {
            Refusal::NeverSucceeded { .. } => Exit::UNJUDGED,
            _ => Exit::VIOLATION,
        };
        refused(exit.max(least), refusal.to_string())
    })?;
    if let Some(why) = artifacts.objection(plan, &report)? {
        return Err(refused(Exit::VIOLATION, why));
    }
    Signed::new(&certificate, &key)?.save(&args.out)?;
    args.badge
        .iter()
        .try_for_each(|path| certificate.save_badge(path))?;
    if !args.output.owns_stdout() {
        writeln!(
            io::stdout(),
            "wrote {} and {}",
            args.out.display(),
            signature.display()
        )?;
    }
    Ok(Exit::OK)
}
