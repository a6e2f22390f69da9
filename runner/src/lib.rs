//! The conformance harness for command-line programs that scripts and agents drive.

#[doc(hidden)]
pub mod json;
