//! The parameters of the named check `paging`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::LoadError;
use crate::forms::List;
use crate::load::validate::Validator;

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

impl Paging {
    pub fn selections(&self) -> [&List<String>; 3] {
        [&self.items, &self.next, &self.whole]
    }

    pub(crate) fn validate(&self, validator: &mut Validator) -> Result<(), LoadError> {
        if self.then.is_empty() {
            return Err(validator.refuse("paging", "`paging` needs words in `then`"));
        }
        for paths in self.selections() {
            validator.selection(paths)?;
        }
        validator.declare([CURSOR.to_owned()])?;
        self.then.iter().try_for_each(|word| validator.text(word))
    }
}
