//! Keeps a command that is run many times from changing the user's files and services.

mod named_files;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::named_files::NamedFiles;
use super::sys;

/// For the reason of a guarded run that did not work.
pub const ADVICE: &str = "it ran guarded, so it could write only in its scratch folders and connect only to its simulator; if it needs more, give --allow-write DIR, --allow-port N or --no-guard";

/// Writing to these changes no file. Locks between processes are made in `/dev/shm`.
const DEVICES: [&str; 9] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];
const DNS: u16 = 53;

/// What a guarded program may do, besides writing in its scratch folders and calling its simulator.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Allowances {
    /// Folders and files that it may change, and Unix sockets that it may connect to.
    pub write: Vec<PathBuf>,
    /// Ports that it may connect to, on any host.
    pub ports: Vec<u16>,
    /// There is no guard at all.
    pub everything: bool,
}

/// The guard of one plan.
pub struct Guard {
    writable: Vec<PathBuf>,
    ports: Vec<u16>,
}

/// All that one run may touch.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rules {
    pub(super) writable: Vec<OsString>,
    pub(super) ports: Vec<u16>,
}

impl Guard {
    pub fn new(allowed: &Allowances) -> Option<Self> {
        let writable = allowed.write.iter().flat_map(|path| path.canonicalize());
        // A port of another host is of no use without that host's address.
        let lookup = allowed.ports.first().map(|_| DNS);
        (!allowed.everything).then(|| Self {
            writable: writable.collect(),
            ports: allowed.ports.iter().copied().chain(lookup).collect(),
        })
    }

    /// `ports` are the run's own: its simulator's, and those that it was told to listen on.
    pub fn rules(&self, scratch: &Path, ports: impl IntoIterator<Item = u16>) -> Rules {
        let allowed = self.writable.iter().map(PathBuf::as_path);
        let writable = DEVICES.iter().map(Path::new).chain(allowed);
        Rules {
            writable: writable.chain([scratch]).map(Into::into).collect(),
            ports: self.ports.iter().copied().chain(ports).collect(),
        }
    }

    /// What this system could not guard, as a sentence for the report.
    pub fn gaps(&self) -> Option<String> {
        let kinds = sys::unconfined().join(", ");
        (!kinds.is_empty()).then(|| format!("this system could not guard: {kinds}"))
    }

    /// Notes the state of the files that `words` name. Relative paths start from `folder`.
    pub fn watch(
        &self,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
        folder: &Path,
    ) -> NamedFiles {
        NamedFiles::new(words, folder, &self.writable, sys::confines_writes())
    }
}
