//! Work that is planned for later, in order of time.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use tokio::{sync::Notify, task::yield_now, time::timeout_at};

/// How many tasks run before connections get their turn at the lock again.
pub(crate) const TASKS_PER_TURN: usize = 32;

pub(crate) type Task<T> = Box<dyn FnOnce(&mut T) + Send>;

/// Tasks that act on a `T`. It reads no clock, so tests can move time themselves.
pub(crate) struct Agenda<T> {
    /// Tasks that are due together keep the order in which they were planned.
    tasks: BTreeMap<(Instant, u64), Task<T>>,
    planned: u64,
    changed: Arc<Notify>,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self {
            tasks: BTreeMap::new(),
            planned: 0,
            changed: Arc::default(),
        }
    }
}

impl<T> Agenda<T> {
    pub fn at(&mut self, due: Instant, task: impl FnOnce(&mut T) + Send + 'static) {
        self.planned += 1;
        self.tasks.insert((due, self.planned), Box::new(task));
        self.changed.notify_one();
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<Task<T>> {
        let first = self.tasks.first_entry()?;
        (first.key().0 <= now).then(|| first.remove())
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.tasks.first_key_value().map(|((due, _), _)| *due)
    }

    /// Calls `run_due` whenever a task may be due, for ever. That returns when the next one is.
    pub fn keep_time<F: FnMut() -> Option<Instant> + Send>(
        &self,
        mut run_due: F,
    ) -> impl Future<Output = ()> + Send + use<T, F> {
        let changed = Arc::clone(&self.changed);
        async move {
            loop {
                match run_due() {
                    Some(due) if due <= Instant::now() => yield_now().await,
                    Some(due) => drop(timeout_at(due.into(), changed.notified()).await),
                    None => changed.notified().await,
                }
            }
        }
    }
}
