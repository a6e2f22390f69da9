//! The zap and Respire suites, beyond their kill matrices.

mod language;
#[path = "../support/mod.rs"]
mod support;
