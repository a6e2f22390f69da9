//! Suites and targets of clivet: their model, their strict loader and the built-in contracts.

pub mod checks;
mod error;
mod folder;
mod forms;
mod generated;
mod load;
mod matrix;
mod model;
mod one_run;
pub mod placeholder;
mod rule;
mod schema;
mod source;
mod target;

use std::path::Path;

use clivet_simulator::Script;

pub use error::{LoadError, Place, unknown};
pub use folder::{builtin_names, is_builtin};
pub use forms::{Form, List};
pub use generated::backoff::{Refusal, Retries};
pub use generated::{audit, explore};
pub use load::bound::{Arguments, Preparation};
pub use load::suite::Suite;
pub use model::case::{Case, CaseFile, Printed};
pub use model::contract::{
    Binding, BindingKind, Binds, Clause, Contract, FORMAT, Level, Mode, Proof,
};
pub use model::step::Step;
pub use model::{assertion, observation, step};
pub use one_run::OneRun;
pub use rule::{Nature, Rule};
pub use schema::{Decimal, Schema};
pub use source::{At, FILE_LIMIT, Source};
pub use target::{Known, Target};

/// Reads a device script, as strictly as a suite.
pub fn load_script(path: impl AsRef<Path>) -> Result<Script, LoadError> {
    let source = Source::read(path.as_ref())?;
    let script: Script = source.parse()?;
    match script.hidden_route() {
        Some(why) => Err(source.error_near(0, "route", why)),
        None => Ok(script),
    }
}
