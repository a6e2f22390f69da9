//! The report of a clivet run, and all that is made from one.

mod audit;
pub mod certificate;
pub mod diff;
mod file;
mod github;
#[cfg(feature = "html")]
mod html;
mod json;
mod junit;
mod known;
mod markdown;
mod merge;
mod model;
mod render;
mod summary;
pub mod terminal;
mod text;
mod verdict;
mod words;

pub use file::{LoadError, write_private, write_public};
pub use json::{write_inert, write_json};
pub use known::{case_matches, count_matches};
pub use merge::{MergeError, merge};
pub use model::*;
pub use render::{Kind, UnknownKind, render};
pub use text::visible;
pub use words::shell_line;
