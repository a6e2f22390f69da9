//! A scriptable fault server for HTTP and WebSocket clients. It answers from routes, a recording,
//! a real server or a simulated Zaparoo Core, and can be a program's HTTPS proxy.
//!
//! ```
//! use clivet_simulator::{Fault, On, Script, Simulator};
//!
//! let script = Script::default().fault(Fault::on(On::Upgrade).times(2).status(429));
//! let device = Simulator::start(script)?;
//! // Point a client at `device.ws_url()`, then read `device.journal()`.
//! assert_eq!(device.unfired().len(), 1);
//! # Ok::<(), clivet_simulator::Error>(())
//! ```

#![warn(missing_docs)]

mod agenda;
mod backend;
mod cidr;
mod coding;
pub mod credentials;
mod faults;
mod headers;
mod hub;
mod journal;
mod json;
mod jsonrpc;
mod message;
mod net;
mod recording;
mod script;
mod server;
mod simulator;
mod span;
mod sync;
mod table;

pub use bytes::Bytes;
pub use faults::{Action, Coding, Fault, Hangup, On, RpcError};
pub use headers::HeaderTable;
pub use hyper::{HeaderMap, header};
pub use journal::{Entry, Event, Exchange, Layer};
pub use json::Json;
pub use message::{Headers, Message, Request, Response, Side};
pub use net::is_runtime_notice;
pub use recording::{Recorded, Recording, RecordingError};
pub use script::{Emit, Library, Lifecycle, Media, Profile, Role, Route, Script};
pub use server::Direction;
pub use simulator::{Error, Reserved, Simulator};
pub use span::{Launch, Skew, Span};

/// The manual's examples are compiled and run as tests.
#[cfg(doctest)]
#[allow(rustdoc::invalid_codeblock_attributes)] // `file=NAME` is for the tests of the manual.
#[doc = include_str!("../../docs/simulator.md")]
struct Manual;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn properties() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
