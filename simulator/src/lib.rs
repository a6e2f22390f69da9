//! A simulated Zaparoo Core with scriptable faults.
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

pub mod credentials;
mod crypto;
mod device;
mod faults;
mod headers;
mod hub;
mod journal;
mod json;
mod library;
mod message;
mod recording;
mod rpc;
mod script;
mod simulator;
mod span;
mod table;
mod transport;

pub use bytes::Bytes;
pub use faults::{Action, Coding, Fault, Hangup, On, RpcError};
pub use headers::HeaderTable;
pub use hyper::{HeaderMap, header};
pub use journal::{Entry, Event, Exchange, Layer};
pub use json::Json;
pub use message::{Headers, Message, Request, Response, Side};
pub use recording::{Recorded, Recording, RecordingError};
pub use script::{Emit, Library, Lifecycle, Media, Profile, Role, Route, Script};
pub use simulator::{Direction, Error, Reserved, Simulator};
pub use span::{Launch, Skew, Span};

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
