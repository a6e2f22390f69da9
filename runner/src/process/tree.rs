//! Keeps what the steps of a case left running until the case ends.

use std::mem;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

use super::descendants::Descendants;
use super::supervisor::Supervisor;
use super::sys;

/// The processes of one case. They end when this is dropped.
pub struct Tree {
    scratch: Option<PathBuf>,
    remains: Vec<Remains>,
}

/// What a step left running.
pub struct Remains {
    pub(super) group: Option<Pid>,
    /// The step's supervisor, if that still has descendants.
    pub(super) supervisor: Option<Supervisor>,
    /// It had no supervisor, so it may have left a daemon that nobody knows of.
    pub(super) unsupervised: bool,
    /// Pipes that a daemon still writes to. Closing them early would kill it.
    pub(super) _pipes: Vec<OwnedFd>,
}

impl Tree {
    pub fn new(scratch: Option<&Path>) -> Self {
        Self {
            scratch: scratch.map(Path::to_owned),
            remains: Vec::new(),
        }
    }

    pub fn adopt(&mut self, remains: Remains) {
        self.remains.push(remains);
    }

    /// Ends all that is still running. If there was any, a note says what.
    pub fn end(&mut self) -> Option<String> {
        let remains = mem::take(&mut self.remains);
        let supervisors = remains.iter().flat_map(|left| &left.supervisor);
        let unsupervised = remains.iter().any(|left| left.unsupervised);
        let descendants = Descendants {
            groups: remains.iter().filter_map(|left| left.group).collect(),
            supervisors: supervisors.map(Supervisor::pid).collect(),
            scratch: self.scratch.clone().filter(|_| unsupervised),
        };
        if !descendants.exist() {
            return None;
        }
        let listed = descendants.listed();
        let mut names: Vec<String> = listed
            .iter()
            .flat_map(|&it| sys::name_if_living(it))
            .collect();
        descendants.end();
        names.sort();
        names.dedup();
        let note = "clivet ended what the program had left running";
        match (&listed[..], &names[..]) {
            ([], _) => Some(note.to_owned()),
            (_, []) => None,
            _ => Some(format!("{note}: {}", names.join(", "))),
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.end();
    }
}
