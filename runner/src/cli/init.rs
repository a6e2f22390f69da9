//! `clivet init`: a target for a program, or the start of a contract of one's own.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clivet_reports::{visible, write_private};
use clivet_suites::{Suite, Target, builtin_names};

use super::pick::{DEFAULT_TARGET, Program};
use super::{Error, Exit, demo};
use crate::engine;
use crate::init::new_suite;
use crate::init::target::{self, Guess, Help};
use crate::observation::Run;
use crate::plan::{Options, Plan};
use crate::process::interrupt;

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
        return Err(Error::usage(format!(
            "{DEFAULT_TARGET} already exists; --force replaces it"
        )));
    }
    let chosen = args.suite.map(Suite::load).transpose()?;
    interrupt::watch()?;
    let probe = Suite::probe(if args.new_suite.is_some() {
        &[]
    } else {
        &["--help"]
    });
    let mut plan = args
        .program
        .plan(probe, Target::default(), Options::default())?;
    let (text, advice) = match &args.new_suite {
        Some(folder) => (
            start_suite(folder, &plan)
                .map(|()| target::heading(&suite_key(folder), &plan, &words))?,
            String::new(),
        ),
        None => bind(chosen, &mut plan, &words)?,
    };
    let mut stdout = io::stdout();
    if !may_write_target {
        writeln!(
            stdout,
            "{DEFAULT_TARGET} is left as it is. Next: clivet run --suite DIR -- CMD"
        )?;
        return Ok(Exit::OK);
    }
    write_private(DEFAULT_TARGET, |file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::new(Exit::UNJUDGED, format!("{DEFAULT_TARGET}: {error}")))?;
    writeln!(stdout, "wrote {DEFAULT_TARGET}\n{advice}Next: clivet run")?;
    Ok(Exit::OK)
}

fn sample(plan: &Plan) -> Result<Run, Error> {
    engine::sample(plan).map_err(|why| Error::new(Exit::UNJUDGED, why))
}

/// A folder that has a built-in suite's name needs a path.
fn suite_key(folder: &Path) -> String {
    let name = folder.display().to_string();
    if builtin_names().any(|builtin| builtin == name) {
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
    let files = new_suite::files(&name, &sample(plan)?)
        .map_err(|why| Error::new(Exit::VIOLATION, visible(&plan.secrets.hide(&why))))?;
    for (file, text) in files {
        let path = folder.join(file);
        write_private(&path, |file| file.write_all(text.as_bytes()))
            .map_err(|error| Error::new(Exit::UNJUDGED, format!("{}: {error}", path.display())))?;
        writeln!(io::stdout(), "wrote {}", path.display())?;
    }
    Ok(())
}

/// Returns the target's text, and what the user should know of it.
fn bind(
    chosen: Option<Suite>,
    plan: &mut Plan,
    words: &[String],
) -> Result<(String, String), Error> {
    let run = sample(plan)?;
    let help = Help::of(
        &anstream::adapter::strip_str(&String::from_utf8_lossy(
            &[run.stdout.head, run.stderr.head].join(&b'\n'),
        ))
        .to_string(),
    );
    plan.suite = match chosen {
        Some(suite) => suite,
        None => likeliest_suite(&help)?,
    };
    let guesses = target::guess_all(plan, &help);
    if let Some(signal) = interrupt::received() {
        return Err(Error::new(Exit(128 + signal), "interrupted"));
    }
    let mut advice = format!("suite: {}\n", visible(&plan.suite.origin));
    let named = |pick: fn(&Guess) -> bool| {
        guesses
            .iter()
            .filter(|(_, guess)| pick(guess))
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
    };
    let groups = [
        (
            "guessed and seen to work",
            named(|guess| matches!(guess, Guess::Proven(_))),
        ),
        (
            "guessed, to check",
            named(|guess| matches!(guess, Guess::Likely(_))),
        ),
        (
            "to fill in, for a full verdict",
            named(|guess| matches!(guess, Guess::None)),
        ),
    ];
    for (group, names) in groups.iter().filter(|(_, names)| !names.is_empty()) {
        advice += &format!("{group}: {}\n", names.join(", "));
    }
    Ok((
        target::heading(&plan.suite.origin, plan, words)
            + &target::bindings(&plan.suite.contract, &guesses),
        advice,
    ))
}

fn likeliest_suite(help: &Help) -> Result<Suite, Error> {
    const CONVINCING: usize = 3;
    let suites = builtin_names()
        .map(Suite::load)
        .collect::<Result<Vec<_>, _>>()?;
    let best = suites
        .into_iter()
        .max_by_key(|suite| (help.likeness(&suite.contract), suite.origin == demo::SUITE));
    Ok(best
        .filter(|suite| help.likeness(&suite.contract) >= CONVINCING)
        .map_or_else(|| Suite::load(demo::SUITE), Ok)?)
}
