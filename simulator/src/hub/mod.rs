//! The state that a simulator's connections share, joined to real time and to their tasks.

mod audience;
mod calls;
mod emits;
mod notifications;
mod obstacles;
mod schedule;
mod state;

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Instant,
};

use tokio::{
    runtime::{Builder, Runtime},
    task::JoinSet,
};

pub(crate) use self::{
    audience::{MOST_WAITING, Push},
    calls::{Call, Ending},
    notifications::Notice,
    obstacles::Success,
    state::State,
};
use crate::sync::lock;

/// The runtime that all the simulators of a process share. The first to start decides on its threads.
fn runtime(alone: bool) -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let build = || {
        let mut builder = Builder::new_multi_thread();
        if alone {
            builder.worker_threads(1);
        }
        builder.thread_name("simulator").enable_all().build()
    };
    let runtime = RUNTIME.get_or_init(build).as_ref();
    runtime.map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

pub(crate) struct Hub {
    /// One lock, so that an arrival is journalled and counted in one step.
    /// A backend may take it while it holds a lock of its own, and never the other way round.
    state: Mutex<State>,
    pub runtime: &'static Runtime,
    /// `None` once the simulator has stopped.
    tasks: Mutex<Option<JoinSet<()>>>,
}

impl Hub {
    pub fn new(alone: bool) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            state: Mutex::new(State::new(Instant::now())),
            runtime: runtime(alone)?,
            tasks: Mutex::new(Some(JoinSet::new())),
        }))
    }

    /// The state, with its clock set to now.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state_at(Instant::now())
    }

    /// The state, with its clock moved on to `now`. It never goes back.
    pub fn state_at(&self, now: Instant) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.now = state.now.max(now);
        state
    }

    /// Runs a task for as long as the simulator lives.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(tasks) = lock(&self.tasks).as_mut() {
            while tasks.try_join_next().is_some() {}
            tasks.spawn_on(task, self.runtime.handle());
        }
    }

    pub fn stop(&self) {
        let tasks = lock(&self.tasks).take();
        drop(tasks);
    }
}
