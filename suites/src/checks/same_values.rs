//! The parameters of the named check `same-values`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};

/// The JSON on stdout has the same values as when the step runs without its `env`, `tty` and `stdin`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SameValues {
    pub clause: Option<String>,
    /// Only a changed number can fail the step.
    pub texts_only_warn: bool,
}

impl Parameters for SameValues {
    fn kind(&self) -> Kind {
        Kind::Runs
    }

    fn clauses(&self) -> Vec<&String> {
        self.clause.iter().collect()
    }

    fn reads_output(&self) -> bool {
        true
    }
}
