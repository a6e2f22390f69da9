//! The small suites behind clivet's own commands.

mod backoff;
pub mod explore;
mod pace;
