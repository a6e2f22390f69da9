//! What a report shows of a run: redacted, and then shortened.

pub mod fields;
mod log;
pub mod redact;
mod text;
mod timeline;

pub use self::log::{Budget, Evidence};
