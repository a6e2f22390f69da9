//! `clivet record`: one real run, kept as a recording that is safe to commit.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use clivet_reports::{visible, write_private};
use clivet_simulator::{Exchange, Recording, Reserved, Script, Simulator};
use clivet_suites::Target;
use clivet_suites::placeholder::{self, Builtin};

use super::inputs::Inputs;
use super::{Error, Exit};
use crate::evidence::redact::Secrets;
use crate::options::Options;
use crate::process::foreground;

const MOST_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The HAR file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Send the requests to this server, whatever host they name: HOST:PORT, http://HOST, https://HOST or unix:PATH
    #[arg(long, value_name = "ADDR")]
    upstream: Option<String>,
    /// The program, with its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    Inputs::default()
        .command(&args.command)
        .refuse_overwriting([&args.out])?;
    // The real run may not be repeatable, so it must not end in a file that cannot be written.
    try_writing(&args.out)
        .map_err(Error::unwritable(&args.out))
        .map_err(Error::usage)?;
    let script = script(args.upstream)?;
    let reserved = Simulator::reserve().map_err(|error| Error::new(Exit::UNJUDGED, error))?;
    let words = args.command.iter().map(|word| aimed(word, &reserved));
    let words = words.collect::<Result<Vec<_>, _>>()?;
    let simulator = reserved.start(script).map_err(Error::usage)?;
    let mut command = Command::new(&words[0]);
    let code = foreground::run(command.args(&words[1..]).envs(simulator.environment()))
        .map_err(|error| Error::usage(format!("cannot start {}: {error}", words[0].display())))?;
    simulator.settle();

    let in_place = Options {
        in_place: true,
        ..Options::default()
    };
    let mut secrets = Secrets::of(&Target::default(), &in_place, &args.command);
    secrets.add_from_files(&args.command);
    let journal = simulator.journal();
    let exchanges = Exchange::all(&journal);
    let (recording, _) = Recording::of(&exchanges).scrubbed(&secrets.credentials());
    secrets.add_sent(&journal);
    let gaps = gaps(simulator.obstacles(), &exchanges);
    for gap in gaps.iter().take(MOST_WARNINGS) {
        warn(&secrets.hide(gap))?;
    }
    if gaps.len() > MOST_WARNINGS {
        warn(&format!(
            "and {} more like these",
            gaps.len() - MOST_WARNINGS
        ))?;
    }
    if recording.entries().is_empty() {
        if !gaps.is_empty() {
            let exit = if code == 0 {
                Exit::UNJUDGED
            } else {
                Exit(code)
            };
            return Err(Error::new(
                exit,
                format!(
                    "nothing was recorded, so {} was not written",
                    args.out.display()
                ),
            ));
        }
        warn(
            "no request came through clivet. If the program made one, it ignores HTTPS_PROXY: give it {sim.url} as its server, and name the real one with --upstream",
        )?;
        if args.out.is_file() {
            warn(&format!("{} is left as it was", args.out.display()))?;
            return Ok(Exit(code));
        }
    }
    write_private(&args.out, |file| recording.write_har(file))
        .map_err(Error::unwritable(&args.out))?;
    Ok(Exit(code))
}

fn try_writing(path: &Path) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    let folder = std::path::absolute(path)?.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    tempfile::tempfile_in(folder).map(drop)
}

fn script(upstream: Option<String>) -> Result<Script, Error> {
    let script = Script::default().intercept(true).core(false);
    match upstream {
        Some(address) if address.starts_with("tcp://") => Err(Error::usage(
            "a recording holds HTTP and WebSocket messages, so --upstream cannot be tcp://",
        )),
        Some(address) => Ok(script.upstream(address)),
        None => Ok(script.passthrough(true)),
    }
}

fn aimed(word: &OsString, reserved: &Reserved) -> Result<OsString, Error> {
    let Some(text) = word.to_str() else {
        return Ok(word.clone());
    };
    let expanded = placeholder::expand_only(text, placeholder::is_of_simulator, |name| {
        Ok::<_, clivet_simulator::Error>(match Builtin::named(name) {
            Some(Builtin::SimAddress) => reserved.address().to_string(),
            Some(Builtin::SimCa) => reserved.ca()?.display().to_string(),
            Some(Builtin::SimHttps) => reserved.https_url(),
            Some(Builtin::SimPort) => reserved.address().port().to_string(),
            Some(Builtin::SimWs) => reserved.ws_url(),
            _ => reserved.url(),
        })
    });
    Ok(expanded
        .map_err(|error| Error::new(Exit::UNJUDGED, error))?
        .into())
}

/// What the recording lacks, each thing once.
fn gaps(mut obstacles: Vec<String>, exchanges: &[Exchange]) -> Vec<String> {
    let mut seen = HashSet::new();
    let lacks: Vec<_> = exchanges
        .iter()
        .filter_map(gap)
        .filter(|gap| seen.insert(gap.clone()))
        .collect();
    obstacles.retain(|obstacle| !lacks.iter().any(|lack| lack.contains(obstacle)));
    [obstacles, lacks].concat()
}

fn gap(exchange: &Exchange) -> Option<String> {
    let asked = format!("{} {}", exchange.request.verb, exchange.request.url());
    match (&exchange.unrecorded, &exchange.response) {
        (Some(why), _) => Some(format!("{asked} is not recorded: {why}")),
        (None, None) => Some(format!("{asked} is not recorded: it got no answer")),
        _ if exchange.truncated => Some(format!(
            "the answer to {asked} is not recorded whole: it was cut short, or is larger than 64 MiB"
        )),
        _ => None,
    }
}

fn warn(text: &str) -> io::Result<()> {
    writeln!(io::stderr(), "clivet: warning: {}", visible(text))
}
