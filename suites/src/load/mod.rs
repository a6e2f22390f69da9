//! Reads a suite, and checks it as a whole before anything runs.

pub mod bound;
mod script_files;
mod hygiene;
pub mod suite;
pub mod validate;
