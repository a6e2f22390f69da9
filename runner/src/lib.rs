//! The conformance harness for command-line programs that scripts and agents drive.
//!
//! - [`assert`] chains clivet's checks on a command that you run with `assert_cmd`.
//! - [`harness`] turns a whole suite into Rust tests.
//! - [`Simulator`] is a server that misbehaves as its [`Script`] says.
//!
//! The default feature `cli` builds the `clivet` command. Tests need none of it.

#![warn(missing_docs)]
// Much of the engine serves only the commands.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod case;
mod checks;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod evidence;
#[cfg(feature = "cli")]
mod explore;
#[doc(hidden)]
pub mod framing;
#[cfg(feature = "cli")]
mod init;
mod judge;
mod observation;
#[allow(missing_docs, reason = "only `internals` exports these")]
mod options;
#[allow(missing_docs, reason = "only `internals` exports these")]
mod plan;
mod process;
mod program;
mod project;
mod toml_line;

pub use api::{assert, harness};
pub use clivet_reports::Report;
pub use clivet_simulator::{self as simulator, Script, Simulator};
pub use error::Error;

/// The parts of a [`Report`].
pub mod reports {
    pub use clivet_reports::{
        AuditCell, AuditRow, AuditTable, Backoff, CaseReport, CaseStatus, ClauseReport,
        ClauseStatus, Excerpt, Finding, KnownReport, Lane, Level, Mark, Moment, ProgramInfo,
        Report, Scope, Severity, Shape, Shard, StepEvidence, StreamEvidence, SuiteInfo, Unbound,
        Verdict,
    };
}

/// For the project's own tests. No part of the API.
#[doc(hidden)]
pub mod internals {
    pub use crate::engine::run;
    pub use crate::options::Options;
    pub use crate::plan::Plan;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct ManualExamples;
