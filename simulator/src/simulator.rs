//! The handle on a running device.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    Entry, Hangup, Script,
    device::Device,
    hub::Hub,
    transport::{Doors, Port},
};

/// The longest that `settle` waits for a client that keeps on sending.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);

const STANDALONE_JOURNAL: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("bad device script: {0}")]
    Script(String),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
    #[error("cannot start the simulator's threads: {0}")]
    Runtime(io::Error),
}

/// What the director decides for one request.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Direction {
    /// Sent in place of the backend's answer.
    pub response: Option<Arc<crate::Response>>,
    /// Applied as a script's rule would be, and journalled.
    pub fault: Option<crate::Fault>,
}

/// An address that is held for a device, so that its script can name it.
pub struct Reserved {
    port: Port,
    alone: bool,
}

/// A running device. It stops when dropped.
pub struct Simulator {
    hub: Arc<Hub>,
    doors: Arc<Doors>,
    address: SocketAddr,
}

macro_rules! urls {
    () => {
        /// `http://HOST:PORT`, with no slash at the end.
        pub fn url(&self) -> String {
            format!("http://{}", self.address())
        }

        /// The URL of Core's WebSocket.
        pub fn ws_url(&self) -> String {
            format!("ws://{}/api/v0.1", self.address())
        }
    };
}

impl Reserved {
    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    urls!();

    /// Sets the device up to be the only one of its process, and to run for long. It gets one
    /// thread, as more would only contend for it, and its journal keeps the newest 256 KiB.
    pub fn standalone(self) -> Self {
        Self {
            alone: true,
            ..self
        }
    }

    pub fn start(self, script: Script) -> Result<Simulator, Error> {
        let address = self.address();
        let mut device = Device::new(address, Instant::now());
        device.journal.window = self.alone.then_some(STANDALONE_JOURNAL);
        let hub = Hub::start(device, self.alone).map_err(Error::Runtime)?;
        let simulator = Simulator {
            doors: Doors::new(&hub, self.port),
            hub,
            address,
        };
        simulator.change(script)?;
        Ok(simulator)
    }
}

impl Simulator {
    /// Starts a device on a free loopback port. This works inside and outside a tokio runtime.
    pub fn start(script: Script) -> Result<Self, Error> {
        Self::reserve()?.start(script)
    }

    /// Takes a free loopback port, which refuses connections until the device starts.
    pub fn reserve() -> Result<Reserved, Error> {
        Self::reserve_at((Ipv4Addr::LOCALHOST, 0).into())
    }

    pub fn reserve_at(address: SocketAddr) -> Result<Reserved, Error> {
        Ok(Reserved {
            port: Port::bind(address)?,
            alone: false,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    urls!();

    /// The zero of the journal's times.
    pub fn epoch(&self) -> Instant {
        self.hub.device().epoch
    }

    pub fn journal(&self) -> Vec<Entry> {
        self.journal_from(0)
    }

    /// The journal without its first entries.
    pub fn journal_from(&self, first: usize) -> Vec<Entry> {
        let journal = &self.hub.device().journal;
        journal.entries().skip(first).cloned().collect()
    }

    pub fn journal_length(&self) -> usize {
        self.hub.device().journal.entries().len()
    }

    /// From now on, keeps only the newest entries that fit in about this many bytes.
    pub fn limit_journal(&self, bytes: usize) {
        self.hub.device().journal.window = Some(bytes);
    }

    /// When the first connection came.
    pub fn first_contact(&self) -> Option<Instant> {
        self.hub.device().first_contact
    }

    /// Shows `observer` the entries so far, then each new one as it happens. The device waits
    /// for it, so it must be quick and must not call the simulator.
    pub fn observe(&self, observer: impl Fn(&Entry) + Send + Sync + 'static) {
        let journal = &mut self.hub.device().journal;
        journal.entries().for_each(&observer);
        journal.observers.push(Box::new(observer));
    }

    /// Replaces the keys that `script` gives. The device's state survives.
    pub fn change(&self, script: Script) -> Result<(), Error> {
        self.hub.device().change(script).map_err(Error::Script)?;
        self.doors.follow_script()
    }

    /// Replaces the whole script, so the keys that `script` lacks return to their defaults.
    /// The device's state survives.
    pub fn replace(&self, script: Script) -> Result<(), Error> {
        self.hub.device().replace(script).map_err(Error::Script)?;
        self.doors.follow_script()
    }

    /// Sends a notification now. Null params are left out.
    pub fn notify(&self, method: &str, params: Value) {
        self.hub.device().notify(method, params);
    }

    /// Scans a token that holds `text`, as if someone had tapped it on a reader.
    pub fn tap(&self, text: &str) {
        self.hub.device().tap(text);
    }

    /// Ends every open connection.
    pub fn disconnect(&self, how: Hangup) {
        self.hub.device().audience.hang_up(how);
    }

    /// In words, each fault and emit that had to fire and never did, in this script or an earlier one.
    pub fn unfired(&self) -> Vec<String> {
        self.hub.device().unfired()
    }

    /// Returns once all that clients have sent so far is in the journal, or after five seconds.
    pub fn settle(&self) {
        let deadline = Instant::now() + SETTLE_LIMIT;
        self.doors.accept_waiting();
        let mut links = self.hub.device().audience.links();
        loop {
            links.retain(|link| !link.is_quiet());
            if links.is_empty() || Instant::now() >= deadline {
                return;
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.doors.shut();
        self.hub.stop();
    }
}
