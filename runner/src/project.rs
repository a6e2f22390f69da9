//! Finds the suite and the target of a run, as `clivet run` and the test harness both do.

use std::path::Path;

use clivet_suites::{Suite, Target};

use crate::error::Error;

pub const DEFAULT_TARGET: &str = "clivet.toml";

/// Without `target`, `clivet.toml` is read if there is one, unless it is for another suite than `suite`.
pub fn load(suite: Option<&Path>, target: Option<&Path>) -> Result<(Suite, Target), Error> {
    let default = || Some(Path::new(DEFAULT_TARGET)).filter(|path| path.exists());
    let loaded = target
        .or_else(default)
        .map(Target::load)
        .transpose()?
        .unwrap_or_default();
    match (suite, loaded.suite_path()) {
        (Some(ours), Some(its)) if target.is_none() && !is_same_place(ours, &its) => {
            Ok((Suite::load(ours)?, Target::default()))
        }
        (Some(ours), _) => Ok((Suite::load(ours)?, loaded)),
        (None, Some(its)) => match Suite::load(&its) {
            Ok(suite) => Ok((suite, loaded)),
            Err(error) if its.is_dir() => Err(error.into()),
            Err(error) => Err(loaded.source.error_near(0, "suite", error.message).into()),
        },
        (None, None) => Err(Error::NoSuite),
    }
}

pub fn is_same_place(one: &Path, other: &Path) -> bool {
    one == other || same_file::is_same_file(one, other).unwrap_or(false)
}
