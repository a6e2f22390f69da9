//! The report of a clivet run, and all that is made from one.

mod model;

pub use model::*;
