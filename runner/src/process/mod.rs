//! Starts programs, watches them and ends them. Nothing here judges or prints.

pub mod gate;
mod hook;
pub mod interrupt;
pub mod launch;
mod launcher;
mod pipes;
pub mod scratch;
pub mod seats;
mod spawn;
pub mod streams;
pub mod tree;
mod watch;
mod wire;

pub use hook::raise_open_file_limit;
pub use launcher::Nursery;
pub use spawn::without_forks;
pub use watch::run;
