//! The parameters of the named checks `catalog` and `sweep`, for a program that lists its own commands.

use std::collections::BTreeMap;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

/// The placeholder that holds the words of each command of a sweep.
pub const SWEPT: &str = "swept";

/// Reads stdout as a list of commands, into the observation's `catalog`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    /// A JSONPath, from stdout, that selects each entry.
    pub entries: String,
    /// A JSONPath, from one entry, to the command's words. A binding may be `{ keys-except = [...] }` instead.
    pub path: String,
    /// Further members of each entry, each a JSONPath from it.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// Command lines whose entries to look up.
    #[serde(default)]
    pub find: BTreeMap<String, Vec<String>>,
}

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

impl Catalog {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.entries, &self.path]
            .into_iter()
            .chain(self.fields.values())
    }
}
