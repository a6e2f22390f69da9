//! The parameters of the named check `sweep`.

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};
use crate::placeholder;

/// The placeholder for the line of each command of a sweep, and the observation's member for what is known of it.
pub const SWEPT: &str = "swept";
/// The placeholder for the number of each run of a sweep, from 1.
pub const NUMBER: &str = "swept.number";

/// Runs the step once for each of some commands, with its line in `{swept}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sweep {
    /// A JSONPath into the observation that selects lists of words, a catalog's entries or the runs of an
    /// earlier sweep. Or one placeholder, whose value is a list of command lines.
    pub commands: String,
    /// A JSONPath that selects the commands which are known. Any other that `--help` shows is swept too.
    pub beyond: Option<String>,
    /// Commands to leave out, with those below them. A placeholder may hold a list of them.
    #[serde(default)]
    pub skip: Vec<String>,
    /// There may be no command, and a command need not work.
    #[serde(default)]
    pub optional: bool,
    /// A command that has waited this long is ended.
    pub patience: Option<Span>,
    /// A JSONPath, into a run's `exit`, `argv`, `stdout` and `device`, that selects something when the command did
    /// its job. The sweep tries arguments until it does. A command that never works leaves the case untested.
    pub works: Option<String>,
    /// Placeholders that each hold a command line, or a list of them. Such a line is used in place of guesses.
    /// The first names the binding to which a target can add lines.
    #[serde(default)]
    pub samples: Vec<String>,
    /// A placeholder that holds pairs: a regular expression for an argument's name, and the value to try.
    pub guesses: Option<String>,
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

    fn refusal(&self) -> Option<String> {
        let searches = !self.samples.is_empty() || self.guesses.is_some();
        (searches && self.works.is_none()).then(|| "`samples` and `guesses` need `works`".into())
    }

    fn selections(&self) -> Vec<&[String]> {
        let commands = Some(&self.commands).filter(|_| !self.is_given_lines());
        let paths = commands.into_iter().chain(&self.beyond);
        paths.map(std::slice::from_ref).collect()
    }

    fn paths(&self) -> Vec<&String> {
        self.works.iter().collect()
    }

    fn texts(&self) -> Vec<&String> {
        let lines = Some(&self.commands).filter(|_| self.is_given_lines());
        let texts = self.skip.iter().chain(&self.samples);
        texts.chain(&self.guesses).chain(lines).collect()
    }

    fn step_placeholders(&self) -> &'static [&'static str] {
        &[SWEPT, NUMBER]
    }

    fn reads_output(&self) -> bool {
        true
    }
}
