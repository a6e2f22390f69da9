//! The parameters of the named check `sweep`.

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};
use crate::placeholder;

/// The placeholder that holds the words of each command of a sweep.
pub const SWEPT: &str = "swept";

/// Runs the step once for each of some commands, with its words in `{swept}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sweep {
    /// A JSONPath into the observation that selects lists of words. Or one placeholder, whose value is a list of command lines.
    pub commands: String,
    /// Commands to leave out, with those below them. A binding may hold a list of them.
    #[serde(default)]
    pub skip: Vec<String>,
    /// A command that has waited this long is ended, and judged as far as it got.
    pub patience: Option<Span>,
    /// The exit code of a usage error. The report names the commands that ended so, and may have proved nothing.
    pub usage_exit: Option<u8>,
}

impl Sweep {
    /// Whether `commands` is a placeholder, and no JSONPath.
    pub fn is_given_lines(&self) -> bool {
        placeholder::whole(&self.commands).is_some()
    }
}

impl Parameters for Sweep {
    fn kind(&self) -> Kind {
        Kind::Runs
    }

    fn selections(&self) -> Vec<&[String]> {
        let commands = Some(&self.commands).filter(|_| !self.is_given_lines());
        commands.into_iter().map(std::slice::from_ref).collect()
    }

    fn texts(&self) -> Vec<&String> {
        let lines = Some(&self.commands).filter(|_| self.is_given_lines());
        self.skip.iter().chain(lines).collect()
    }

    fn step_placeholder(&self) -> Option<&'static str> {
        Some(SWEPT)
    }
}
