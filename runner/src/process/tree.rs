//! Keeps track of everything that a case started, and ends it.
//!
//! A process group covers most of it. A daemon leaves its group, so on Linux clivet also adopts
//! orphans, and knows a case's by the scratch folder in their environment.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};

/// How long a process has between TERM and KILL.
pub const GRACE: Duration = Duration::from_millis(500);

static OPEN_CASES: Mutex<usize> = Mutex::new(0);
/// Ours, and those of the children that we had before any case: a script may start a server and then `exec` clivet.
static FOREIGN_SESSIONS: OnceLock<Vec<Pid>> = OnceLock::new();

/// The processes of one case. They end when this is dropped.
pub struct Tree {
    scratch: Option<PathBuf>,
    groups: Vec<Pid>,
    /// Pipes that a daemon still writes to. Closing them early would kill it.
    held_open: Vec<OwnedFd>,
}

/// What a step left running.
pub struct Remains {
    pub group: Option<Pid>,
    pub pipes: Vec<OwnedFd>,
}

impl Tree {
    pub fn new(scratch: Option<&Path>) -> Self {
        FOREIGN_SESSIONS.get_or_init(|| {
            let ours = process::getpid();
            #[cfg(target_os = "linux")]
            process::set_child_subreaper(Some(ours)).ok();
            let inherited = main_threads_children().into_iter();
            inherited.chain([ours]).filter_map(session_of).collect()
        });
        *OPEN_CASES.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        Self {
            scratch: scratch.map(Path::to_owned),
            groups: Vec::new(),
            held_open: Vec::new(),
        }
    }

    pub fn adopt(&mut self, remains: Remains) {
        self.groups.extend(remains.group);
        self.held_open.extend(remains.pipes);
    }

    fn owns(&self, orphan: Pid) -> bool {
        let Some(scratch) = &self.scratch else {
            return false;
        };
        let environment = fs::read(format!("/proc/{orphan}/environ")).unwrap_or_default();
        memchr::memmem::find(&environment, scratch.as_os_str().as_bytes()).is_some()
            || fs::read_link(format!("/proc/{orphan}/cwd"))
                .is_ok_and(|folder| folder.starts_with(scratch))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        end(&self.groups, |orphan| self.owns(orphan));
        let mut open = OPEN_CASES.lock().unwrap_or_else(PoisonError::into_inner);
        *open -= 1;
        if *open == 0 {
            end(&[], |_| true);
        }
    }
}

/// Ending a parent orphans its children, so this repeats until none is left.
fn end(groups: &[Pid], is_ours: impl Fn(Pid) -> bool) {
    let began = Instant::now();
    let mut warned = Vec::new();
    while began.elapsed() < GRACE * 4 {
        let orphans = living_orphans()
            .into_iter()
            .filter(|&orphan| is_ours(orphan));
        let mut living: Vec<Pid> = orphans.filter_map(group_of).collect();
        living.extend(groups.iter().filter(|&&group| has_members(group)));
        if living.is_empty() {
            return;
        }
        for group in living {
            if began.elapsed() > GRACE {
                signal_group(group, Signal::KILL);
            } else if !warned.contains(&group) {
                signal_group(group, Signal::TERM);
                warned.push(group);
            }
        }
        thread::sleep(Duration::from_millis(2));
    }
}

pub fn signal_group(group: Pid, signal: Signal) {
    // It fails only when the group is already gone.
    process::kill_process_group(group, signal).ok();
}

pub fn has_members(group: Pid) -> bool {
    let exists = || process::test_kill_process_group(group).is_ok();
    // The dead count as members until they are collected.
    exists() && {
        living_orphans();
        exists()
    }
}

/// Collects the adopted processes that have died, and returns the others.
pub fn living_orphans() -> Vec<Pid> {
    let foreign = FOREIGN_SESSIONS.get().map_or(&[][..], Vec::as_slice);
    let mut orphans = main_threads_children();
    orphans.retain(|&child| {
        session_of(child).is_some_and(|session| !foreign.contains(&session))
            && matches!(process::waitpid(Some(child), WaitOptions::NOHANG), Ok(None))
    });
    orphans
}

/// Orphans attach to the main thread.
fn main_threads_children() -> Vec<Pid> {
    let ours = process::getpid();
    children(Path::new(&format!("/proc/{ours}/task/{ours}")))
}

// Under init, or in a container, a session or group can be number 0. rustix's own calls assume that it cannot.
fn session_of(pid: Pid) -> Option<Pid> {
    // SAFETY: the call only reads a number.
    Pid::from_raw(unsafe { libc::getsid(pid.as_raw_pid()) }.max(0))
}

fn group_of(pid: Pid) -> Option<Pid> {
    // SAFETY: the call only reads a number.
    Pid::from_raw(unsafe { libc::getpgid(pid.as_raw_pid()) }.max(0))
}

fn children(task: &Path) -> Vec<Pid> {
    let listed = fs::read_to_string(task.join("children")).unwrap_or_default();
    listed
        .split_whitespace()
        .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
        .collect()
}

/// Whether any thread of a process or its descendants wants a core or the disk. Never, without `/proc`.
pub fn is_busy(pid: Pid) -> bool {
    let tasks = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    tasks.map(|task| task.path()).any(|task| {
        let stat = fs::read(task.join("stat")).unwrap_or_default();
        let state = memchr::memrchr(b')', &stat).and_then(|name_end| stat.get(name_end + 2));
        matches!(state, Some(b'R' | b'D')) || children(&task).into_iter().any(is_busy)
    })
}
