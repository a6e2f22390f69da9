//! Starts programs, watches them and ends them. Nothing here judges or prints.

pub mod gate;
pub mod interrupt;
mod pipes;
pub mod process;
pub mod scratch;
pub mod seats;
mod spawn;
pub mod streams;
pub mod tree;
mod watch;

pub use spawn::{raise_open_file_limit, without_forks};
pub use watch::run;
