//! Suites and targets of clivet: their model, their loader and the built-in contracts.
