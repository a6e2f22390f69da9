//! `clivet diff`: what got worse between two releases.

use std::io::Write;
use std::path::PathBuf;
use std::thread;

use clivet_reports::diff::Diff;
use clivet_reports::{Report, write_json};

use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The JSON report of the earlier release
    old: PathBuf,
    /// The JSON report of the later one
    new: PathBuf,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let [old, new] = thread::scope(|scope| {
        let loads = [&args.old, &args.new].map(|path| scope.spawn(move || Report::load(path)));
        loads.map(|load| {
            load.join()
                .expect("loading does not panic")
                .map_err(Error::usage)
        })
    });
    let diff = Diff::between(&old?, &new?).map_err(Error::usage)?;
    let mut text = Vec::new();
    if args.json {
        write_json(&diff, &mut text)?;
    } else {
        diff.render(&mut text)?;
    }
    anstream::stdout().write_all(&text)?;
    Ok(Exit(diff.exit_code()))
}
