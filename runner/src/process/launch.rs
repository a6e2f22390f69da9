//! How a process is to be started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clivet_suites::step::{self, Reader};

use super::guard::Rules;
use crate::observation::Wants;

#[derive(Clone, Default)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// With a folder the program is isolated, and `env` is all that it gets. Without, it runs as clivet's caller would run it.
    pub folder: Option<PathBuf>,
    pub env: BTreeMap<OsString, OsString>,
    /// The scratch folder, which is removed even if clivet is killed.
    pub scratch: Option<PathBuf>,
    pub guard: Option<Rules>,
    pub stdin: Input,
    /// For stdin, stdout and stderr.
    pub terminal: [bool; 3],
    pub reader: Reader,
    pub signal: Option<step::Signal>,
    pub timeout: Option<Duration>,
    /// Reaching `timeout` is no hang.
    pub endless: bool,
    /// A teardown may finish after Ctrl-C, if it is quick.
    pub survives_interrupt: bool,
    /// For stdout and stderr.
    pub wants: [Wants; 2],
}

#[derive(Clone, Default)]
pub enum Input {
    #[default]
    Empty,
    Inherited,
    Text {
        bytes: Vec<u8>,
        stay_open: bool,
    },
}

/// Told about a running process, every few milliseconds at first and then every tick.
pub trait Watcher {
    /// It has finished starting up and waits for something.
    fn waiting(&mut self) {}

    /// After that, whether it is at work again while others wait to be started.
    fn working(&mut self, _: bool) {}

    /// Whether work is being done for it, which counts as its own.
    fn is_being_served(&self) -> bool {
        false
    }

    /// Whether to end it now.
    fn dismiss(&mut self) -> bool {
        false
    }
}
