//! The parameters of the named check `paging`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};
use crate::forms::List;

/// The placeholder that holds the latest cursor.
pub const CURSOR: &str = "cursor";

/// Following a list's cursors gives each of its items once.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    pub clause: Option<String>,
    /// Selects each item of a page.
    pub items: List<String>,
    /// Selects the cursor of the next page. The last page has none, null or an empty text.
    pub next: List<String>,
    /// Words added to `run` for the later pages. They may use `{cursor}`.
    pub then: Vec<String>,
    /// Selects each item of the whole list, from an earlier step.
    pub whole: List<String>,
}

impl Parameters for Paging {
    fn kind(&self) -> Kind {
        Kind::Runs
    }

    fn refusal(&self) -> Option<String> {
        self.then
            .is_empty()
            .then(|| "`paging` needs words in `then`".into())
    }

    fn clauses(&self) -> Vec<&String> {
        self.clause.iter().collect()
    }

    fn selections(&self) -> Vec<&[String]> {
        vec![&self.items, &self.next, &self.whole]
    }

    fn texts(&self) -> Vec<&String> {
        self.then.iter().collect()
    }

    fn own_placeholder(&self) -> Option<&'static str> {
        Some(CURSOR)
    }
}
