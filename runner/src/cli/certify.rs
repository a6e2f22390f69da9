//! `clivet certify`: runs a whole suite, and signs the result.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clivet_reports::Report;
use clivet_reports::certificate::{Artifact, Certificate, SigningKey, signature_path};
use serde_json::{Map, Value};

use super::inputs::resolved;
use super::output::{Output, execute};
use super::pick::{Pick, is_same_place};
use super::{Error, Exit};
use crate::plan::{Options, Plan};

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
    let jobs = args.jobs.map(NonZero::get);
    let plan = args.pick.plan(Options {
        jobs,
        ..args.output.options()
    })?;
    let paths = artifact_paths(&plan, args.artifacts)?;
    let signature = signature_path(&args.out);
    let reports = plan.options.outputs.iter();
    let (public_key, mut taken) = (args.key.with_extension("pub"), HashSet::new());
    let kept = paths
        .iter()
        .chain([&args.key, &public_key])
        .chain(&plan.target.path);
    for written in reports.chain(&args.badge).chain([&args.out, &signature]) {
        let place = resolved(written)?;
        // A certificate inside an artifact would change the digest that it has just signed.
        let holds_it = |kept: &&PathBuf| resolved(kept).is_ok_and(|kept| place.starts_with(kept));
        let shown = written.display();
        if let Some(kept) = kept.clone().find(holds_it) {
            let kept = kept.display();
            return Err(Error::usage(format!("writing {shown} would change {kept}")));
        }
        if !taken.insert(place) {
            return Err(Error::usage(format!("{shown} would be written twice")));
        }
    }
    let digests = || {
        paths
            .iter()
            .map(|path| Artifact::of(path))
            .collect::<Result<Vec<_>, _>>()
    };
    let artifacts = digests()?;

    let report = execute(&plan)?;
    let exit = args.output.deliver(&report)?;
    let refused = |why: &dyn std::fmt::Display| {
        Error::new(
            exit.max(Exit::VIOLATION),
            format!("no certificate was written: {why}"),
        )
    };
    let certificate = Certificate::new(
        &report,
        artifacts,
        target(&plan, &report)?,
        args.allow_partial,
    )
    .map_err(|refusal| refused(&refusal))?;
    for ((path, before), after) in paths.iter().zip(certificate.artifacts()).zip(digests()?) {
        if !before.is_same(&after) {
            return Err(refused(&format_args!(
                "{} changed during the run",
                path.display()
            )));
        }
    }
    key.sign(&certificate)?.save(&args.out)?;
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

/// The digest of an interpreter or a wrapper script would say nothing of the code that was judged.
fn artifact_paths(plan: &Plan, given: Vec<PathBuf>) -> Result<Vec<PathBuf>, Error> {
    if !given.is_empty() {
        return Ok(given);
    }
    if !plan.target.artifacts.is_empty() {
        return Ok(plan.artifacts());
    }
    let Some(executable) = plan.executable.as_deref() else {
        let program = plan.command[0].display();
        return Err(Error::new(
            Exit::UNJUDGED,
            format!("cannot start `{program}`: there is no such program"),
        ));
    };
    let is_clivet = std::env::current_exe().is_ok_and(|own| is_same_place(&own, executable));
    if is_clivet || (plan.command.len() == 1 && is_native(executable)) {
        return Ok(vec![executable.to_owned()]);
    }
    Err(Error::usage(
        "the command is not one native binary, so name the files and folders that make up the program: \
         `artifacts = [\"dist\"]` in the target, or --artifact PATH",
    ))
}

fn is_native(executable: &Path) -> bool {
    const ELF_AND_MACH_O: [&[u8; 4]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let mut magic = [0; 4];
    File::open(executable)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_ok()
        && ELF_AND_MACH_O.contains(&&magic)
}

/// The target as it was written, with what the command line changed, and with no secret.
fn target(plan: &Plan, report: &Report) -> Result<Value, Error> {
    let mut target = Value::Object(plan.target.source.parse::<Map<_, _>>()?);
    target["command"] = report.program.command.clone().into();
    for (name, value) in &plan.options.env {
        target["env"][name] = value.as_str().into();
    }
    let overrides = [
        (
            "pass-env",
            Some(&plan.target.pass_env)
                .filter(|names| !names.is_empty())
                .map(|names| names.clone().into()),
        ),
        (
            "timeout",
            plan.target.timeout.map(|limit| limit.to_string().into()),
        ),
        (
            "workdir",
            plan.options
                .workdir
                .as_ref()
                .map(|path| path.to_string_lossy().into()),
        ),
    ];
    for (name, value) in overrides {
        if let Some(value) = value {
            target[name] = value;
        }
    }
    let mut pending = vec![&mut target];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => *text = plan.secrets.hide(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
    Ok(target)
}
