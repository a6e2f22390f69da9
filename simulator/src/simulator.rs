//! The handle on a running simulator.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    sync::{Arc, Mutex, OnceLock},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    backend,
    faults::Hangup,
    hub::Hub,
    journal::Entry,
    message::Request,
    net::{Link, ListenError, Listener, Port, TrustFiles},
    recording::Recording,
    script::Script,
    server::{self, Direction, Server},
    sync::lock,
};

/// The longest that `settle` waits for a client that keeps on sending.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);

const STANDALONE_JOURNAL: usize = 256 << 10;

/// Why a simulator could not start or change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The script cannot be played, for this reason.
    #[error("bad device script: {0}")]
    Script(String),
    /// A port or a Unix socket could not be opened.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address or the path.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The system refused a thread.
    #[error("cannot start the simulator's threads: {0}")]
    Runtime(io::Error),
    /// The certificate of the throwaway authority could not be made or written.
    #[error("cannot write the simulator's CA certificate: {0}")]
    Authority(io::Error),
}

impl From<ListenError> for Error {
    fn from(ListenError { address, cause }: ListenError) -> Self {
        Self::Listen { address, cause }
    }
}

/// An address that is held for a simulator, so that its script can name it.
pub struct Reserved {
    port: Port,
    trust: OnceLock<Arc<TrustFiles>>,
    alone: bool,
}

/// A running simulator. It stops when dropped.
pub struct Simulator {
    server: Arc<Server>,
    listener: Arc<Listener>,
    trust: OnceLock<Arc<TrustFiles>>,
    /// The first script, with every later change merged in.
    script: Mutex<Script>,
}

/// The files are written on first use.
fn trust_files(held: &OnceLock<Arc<TrustFiles>>) -> Result<&TrustFiles, Error> {
    let files = TrustFiles::shared().map_err(Error::Authority)?;
    Ok(held.get_or_init(|| files))
}

macro_rules! addresses {
    () => {
        /// `http://HOST:PORT`, with no slash at the end.
        pub fn url(&self) -> String {
            format!("http://{}", self.address())
        }

        /// `https://HOST:PORT`, on the same port. A client must trust [`Self::ca`].
        pub fn https_url(&self) -> String {
            format!("https://{}", self.address())
        }

        /// The URL of Core's WebSocket.
        pub fn ws_url(&self) -> String {
            format!("ws://{}/api/v0.1", self.address())
        }

        /// A PEM file with the certificate of the throwaway authority. It lasts as long as the simulator.
        pub fn ca(&self) -> Result<&Path, Error> {
            Ok(&trust_files(&self.trust)?.pem)
        }
    };
}

impl Reserved {
    /// Where the simulator will listen.
    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    addresses!();

    /// Sets the simulator up to be the only one of its process, and to run for long. It gets one
    /// thread, as more would only contend for it, and its journal keeps the newest 256 KiB.
    pub fn standalone(self) -> Self {
        Self {
            alone: true,
            ..self
        }
    }

    /// Starts the simulator on this address.
    pub fn start(self, script: Script) -> Result<Simulator, Error> {
        let hub = Hub::new(self.alone).map_err(Error::Runtime)?;
        hub.state().journal.window = self.alone.then_some(STANDALONE_JOURNAL);
        let backends = backend::all(&hub, self.address());
        let server = Server::start(hub, self.address(), backends);
        let serving = Arc::clone(&server);
        let listener = Listener::new(self.port, move |peer, socket| {
            server::accept(&serving, peer, socket)
        });
        let simulator = Simulator {
            server,
            listener: Arc::new(listener),
            trust: self.trust,
            script: Mutex::default(),
        };
        (simulator.hub()).spawn(Arc::clone(&simulator.listener).accept_for_ever());
        simulator.change(script)?;
        Ok(simulator)
    }
}

impl Simulator {
    /// Starts a simulator on a free loopback port. This works inside and outside a tokio runtime.
    pub fn start(script: Script) -> Result<Self, Error> {
        Self::reserve()?.start(script)
    }

    /// Takes a free loopback port, which refuses connections until the simulator starts.
    pub fn reserve() -> Result<Reserved, Error> {
        Self::reserve_at((Ipv4Addr::LOCALHOST, 0).into())
    }

