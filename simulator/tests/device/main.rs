//! The simulator, driven over real sockets.

mod answers;
mod bodies;
mod client;
mod curl;
mod faults;
mod handle;
mod intercept;
mod later_core;
mod library;
mod limits;
mod methods;
mod relay;
mod routes;
mod scripts;
