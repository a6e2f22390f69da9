//! The Rust API.

pub mod assert;
pub mod harness;
mod text;
