//! What a caller chooses for one run, besides the suite and the target.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clivet_reports::Shard;
use clivet_simulator::Script;

use crate::process::guard::Allowances;
use crate::process::scratch::Workdir;

#[derive(Clone, Default)]
pub struct Options {
    /// In place of the target's command. Its paths start from the working folder.
    pub command: Vec<OsString>,
    /// In place of the target's.
    pub workdir: Option<PathBuf>,
    /// Variables on top of the target's. As in `command`, only `{sim.*}` expands.
    pub env: Vec<(String, String)>,
    /// Run once, here, in the caller's environment and with no time limit of clivet's own.
    pub in_place: bool,
    /// Globs over case ids. None selects every case.
    pub cases: Vec<String>,
    /// Only the cases of this file run, under the suite's contract.
    pub case_file: Option<PathBuf>,
    /// The only ids that may run.
    pub only: Option<HashSet<String>>,
    pub shard: Option<Shard>,
    /// The most cases at once.
    pub jobs: Option<usize>,
    pub keep_scratch: bool,
    pub strict: bool,
    /// The report will be saved, so it needs the program's digest and the evidence of passing cases too.
    pub saved: bool,
    /// The files that the command will write, which must not be among those that it reads.
    pub outputs: Vec<PathBuf>,
    /// Answers and faults that lie under every case's own. Only `{sim.*}` expands in it.
    pub sim: Option<Script>,
    /// The file that `sim` was read from.
    pub script_file: Option<PathBuf>,
    /// What a program may do although its contract asks for the guard.
    pub allow: Allowances,
    /// The program starts in this copy of the caller's own folders, with the caller's variables.
    pub mirror: Option<Workdir>,
    /// Given when the changed results of saved audits are to be accepted.
    pub accepted: Option<Accepted>,
    pub rerun: Rerun,
    pub on_trial: OnTrial,
}

/// The words of a command line that repeats this run.
#[derive(Clone, Debug, Default)]
pub struct Rerun {
    pub before: Vec<String>,
    /// Given when the command takes `--case`, which goes between the two parts.
    pub after: Option<Vec<String>>,
}

/// Hears how many trials of a named check have ended, and how many there are.
#[derive(Clone, Default)]
pub struct OnTrial(Arc<Mutex<Option<Listener>>>);

type Listener = Box<dyn Fn(usize, usize) + Send>;

impl OnTrial {
    pub fn listen(&self, listener: impl Fn(usize, usize) + Send + 'static) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(listener));
    }

    pub fn call(&self, done: usize, total: usize) {
        let listener = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        listener.iter().for_each(|listener| listener(done, total));
    }
}

/// Collects the new text of each saved result that a run finds changed.
#[derive(Clone, Default)]
pub struct Accepted(Arc<Mutex<Vec<Change>>>);

pub struct Change {
    /// The id of the case that found it.
    pub case: String,
    pub file: PathBuf,
    pub text: String,
}

impl Accepted {
    pub fn add(&self, change: Change) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(change);
    }

    pub fn take(&self) -> Vec<Change> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
