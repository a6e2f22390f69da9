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

mod crypto;
mod device;
mod faults;
mod hub;
mod journal;
mod json;
mod library;
mod rpc;
mod script;
mod simulator;
mod transport;

pub use journal::{Entry, Event, Headers, Layer, Side};
pub use json::Json;
pub use script::{
    Action, Emit, Fault, Hangup, Launch, Library, Lifecycle, Media, On, Profile, Role, Route,
    RpcError, Script, Skew, Span,
};
pub use simulator::{Error, Reserved, Simulator};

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
