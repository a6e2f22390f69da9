//! What the machine has left to give, and whether it ran short.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fmt};

use rustix::process::{self, Rlimit, Signal, getrlimit, setrlimit};

use super::sys;
use crate::observation::{Ending, Run};

/// A measurement is good for this long.
pub const FRESH: Duration = Duration::from_millis(50);

/// What overlapping programs can use up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Processes,
    Memory,
    Disk,
}

impl Resource {
    pub(super) const ALL: [Self; 3] = [Self::Processes, Self::Memory, Self::Disk];

    /// What is set aside for each session, in threads or bytes.
    pub(super) fn share(self) -> u64 {
        match self {
            Self::Processes => 24,
            Self::Memory => 24 << 20,
            Self::Disk => 4 << 20,
        }
    }

    pub(super) fn free(self) -> Option<u64> {
        match self {
            Self::Processes => sys::free_tasks(),
            Self::Memory => sys::free_memory(),
            Self::Disk => {
                let disk = rustix::fs::statvfs(env::temp_dir()).ok();
                // A file system that has no size of its own reports no blocks.
                let sized = disk.filter(|disk| disk.f_blocks > 0);
                sized.map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
            }
        }
    }

    /// With less than this, of `at_first`, the next program may not get what it needs.
    fn reserve(self, at_first: u64) -> u64 {
        (at_first / 4).clamp(2 * self.share(), 64 * self.share())
    }

    /// How programs say that they could not get it, in lower case.
    fn complaints(self) -> &'static [&'static str] {
        match self {
            Self::Processes => &[
                "cannot fork",
                "can't start new thread",
                "failed to create new os thread",
                "resource temporarily unavailable",
            ],
            Self::Memory => &["cannot allocate memory", "memoryerror", "out of memory"],
            Self::Disk => &["enospc", "no space left on device", "quota exceeded"],
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Processes => "processes",
            Self::Memory => "memory",
            Self::Disk => "disk space",
        })
    }
}

struct Monitor {
    at_first: [Option<u64>; 3],
    measured: Option<Instant>,
    /// The latest measurement that found something low.
    low: Option<(Instant, Resource)>,
}

static MONITOR: Mutex<Monitor> = Mutex::new(Monitor {
    at_first: [None; 3],
    measured: None,
    low: None,
});

fn monitor() -> MutexGuard<'static, Monitor> {
    MONITOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Measures, unless that was just done, and tells whether anything is low.
pub fn observe() -> bool {
    let (mut monitor, now) = (monitor(), Instant::now());
    if monitor.measured.is_none_or(|at| now > at + FRESH) {
        monitor.measured = Some(now);
        for (index, resource) in Resource::ALL.into_iter().enumerate() {
            if let Some(free) = resource.free()
                && free < resource.reserve(*monitor.at_first[index].get_or_insert(free))
            {
                monitor.low = Some((now, resource));
            }
        }
    }
    monitor
        .low
        .is_some_and(|(at, _)| monitor.measured == Some(at))
}

/// What a run may have lacked through no fault of its own. Ask as soon as it has ended.
pub fn shortage(run: &Run) -> Option<Resource> {
    if run.ending != Ending::Exit(0) {
        // What it ran out of may have lasted until a moment ago.
        monitor().measured = None;
    }
    observe();
    let measured = monitor().low.filter(|&(at, _)| at + FRESH >= run.started);
    let streams = [&run.stderr, &run.stdout].map(|stream| {
        const LAST_WORDS: usize = 4 << 10;
        let end = stream.end();
        String::from_utf8_lossy(&end[end.len().saturating_sub(LAST_WORDS)..]).to_lowercase()
    });
    let is_said = |words: &&str| streams.iter().any(|text| text.contains(words));
    let mut resources = Resource::ALL.into_iter();
    let said = resources.find(|resource| resource.complaints().iter().any(is_said));
    // The kernel kills a process to get memory back, and a shell reports that as an exit.
    let kill = Signal::KILL.as_raw();
    let killed = [Ending::Signal(kill), Ending::Exit(128 + kill as u8)].contains(&run.ending);
    said.or(measured.map(|(_, resource)| resource))
        .or(killed.then_some(Resource::Memory))
}

static ORIGINAL_OPEN_FILES: OnceLock<u64> = OnceLock::new();

pub fn open_file_limit() -> u64 {
    let limit = getrlimit(process::Resource::Nofile);
    limit.current.unwrap_or(u64::MAX)
}

/// For the command alone: a library must leave the limits of its host as they are.
pub fn raise_open_file_limit() {
    const ENOUGH: u64 = 10_240;
    let (original, limit) = (open_file_limit(), getrlimit(process::Resource::Nofile));
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(ENOUGH);
    let raised = Rlimit {
        current: Some(wanted),
        ..limit
    };
    if wanted > original && setrlimit(process::Resource::Nofile, raised).is_ok() {
        ORIGINAL_OPEN_FILES.get_or_init(|| original);
    }
}

/// The limit that tested programs get, if ours was raised.
pub fn original_open_file_limit() -> Option<u64> {
    ORIGINAL_OPEN_FILES.get().copied()
}
