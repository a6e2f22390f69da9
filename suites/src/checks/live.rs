//! The parameters of the named check `live`.

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};

/// Lines of a stream are written as they happen, not held back.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Live {
    pub clause: Option<String>,
    /// Each is in a notification of the device, and `within` later in a whole line of stdout.
    pub texts: Vec<String>,
    pub within: Option<Span>,
    /// The first whole line comes at least this long before the program ends.
    pub lead: Option<Span>,
}

impl Parameters for Live {
    fn kind(&self) -> Kind {
        Kind::Reads
    }

    fn refusal(&self) -> Option<String> {
        let is_incomplete =
            self.texts.is_empty() != self.within.is_none() || self.within.or(self.lead).is_none();
        is_incomplete.then(|| "`live` needs `texts` with `within`, or `lead`".into())
    }

    fn clauses(&self) -> Vec<&String> {
        self.clause.iter().collect()
    }

    fn texts(&self) -> Vec<&String> {
        self.texts.iter().collect()
    }

    fn reads_output(&self) -> bool {
        true
    }
}
