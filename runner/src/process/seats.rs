//! Bounds how many sessions of one plan are open at once, cases and their trials together.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::raise_open_file_limit;

const DEFAULT_JOBS: usize = 256;
/// Pipes, the device's sockets, and room to spare.
const FILES_PER_SESSION: u64 = 24;

pub struct Seats {
    free: Mutex<usize>,
    freed: Condvar,
}

/// The right to keep a session open, until dropped.
pub struct Seat<'s>(&'s Seats);

impl Seats {
    /// As many as `jobs` asks for, if the limit on open files allows.
    pub fn new(jobs: Option<usize>) -> Self {
        let affordable =
            usize::try_from(raise_open_file_limit() / FILES_PER_SESSION).unwrap_or(usize::MAX);
        Self {
            free: jobs.unwrap_or(DEFAULT_JOBS).min(affordable).max(1).into(),
            freed: Condvar::new(),
        }
    }

    fn free(&self) -> MutexGuard<'_, usize> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> Seat<'_> {
        let free = self.freed.wait_while(self.free(), |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        Seat(self)
    }

    pub fn try_take(&self) -> Option<Seat<'_>> {
        let mut free = self.free();
        *free = free.checked_sub(1)?;
        Some(Seat(self))
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        *self.0.free() += 1;
        self.0.freed.notify_one();
    }
}