    /// Takes this address. With port 0, the system picks a free one.
    pub fn reserve_at(address: SocketAddr) -> Result<Reserved, Error> {
        Ok(Reserved {
            port: Port::bind(address)?,
            trust: OnceLock::new(),
            alone: false,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    addresses!();

    /// With `intercept`, the proxy and CA variables of every common runtime. Otherwise none.
    /// An empty value clears a variable such as `NO_PROXY`.
    pub fn environment(&self) -> Vec<(String, String)> {
        let intercepts = lock(&self.script).intercept == Some(true);
        let files = self.trust.get().filter(|_| intercepts);
        files
            .map(|files| files.environment(self.address()))
            .unwrap_or_default()
    }

    fn hub(&self) -> &Hub {
        &self.server.hub
    }

    /// The zero of the journal's times.
    pub fn epoch(&self) -> Instant {
        self.hub().state().epoch
    }

    /// All that has happened so far. Call [`Self::settle`] first, to be sure of what was just sent.
    pub fn journal(&self) -> Vec<Entry> {
        self.journal_from(0)
    }

    /// The journal without its first entries.
    pub fn journal_from(&self, first: usize) -> Vec<Entry> {
        let journal = &self.hub().state().journal;
        journal.entries().skip(first).cloned().collect()
    }

    /// How many entries the journal has.
    pub fn journal_length(&self) -> usize {
        self.hub().state().journal.entries().len()
    }

    /// From now on, keeps only the newest entries that fit in about this many bytes.
    pub fn limit_journal(&self, bytes: usize) {
        self.hub().state().journal.window = Some(bytes);
    }

    /// When the first connection came.
    pub fn first_contact(&self) -> Option<Instant> {
        self.hub().state().first_contact
    }

    /// Shows `observer` the entries so far, then each new one as it happens. The simulator waits
    /// for it, so it must be quick and must not call the simulator.
    pub fn observe(&self, observer: impl Fn(&Entry) + Send + Sync + 'static) {
        let journal = &mut self.hub().state().journal;
        journal.entries().for_each(&observer);
        journal.observers.push(Box::new(observer));
    }

    /// Lets `director` decide, ahead of the script, what happens to each HTTP request and upgrade.
    /// It sees them in the journal's order, and other requests wait for it.
    #[doc(hidden)]
    pub fn direct(&self, director: impl FnMut(&Request) -> Direction + Send + 'static) {
        *lock(&self.server.director) = Some(Box::new(director));
    }

    /// Replaces the keys that `script` gives. The simulator's state survives.
    pub fn change(&self, script: Script) -> Result<(), Error> {
        let mut current = lock(&self.script);
        let change = loaded(script).map_err(Error::Script)?;
        let mut whole = current.clone();
        whole.merge(change.clone());
        self.follow(&mut current, whole, change)
    }

    /// Replaces the whole script, so the keys that `script` lacks return to their defaults.
    /// The simulator's state survives.
    pub fn replace(&self, script: Script) -> Result<(), Error> {
        let mut current = lock(&self.script);
        let whole = loaded(script).map_err(Error::Script)?;
        let change = whole.change_from(&current);
        self.follow(&mut current, whole, change)
    }

    fn follow(&self, current: &mut Script, whole: Script, change: Script) -> Result<(), Error> {
        if whole.intercept == Some(true) {
            let files = trust_files(&self.trust)?;
            files.add_runtime_files().map_err(Error::Authority)?;
        }
        self.server
            .configure(&whole, change)
            .map_err(Error::Script)?;
        *current = whole;
        let _runtime = self.hub().runtime.enter();
        if current.listen == Some(false) {
            self.listener.close()?;
            self.disconnect(Hangup::Close);
        } else {
            self.listener.open(current.unix.as_deref())?;
        }
        Ok(())
    }

    /// Sends a notification now. Null params are left out.
    pub fn notify(&self, method: &str, params: Value) {
        self.hub().state().notify(method, params);
    }

    /// Params that Core might send with this notification. Null for one that has none, or is unknown.
    pub fn typical_params(&self, method: &str) -> Value {
        self.server.typical_params(method).unwrap_or_default()
    }

    /// Scans a token that holds `text`, as if someone had tapped it on a reader.
    pub fn tap(&self, text: &str) {
        self.server.tap(text);
    }

    /// Ends every open connection.
    pub fn disconnect(&self, how: Hangup) {
        self.hub().state().audience.hang_up(how.into());
    }

    /// In words, each fault and emit that had to fire and never did, in this script or an earlier one.
    /// Also each key for the simulated Core, if that never answered.
    pub fn unfired(&self) -> Vec<String> {
        self.hub().state().unfired()
    }

    /// In words and with remedies, why what clients did cannot be judged: a refused certificate,
    /// an unknown protocol, a refused tunnel, a real server out of reach, or a limit of the simulator's own.
    pub fn obstacles(&self) -> Vec<String> {
        self.hub().state().standing_obstacles()
    }

    /// Returns once all that clients have sent so far is in the journal, or after five seconds.
    pub fn settle(&self) {
        let deadline = Instant::now() + SETTLE_LIMIT;
        let mut links = self.links();
        loop {
            links.retain(|link| !link.is_quiet());
            if links.is_empty() || Instant::now() >= deadline {
                return;
            }
            thread::sleep(Duration::from_micros(100));
        }
    }

    /// Whether a client has sent something that is not handled yet.
    pub fn is_busy(&self) -> bool {
        self.links().iter().any(|link| !link.is_quiet())
    }

    /// The open connections, with those that the kernel still held.
    fn links(&self) -> Vec<Arc<Link>> {
        let _runtime = self.hub().runtime.enter();
        self.listener.accept_waiting();
        self.hub().state().audience.links()
    }
}

/// Checks a script that may have been built in Rust, and loads its recording.
fn loaded(mut script: Script) -> Result<Script, String> {
    script.check()?;
    if let (Some(path), None) = (&script.replay, &script.recording) {
        script.recording = Some(Recording::load(path).map_err(|error| error.to_string())?);
    }
    Ok(script)
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.listener.release();
        self.hub().stop();
        // The runtime drops the stopped tasks later, and until then a client would find its connection open.
        let links = self.hub().state().audience.links();
        links.iter().for_each(|link| link.sever(Hangup::Close));
    }
}
