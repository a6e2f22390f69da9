//! `clivet man`: the manual pages.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clivet_reports::write_public;

use super::{Cli, Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this folder [default: print the main page]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    match args.out {
        None => Man::new(Cli::command()).render(&mut io::stdout())?,
        Some(folder) => {
            let mut command = Cli::command().disable_help_subcommand(true);
            // This gives each subcommand its full name.
            command.build();
            write_pages(&command, &folder)?;
        }
    }
    Ok(Exit::OK)
}

/// clap_mangen's own `generate_to` would write through a link that has a page's name.
fn write_pages(command: &Command, folder: &Path) -> Result<(), Error> {
    let (page, mut text) = (Man::new(command.clone()), Vec::new());
    page.render(&mut text)?;
    let path = folder.join(page.get_filename());
    write_public(&path, &text).map_err(Error::unwritable(&path))?;
    command
        .get_subcommands()
        .try_for_each(|below| write_pages(below, folder))
}
