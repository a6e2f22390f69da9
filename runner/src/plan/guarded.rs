//! The guard of one plan, and the rule that its first run goes alone.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::process::guard::{Guard, NamedFiles};
use crate::process::interrupt;

/// A run that a named check watches for a long time goes alone only so long.
const HEAD_START: Duration = Duration::from_secs(2);

pub struct Guarded {
    pub guard: Guard,
    named: NamedFiles,
    first: Mutex<First>,
    first_ended: Condvar,
}

#[derive(Clone, Copy)]
enum First {
    Unstarted,
    /// With the time at which others may join it anyway.
    Running(Option<Instant>),
    Ended,
}

/// Held for as long as the first run lasts.
pub struct Alone<'g>(&'g Guarded);

impl Guarded {
    /// `words` may name files, by paths that start from `folder`.
    pub fn new(
        guard: Guard,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
        folder: &Path,
    ) -> Self {
        Self {
            named: guard.watch(words, folder),
            guard,
            first: Mutex::new(First::Unstarted),
            first_ended: Condvar::new(),
        }
    }

    fn first(&self) -> MutexGuard<'_, First> {
        self.first.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a run may start. The first one gets an `Alone`.
    pub fn admit(&self, is_long: bool) -> Option<Alone<'_>> {
        let mut first = self.first();
        loop {
            match *first {
                First::Unstarted => {
                    *first = First::Running(is_long.then(|| Instant::now() + HEAD_START));
                    return Some(Alone(self));
                }
                First::Running(until)
                    if until.is_none_or(|until| Instant::now() < until)
                        && interrupt::received().is_none() =>
                {
                    let waited = self
                        .first_ended
                        .wait_timeout(first, Duration::from_millis(20));
                    (first, _) = waited.unwrap_or_else(PoisonError::into_inner);
                }
                First::Running(_) | First::Ended => return None,
            }
        }
    }

    /// Whether other runs may join the first, or follow it.
    pub fn is_open(&self) -> bool {
        match *self.first() {
            First::Unstarted => false,
            First::Running(until) => until.is_some_and(|until| Instant::now() >= until),
            First::Ended => true,
        }
    }

    /// Why no more runs may start: one has changed a file that the command names.
    pub fn objection(&self) -> Option<String> {
        self.named.changed()
    }
}

impl Drop for Alone<'_> {
    fn drop(&mut self) {
        *self.0.first() = First::Ended;
        self.0.first_ended.notify_all();
    }
}
