//! The parameters of the named check `catalog`, for a program that lists its own commands.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};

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

impl Parameters for Catalog {
    fn kind(&self) -> Kind {
        Kind::Reads
    }

    fn judges(&self) -> bool {
        false
    }

    fn paths(&self) -> Vec<&String> {
        let own = [&self.entries, &self.path].into_iter();
        own.chain(self.fields.values()).collect()
    }

    fn texts(&self) -> Vec<&String> {
        self.find.values().flatten().collect()
    }

    fn reads_output(&self) -> bool {
        true
    }
}
