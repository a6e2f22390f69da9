//! Reads a suite, and checks it as a whole before anything runs.

pub mod bound;
mod hygiene;
mod script_files;
pub mod suite;
pub mod validate;
