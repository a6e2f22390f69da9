//! Suites and targets of clivet: their model, their strict loader and the built-in contracts.

mod error;
mod folder;
mod schema;
mod source;

pub use error::{LoadError, Place, unknown};
pub use folder::builtin_names;
pub use schema::Schema;
pub use source::{At, FILE_LIMIT, Source};
