//! Finds the processes that a program started, and ends them.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal};

use super::sys;

/// How long a process has between TERM and KILL.
pub const GRACE: Duration = Duration::from_millis(500);
/// A process that waits for a dead disk cannot be ended at all.
const GIVE_UP: Duration = Duration::from_secs(2);

/// Three ways to find them. A daemon leaves its process group, so that alone is not enough.
#[derive(Default)]
pub struct Descendants {
    pub groups: Vec<Pid>,
    /// Every descendant of these is found, whatever it does.
    pub supervisors: Vec<Pid>,
    /// Where no supervisor can tell, a daemon is known by the scratch folder in its environment.
    pub scratch: Option<PathBuf>,
}

impl Descendants {
    /// Those that the system can list.
    pub fn listed(&self) -> Vec<Pid> {
        let adopted = self.supervisors.iter().flat_map(|&it| sys::descendants(it));
        let marked = self.scratch.iter().flat_map(|it| sys::started_in(it));
        adopted.chain(marked).collect()
    }

    pub fn exist(&self) -> bool {
        !self.listed().is_empty() || self.groups.iter().copied().any(has_members)
    }

    /// Each gets the signal once.
    pub fn signal(&self, signal: Signal) {
        // Each call fails only when its target is already gone.
        let others = self.listed().into_iter();
        for pid in others.filter(|&pid| !self.groups.iter().any(|&it| is_member(pid, it))) {
            process::kill_process(pid, signal).ok();
        }
        for &group in &self.groups {
            process::kill_process_group(group, signal).ok();
        }
        self.resume_supervisors();
    }

    /// A program may stop its parent, which could then neither report nor reap.
    pub fn resume_supervisors(&self) {
        for &supervisor in &self.supervisors {
            process::kill_process(supervisor, Signal::CONT).ok();
        }
    }

    /// Asks them to end, and kills those that have not after the grace period.
    pub fn end(&self) {
        self.signal(Signal::TERM);
        if !self.vanish_within(GRACE, || {}) {
            self.kill(|| {});
        }
    }

    /// One may start another as it dies, so this repeats until none is left. `reap` is called in between.
    pub fn kill(&self, reap: impl Fn()) {
        self.vanish_within(GIVE_UP, || {
            self.signal(Signal::KILL);
            reap();
        });
    }

    fn vanish_within(&self, limit: Duration, meanwhile: impl Fn()) -> bool {
        let began = Instant::now();
        while self.exist() {
            if began.elapsed() > limit {
                return false;
            }
            meanwhile();
            thread::sleep((began.elapsed() / 4).max(Duration::from_millis(1)));
        }
        true
    }
}

/// The dead do not count, though they stay in their group until they are reaped.
pub fn has_members(group: Pid) -> bool {
    process::test_kill_process_group(group).is_ok() && sys::has_living_member(group).unwrap_or(true)
}

fn is_member(pid: Pid, group: Pid) -> bool {
    // In a container a group can be number 0, which rustix's own call assumes that it cannot.
    // SAFETY: the call only reads a number.
    unsafe { libc::getpgid(pid.as_raw_pid()) == group.as_raw_pid() }
}
