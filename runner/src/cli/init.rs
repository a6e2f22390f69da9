//! `clivet init`: a target for a program, or the start of a contract of one's own.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clivet_reports::{shell_line, visible, write_private};
use clivet_suites::{Suite, Target, builtin_names, is_builtin};

use super::answers::Answers;
use super::inputs::Inputs;
use super::pick::Program;
use super::{Error, Exit};
use crate::engine;
use crate::init::guess::{self, Guess};
use crate::init::help::Help;
use crate::init::new_suite;
use crate::init::target::{self, Start};
use crate::options::Options;
use crate::plan::Plan;
use crate::process::interrupt;
use crate::project::{self, DEFAULT_TARGET};

/// When the program's help is like no other.
const DEFAULT_SUITE: &str = "zaparoo";

#[derive(clap::Args)]
pub struct Args {
    /// The suite to bind [default: the built-in one that the program's --help suggests]
    #[arg(long, value_name = "NAME|DIR")]
    suite: Option<PathBuf>,
    /// Run CMD once, and start a suite in DIR from what it prints
    #[arg(long, value_name = "DIR", conflicts_with = "suite")]
    new_suite: Option<PathBuf>,
    /// Replace an existing clivet.toml
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    program: Program,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let words = args
        .program
        .command
        .iter()
        .cloned()
        .map(OsString::into_string)
        .collect::<Result<Vec<_>, _>>();
    let words = words.map_err(|word| {
        Error::usage(format!(
            "{word:?} is not UTF-8, so a target file cannot hold it"
        ))
    })?;
    let may_write_target = args.force || Path::new(DEFAULT_TARGET).symlink_metadata().is_err();
    if !may_write_target && args.new_suite.is_none() {
        if words.is_empty() {
            return resume(args);
        }
        return Err(Error::usage(format!(
            "{DEFAULT_TARGET} already exists; --force replaces it, and `clivet init` alone looks for the bindings that it lacks"
        )));
    }
    let chosen = args.suite.map(Suite::load).transpose()?;
    interrupt::watch()?;
    let options = args
        .answers
        .added_to(Options::default(), args.program.is_aimed())?;
    let plan = args
        .program
        .plan(Suite::probe(&[]), Target::default(), options)?;
    Inputs::of(&plan).refuse_overwriting(may_write_target.then_some(DEFAULT_TARGET))?;

    let start = Start::of(&plan, &words);
    let (text, advice) = match &args.new_suite {
        Some(folder) => {
            start_suite(folder, &plan)?;
            (start.heading(&suite_key(folder), &plan), String::new())
        }
        None => bind(chosen, &plan, &start)?,
    };
    let mut stdout = io::stdout();
    if !may_write_target {
        writeln!(
            stdout,
            "{DEFAULT_TARGET} is left as it is. Next: clivet run --suite DIR -- CMD"
        )?;
        return Ok(Exit::OK);
    }
    write(DEFAULT_TARGET.as_ref(), &text)?;
    writeln!(
        stdout,
        "{advice}{}",
        next_step(&start, &args.answers, &plan)
    )?;
    Ok(Exit::OK)
}

/// Prints the bindings that can be found now that the user has written some.
fn resume(args: Args) -> Result<Exit, Error> {
    let (suite, target) = project::load(args.suite.as_deref(), None)?;
    interrupt::watch()?;
    let options = (args.answers).added_to(Options::default(), args.program.is_aimed())?;
    let unbound = Target {
        bind: Default::default(),
        known: Vec::new(),
        ..target.clone()
    };
    let probe = args.program.plan(Suite::probe(&[]), unbound, options)?;
    let help = Help::of(&probe).map_err(|why| Error::new(Exit::UNJUDGED, why))?;
    let mut plan = Plan::new(suite, target, probe.options.clone())?;
    let (mut guesses, summary) = guess_and_try(&mut plan, help)?;
    guesses.retain(|(_, guess)| guess.is_found());
    let lines = match target::entries(&plan.suite.contract, &guesses) {
        lines if lines.is_empty() => "No further binding was found.\n".into(),
        lines => format!("\n# Add these lines to [bind] in {DEFAULT_TARGET}.\n{lines}"),
    };
    write!(io::stdout(), "{summary}{lines}")?;
    Ok(Exit::OK)
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    write_private(path, |file| file.write_all(text.as_bytes())).map_err(Error::unwritable(path))?;
    Ok(writeln!(io::stdout(), "wrote {}", path.display())?)
}

