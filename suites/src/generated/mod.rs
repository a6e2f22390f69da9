//! The small suites behind clivet's own commands.

pub mod explore;
