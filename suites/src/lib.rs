//! Suites and targets of clivet: their model, their strict loader and the built-in contracts.

pub mod assertion;
pub mod backoff;
mod bound;
mod case;
pub mod catalog;
mod contract;
mod error;
pub mod explore;
mod folder;
mod forms;
mod matrix;
pub mod observation;
mod one_run;
pub mod pacing;
pub mod paging;
pub mod placeholder;
mod rules;
mod schema;
mod source;
pub mod step;
mod suite;
mod target;
mod validate;

use std::path::Path;

use clivet_simulator::Script;

pub use bound::Arguments;
pub use case::{Case, CaseFile};
pub use contract::{Binding, BindingKind, Binds, Clause, Contract, FORMAT, Level, Mode, Proof};
pub use error::{LoadError, Place, unknown};
pub use folder::builtin_names;
pub use forms::{Form, List};
pub use one_run::OneRun;
pub use rules::{RULES, rule_ids};
pub use schema::Schema;
pub use source::{At, FILE_LIMIT, Source};
pub use step::Step;
pub use suite::Suite;
pub use target::{Known, Target};

/// Reads a device script, as strictly as a suite.
pub fn load_script(path: impl AsRef<Path>) -> Result<Script, LoadError> {
    Source::read(path.as_ref())?.parse()
}
