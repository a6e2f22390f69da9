//! The small suites behind clivet's own commands.

pub mod audit;
pub mod backoff;
pub mod explore;
mod hygiene;
mod pace;
