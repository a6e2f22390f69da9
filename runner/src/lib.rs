//! The conformance harness for command-line programs that scripts and agents drive.
//!
//! A [`Suite`] and a [`Target`] make a [`Plan`], and [`run`] turns that into a [`Report`].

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
mod options;
mod plan;
mod process;
mod program;
mod project;
mod toml_line;

pub use api::{assert, harness};
pub use clivet_reports::{self as reports, Report};
pub use clivet_simulator::{self as simulator, Script, Simulator};
pub use clivet_suites::{self as suites, Suite, Target};
pub use engine::run;
pub use error::Error;
pub use plan::{Options, Plan, Rerun};

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct ManualExamples;
