//! What keeps a run from starting.

use std::io;
use std::path::PathBuf;

use clivet_suites::LoadError;

/// Why clivet cannot make a check or start a run. A program that fails a check is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A suite, target or schema is missing or wrong. The text names the file, the line and the cause.
    #[error(transparent)]
    File(#[from] LoadError),
    /// Nothing names a suite.
    #[error("no suite: give --suite ({}, or a folder), or `suite` in clivet.toml", clivet_suites::builtin_names().collect::<Vec<_>>().join(", "))]
    NoSuite,
    /// Nothing names the program to test.
    #[error("no program to test: give `-- CMD`, or `command` in a target file")]
    NoCommand,
    /// The filters leave no case to run, for this reason.
    #[error("no case is selected: {0}")]
    NoCase(String),
    /// The folder that each case starts from cannot be read.
    #[error("the workdir {}: {error}", path.display())]
    Workdir {
        /// The folder.
        path: PathBuf,
        /// What went wrong.
        error: io::Error,
    },
    /// A check names a mode or an exit that its contract lacks.
    #[error("{0}")]
    Check(String),
    /// Ctrl-C could not be watched for.
    #[error("cannot handle signals: {0}")]
    Signals(io::Error),
}
