//! The parameters of the named check `sweep`.

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};

/// The placeholder that holds the words of each command of a sweep.
pub const SWEPT: &str = "swept";

/// Runs the step once for each of some commands, with its words in `{swept}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sweep {
    /// A JSONPath into the observation that selects lists of words.
    pub commands: String,
    /// Commands to leave out, with those below them. A binding may hold a list of them.
    #[serde(default)]
    pub skip: Vec<String>,
    /// A command that has waited this long is ended, and judged as far as it got.
    pub patience: Span,
    /// The exit code of a usage error. The report names the commands that ended so, and may have proved nothing.
    pub usage_exit: Option<u8>,
}

impl Parameters for Sweep {
    fn kind(&self) -> Kind {
        Kind::Runs
    }

    fn selections(&self) -> Vec<&[String]> {
        vec![std::slice::from_ref(&self.commands)]
    }

    fn texts(&self) -> Vec<&String> {
        self.skip.iter().collect()
    }

    fn step_placeholder(&self) -> Option<&'static str> {
        Some(SWEPT)
    }
}
