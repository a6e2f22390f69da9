//! Bounds how many sessions of one plan are open at once, cases and their trials together.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::resources::{self, Resource};
use super::scratch::Workdir;

const DEFAULT_JOBS: usize = 256;
/// Pipes, the device's sockets, and room to spare.
const FILES_PER_SESSION: u64 = 24;

pub struct Seats {
    /// What each session's scratch folder starts with.
    copied_bytes: u64,
    /// How much output may be held at once, beyond that of two sessions.
    spare_bytes: u64,
    /// How many sessions the machine's limits allow. A plan with one session never needs to know.
    affordable: OnceLock<u64>,
    count: Mutex<Count>,
    freed: Condvar,
}

struct Count {
    taken: u64,
    wanted: u64,
}

/// The right to keep a session open, until dropped.
pub struct Seat<'s>(&'s Seats);

impl Seats {
    /// As many as `jobs` asks for, if the limits on files, processes, memory and disk space allow.
    pub fn new(jobs: Option<usize>) -> Self {
        let wanted = jobs.unwrap_or(DEFAULT_JOBS) as u64;
        Self {
            copied_bytes: 0,
            spare_bytes: 6 << 20,
            affordable: OnceLock::new(),
            count: Mutex::new(Count { taken: 0, wanted }),
            freed: Condvar::new(),
        }
    }

    pub fn copying(self, workdir: Option<&Workdir>) -> Self {
        Self {
            copied_bytes: workdir.map_or(0, Workdir::bytes),
            ..self
        }
    }

    /// For sessions that spend most of their time waiting, and so need overlap more than they need to save memory.
    pub fn generous(self, is_generous: bool) -> Self {
        Self {
            spare_bytes: if is_generous {
                96 << 20
            } else {
                self.spare_bytes
            },
            ..self
        }
    }

    /// Says how much each run will print. All sessions together then hold a small multiple of that.
    pub fn expect_output(&self, bytes: u64) {
        const ALWAYS: u64 = 2;
        let mut count = self.count();
        count.wanted = count.wanted.min(ALWAYS + self.spare_bytes / bytes.max(1));
    }

    fn count(&self) -> MutexGuard<'_, Count> {
        self.count.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn affordable(&self) -> u64 {
        let sessions = |resource: Resource| {
            let share = match resource {
                // A program often writes as much as it was given.
                Resource::Disk => resource.share() + 2 * self.copied_bytes,
                _ => resource.share(),
            };
            Some(resource.free()? / share)
        };
        *self.affordable.get_or_init(|| {
            let by_files = resources::open_file_limit() / FILES_PER_SESSION;
            let others = Resource::ALL.into_iter().filter_map(sessions);
            others.fold(by_files, u64::min)
        })
    }

    /// Programs may need more than their share, so nothing joins them while the machine is running low.
    fn has_room(&self, count: &Count) -> bool {
        count.taken == 0
            || (count.taken < count.wanted
                && count.taken < self.affordable()
                && !resources::observe())
    }

    /// Until `may_overlap` holds, it waits for all other sessions to end.
    pub fn take(&self, may_overlap: impl Fn() -> bool) -> Seat<'_> {
        let mut count = self.count();
        while !self.has_room(&count) || (count.taken > 0 && !may_overlap()) {
            let waited = self.freed.wait_timeout(count, resources::FRESH);
            (count, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        count.taken += 1;
        Seat(self)
    }

    pub fn try_take(&self) -> Option<Seat<'_>> {
        let mut count = self.count();
        self.has_room(&count).then(|| {
            count.taken += 1;
            Seat(self)
        })
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.count().taken -= 1;
        self.0.freed.notify_one();
    }
}
