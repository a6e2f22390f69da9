//! The simulator, driven over real sockets.

mod answers;
mod client;
mod faults;
mod handle;
mod library;
mod limits;
mod methods;
mod scripts;
