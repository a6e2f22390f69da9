//! `clivet completions`: a script that completes commands and flags in a shell.

use std::io::{self, Write};

use clap::CommandFactory;

use super::{Cli, Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    // The generator panics when a write fails, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "clivet", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::OK)
}