/// The command to run next, with what the target could not hold.
fn next_step(start: &Start, answers: &Answers, plan: &Plan) -> String {
    let mut text = String::new();
    if !start.secret_env.is_empty() {
        let names = visible(&start.secret_env.join(", ")).into_owned();
        text += &format!("The target holds no secret, so set these in your environment: {names}\n");
    }
    let mut line = vec!["clivet".to_owned(), "run".to_owned()];
    line.extend(answers.words().iter().map(|word| plan.secrets.hide(word)));
    if start.command_has_secret {
        text += "The command has a secret, so the target does not hold it.\n";
        line.push("--".into());
        line.extend_from_slice(&start.command);
    }
    text + "Next: " + &shell_line(&line)
}

/// A folder that has a built-in suite's name needs a path.
fn suite_key(folder: &Path) -> String {
    let name = folder.display().to_string();
    if is_builtin(&name) {
        format!("./{name}")
    } else {
        name
    }
}

fn start_suite(folder: &Path, plan: &Plan) -> Result<(), Error> {
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::usage(format!(
            "{} already exists, and is not an empty folder",
            folder.display()
        )));
    }
    let name = std::path::absolute(folder)?
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let run = engine::sample(plan).map_err(|why| Error::new(Exit::UNJUDGED, why))?;
    let files = new_suite::files(&name, &run, &plan.secrets)
        .map_err(|why| Error::new(Exit::VIOLATION, visible(&plan.secrets.hide(&why))))?;
    files
        .iter()
        .try_for_each(|(file, text)| write(&folder.join(file), text))
}

/// Returns the target's text, and what the user should know of it.
fn bind(chosen: Option<Suite>, probe: &Plan, start: &Start) -> Result<(String, String), Error> {
    let help = Help::of(probe).map_err(|why| Error::new(Exit::UNJUDGED, why))?;
    let suite = chosen.map_or_else(|| likeliest_suite(&help), Ok)?;
    let mut plan = Plan::new(suite, probe.target.clone(), probe.options.clone())?;
    let (guesses, summary) = guess_and_try(&mut plan, help)?;
    let Suite {
        origin, contract, ..
    } = &plan.suite;
    Ok((
        start.heading(origin, &plan) + &target::bindings(contract, &guesses),
        format!("suite: {}\n{summary}", visible(origin)),
    ))
}

/// A guess for each binding that the target lacks, and how they fared in a run of the suite.
fn guess_and_try(plan: &mut Plan, mut help: Help) -> Result<(Vec<(String, Guess)>, String), Error> {
    let mut guesses = guess::all(plan, &mut help);
    let report = if guesses.is_empty() {
        Default::default()
    } else {
        engine::run(plan, &mut |_| {})
    };
    if let Some(signal) = interrupt::received() {
        return Err(Error::new(Exit(128 + signal), "interrupted"));
    }
    guess::doubt(&mut guesses, plan, &report);
    let summary = target::summary(&guesses, &report);
    Ok((guesses, summary))
}

fn likeliest_suite(help: &Help) -> Result<Suite, Error> {
    const CONVINCING: usize = 3;
    let suites = builtin_names()
        .map(Suite::load)
        .collect::<Result<Vec<_>, _>>()?;
    let best = suites.into_iter().max_by_key(|suite| {
        (
            guess::likeness(help, &suite.contract),
            suite.origin == DEFAULT_SUITE,
        )
    });
    Ok(best
        .filter(|suite| guess::likeness(help, &suite.contract) >= CONVINCING)
        .map_or_else(|| Suite::load(DEFAULT_SUITE), Ok)?)
}
