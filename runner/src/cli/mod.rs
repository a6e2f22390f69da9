//! The command line. Each command is a module with its `Args` and its `run`.

mod answers;
mod audit;
mod backoff;
mod certify;
mod check;
mod completions;
mod demo;
mod diff;
mod execute;
mod explain;
mod explore;
mod guard;
mod init;
mod inputs;
mod keygen;
mod list;
mod man;
mod output;
mod pace;
mod pick;
mod record;
mod reference;
mod report;
mod run;
mod schema;
mod settings;
mod sim;
mod update;
mod verify;
mod write_known;

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use clivet_reports::visible;
use clivet_suites::LoadError;

use crate::evidence::redact::Secrets;
use crate::process::raise_open_file_limit;
use crate::process::supervisor::Supervision;

/// Judges command-line programs against an output contract and a simulated device.
#[derive(Parser)]
#[command(name = "clivet", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "Exit codes: 0 nothing tested is violated, 1 a violation, 2 bad usage or a bad input file, 3 could not judge.";

#[derive(Subcommand)]
enum Command {
    /// See a conforming CLI pass and a broken one get caught, with no set-up
    Demo(demo::Args),
    /// Find how any command breaks when its server does, with nothing to write
    Audit(audit::Args),
    /// Run a suite on a program
    Run(run::Args),
    /// Judge one run of any program that prints JSON or JSONL
    Check(check::Args),
    /// Refuse any HTTP or WebSocket client with 429, and judge its retry curve
    Backoff(backoff::Args),
    /// Judge how patiently a script or agent drives a slow device
    Pace(pace::Args),
    /// Try generated device faults, and shrink a failure to a case file
    Explore(explore::Args),
    /// Run a program once, and save its requests and answers without their credentials
    Record(record::Args),
    /// Run the simulated device alone, to develop a client against
    Sim(sim::Args),
    /// Write a clivet.toml for a program, or start a contract of your own
    Init(init::Args),
    /// List the suites, or one suite's cases, clauses and bindings
    List(list::Args),
    /// Show a clause, rule, case or binding in full
    Explain(explain::Args),
    /// Run a contract's reference CLI, whole or with a named fault
    Reference(reference::Args),
    /// Print the JSON Schema of one of clivet's own files
    Schema(schema::Args),
    /// Render a saved JSON report, or merge the shards of one run
    Report(report::Args),
    /// Find the regressions between the JSON reports of two releases
    Diff(diff::Args),
    /// Make a key pair for certificates
    Keygen(keygen::Args),
    /// Run a whole suite, and sign a certificate if the program passes
    Certify(certify::Args),
    /// Check a certificate, and the artifacts that it covers
    Verify(verify::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print or write the manual pages
    Man(man::Args),
}

/// clivet's own exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit(pub u8);

impl Exit {
    pub const OK: Self = Self(0);
    pub const VIOLATION: Self = Self(1);
    pub const USAGE: Self = Self(2);
    pub const UNJUDGED: Self = Self(3);
}

/// What keeps a command from doing its job.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    exit: Exit,
    message: String,
}

impl Error {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            message: message.to_string(),
        }
    }

    /// Bad usage, or a bad input file.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::USAGE, message)
    }

    fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            Self::new(
                Exit::UNJUDGED,
                format!("cannot write {}: {error}", path.display()),
            )
        }
    }

    /// The message quotes a line of the file, which may hold a credential.
    fn bad_file(message: impl Display) -> Self {
        let text = message.to_string();
        let quoted = text.split_once('\n').map_or("", |(_, quoted)| quoted);
        Self::usage(Secrets::named_in(quoted).hide(&text))
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Self::bad_file(error)
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::bad_file(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // As in `clivet list | head`, the reader has all that it wants.
        let message = if error.kind() == io::ErrorKind::BrokenPipe {
            String::new()
        } else {
            error.to_string()
        };
        Self::new(Exit::UNJUDGED, message)
    }
}

/// The whole of the `clivet` command, which also starts its own executable again.
pub fn main() -> ExitCode {
    let supervision = Supervision::begin();
    let outcome = match Cli::try_parse() {
        Ok(cli) => dispatch(cli.command, &supervision),
        Err(error) if error.use_stderr() && wants_json() => Err(Error::usage(
            error.render().to_string().trim_start_matches("error: "),
        )),
        Err(error) => error.exit(),
    };
    let Exit(code) = outcome.unwrap_or_else(|error| {
        complain(&error).ok();
        error.exit
    });
    code.into()
}

fn dispatch(command: Command, supervision: &Supervision) -> Result<Exit, Error> {
    raise_open_file_limit();
    if matches!(command, Command::Check(_)) {
        supervision.warm_up();
    }
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Run(args) => run::run(args),
        Command::Check(args) => check::run(args),
        Command::Backoff(args) => backoff::run(args),
        Command::Pace(args) => pace::run(args),
        Command::Explore(args) => explore::run(args),
        Command::Record(args) => record::run(args),
        Command::Sim(args) => sim::run(args),
        Command::Init(args) => init::run(args),
        Command::Schema(args) => schema::run(args),
        Command::List(args) => list::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Reference(args) => reference::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Keygen(args) => keygen::run(args),
        Command::Certify(args) => certify::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

/// Read from the raw words, because a usage error has to know it too.
fn wants_json() -> bool {
    env::args_os()
        .take_while(|word| word != "--")
        .any(|word| word == "--json")
}

fn complain(error: &Error) -> io::Result<()> {
    let (mut stderr, message) = (anstream::stderr(), error.message.trim_end());
    if message.is_empty() {
        return Ok(());
    }
    if wants_json() {
        return writeln!(
            stderr,
            "{}",
            serde_json::json!({ "error": message, "code": error.exit.0 })
        );
    }
    let red = anstyle::AnsiColor::Red.on_default().bold();
    let lines: Vec<_> = message.lines().map(visible).collect();
    writeln!(stderr, "{red}error{red:#}: {}", lines.join("\n"))
}
