//! `clivet man`: the manual pages.

use std::path::PathBuf;
use std::{fs, io};

use clap::CommandFactory;

use super::{Cli, Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this folder [default: print the main page]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    match args.out {
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        Some(folder) => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(|error| {
                io::Error::other(format!("cannot write into {}: {error}", folder.display()))
            })?,
    }
    Ok(Exit::OK)
}
