//! Reads a suite, and checks it as a whole before anything runs.

pub mod bound;
pub mod suite;
pub mod validate;
