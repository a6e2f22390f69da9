//! The report of a clivet run, and all that is made from one.

mod file;
mod github;
mod json;
mod junit;
mod known;
mod markdown;
mod model;
mod render;
mod summary;
pub mod terminal;
mod text;
mod verdict;
mod words;

pub use file::{LoadError, write_private};
pub use known::case_matches;
pub use model::*;
pub use render::{Kind, UnknownKind, render};
pub use text::visible;
