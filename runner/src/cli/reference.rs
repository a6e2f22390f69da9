//! `clivet reference`: the CLIs that prove the suites.

use std::io::{self, Write};

use clivet_fixtures::{REFERENCES, Reference, Variant};
use clivet_suites::unknown;

use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The contract whose reference CLI to run
    suite: String,
    /// Run it with this fault
    #[arg(long = "break", value_name = "FAULT")]
    broken: Vec<String>,
    /// One of its legal styles, which differ in what the contract leaves open
    #[arg(long)]
    style: Option<String>,
    /// Print each fault that the suite catches, with the clauses it breaks
    #[arg(long, conflicts_with_all = ["target", "styles", "args"])]
    faults: bool,
    /// Print the names of its styles
    #[arg(long, conflicts_with_all = ["target", "args"])]
    styles: bool,
    /// Print a clivet.toml for it that works from any folder
    #[arg(long, conflicts_with = "args")]
    target: bool,
    /// Its arguments
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let (reference, variant) = find(&args.suite, args.style.as_deref(), &args.broken)?;
    let lines: Vec<String> = if args.faults {
        let caught = reference
            .faults
            .iter()
            .filter(|fault| !fault.breaks.is_empty());
        caught
            .map(|fault| format!("{} {}", fault.name, fault.breaks.join(" ")))
            .collect()
    } else if args.styles {
        reference.styles.iter().map(ToString::to_string).collect()
    } else if args.target {
        vec![target_text(reference, &variant)?]
    } else {
        return Ok(Exit((reference.main)(&variant, args.args)));
    };
    lines
        .iter()
        .try_for_each(|line| writeln!(io::stdout(), "{}", line.trim_end()))?;
    Ok(Exit::OK)
}

fn find(
    suite: &str,
    style: Option<&str>,
    broken: &[String],
) -> Result<(&'static Reference, Variant), Error> {
    let pick = |kind: &str, name: &str, known: Vec<&'static str>| {
        known
            .iter()
            .copied()
            .find(|other| *other == name)
            .ok_or_else(|| Error::usage(unknown(kind, name, &known)))
    };
    let suites = REFERENCES.iter().map(|reference| reference.suite);
    let reference = clivet_fixtures::reference(suite)
        .ok_or_else(|| Error::usage(unknown("reference CLI", suite, suites)))?;
    let style = pick(
        "style",
        style.unwrap_or(reference.styles[0]),
        reference.styles.to_vec(),
    )?;
    let faults = broken.iter().map(|name| {
        pick(
            "fault",
            name,
            reference.faults.iter().map(|fault| fault.name).collect(),
        )
    });
    Ok((
        reference,
        Variant::new(reference, style, faults.collect::<Result<_, _>>()?),
    ))
}

fn target_text(reference: &Reference, variant: &Variant) -> io::Result<String> {
    let program = std::env::current_exe()?.display().to_string();
    let mut command = vec![program.as_str(), "reference", reference.suite];
    if variant.style != reference.styles[0] {
        command.extend(["--style", variant.style]);
    }
    command.extend(variant.broken.iter().flat_map(|fault| ["--break", fault]));
    command.push("--");
    Ok(format!(
        "suite = \"{}\"\ncommand = {}\n{}",
        reference.suite,
        toml::Value::from(command),
        (reference.target)(variant)
    ))
}
