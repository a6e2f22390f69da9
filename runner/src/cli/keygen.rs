//! `clivet keygen`: a key pair for certificates.

use std::io::{self, Write};
use std::path::PathBuf;

use clivet_reports::certificate::{self, generate_keys};

use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// Write PREFIX.key, which has no password, and PREFIX.pub; neither may exist
    #[arg(long, value_name = "PREFIX")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let [secret, public] = generate_keys(&args.out)?;
    let (secret, public) = (secret.display(), public.display());
    writeln!(
        io::stdout(),
        "wrote {secret}, to keep secret, and {public}, to publish"
    )?;
    Ok(Exit::OK)
}

impl From<certificate::Error> for Error {
    fn from(error: certificate::Error) -> Self {
        match error {
            certificate::Error::Write { .. } => Self::new(Exit::UNJUDGED, error),
            _ => Self::usage(error),
        }
    }
}
