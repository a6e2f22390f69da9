//! Starts programs, watches them and ends them. Nothing here judges or prints.

mod child;
mod descendants;
pub mod foreground;
pub mod gate;
pub mod guard;
mod input;
pub mod interrupt;
pub mod launch;
pub mod named_paths;
mod pipes;
pub mod port;
mod protocol;
mod resources;
pub mod scratch;
pub mod seats;
mod spawn;
pub mod streams;
pub mod supervisor;
mod sys;
pub mod tree;
mod watch;

pub use resources::{raise_open_file_limit, shortage};
pub use watch::run;
