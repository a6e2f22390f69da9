//! The flags that open the guard.

use std::io;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::process::guard::Allowances;

#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Flags {
    /// Let a guarded program write in this folder, or connect to the Unix sockets in it
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(existing))]
    allow_write: Vec<PathBuf>,
    /// Let a guarded program connect to this port, on any host
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    allow_port: Vec<u16>,
    /// Let the program write and connect anywhere, on each of its many runs
    #[arg(long)]
    no_guard: bool,
}

/// A rule is tied to what exists, so one for a missing folder could never take effect.
fn existing(path: PathBuf) -> io::Result<PathBuf> {
    path.metadata().map(|_| path)
}

impl Flags {
    pub fn allowances(&self) -> Allowances {
        Allowances {
            write: self.allow_write.clone(),
            ports: self.allow_port.clone(),
            everything: self.no_guard,
        }
    }

    /// These flags again, for a command line that repeats the run.
    pub fn words(&self) -> Vec<String> {
        let folders = self.allow_write.iter();
        let folders = folders.map(|folder| format!("--allow-write={}", folder.display()));
        let ports = self.allow_port.iter();
        let ports = ports.map(|port| format!("--allow-port={port}"));
        let off = self.no_guard.then(|| "--no-guard".to_owned());
        folders.chain(ports).chain(off).collect()
    }
}
