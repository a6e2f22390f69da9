//! Joins a device to real time and to the tasks that serve it.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Instant,
};

use tokio::{
    runtime::{Builder, Runtime},
    task::JoinSet,
};

use crate::device::Device;

/// A panic in one connection's task must not take the other connections with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runtime that all the devices of a process share. The first to start decides on its threads.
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
    /// One lock for the whole device, so that an arrival is journalled and counted in one step.
    device: Mutex<Device>,
    pub runtime: &'static Runtime,
    /// `None` once the device has stopped.
    tasks: Mutex<Option<JoinSet<()>>>,
}

impl Hub {
    pub fn start(device: Device, alone: bool) -> io::Result<Arc<Self>> {
        let hub = Arc::new(Self {
            device: Mutex::new(device),
            runtime: runtime(alone)?,
            tasks: Mutex::new(Some(JoinSet::new())),
        });
        hub.spawn(Arc::clone(&hub).keep_time());
        Ok(hub)
    }

    /// The device, with its clock set to now.
    pub fn device(&self) -> MutexGuard<'_, Device> {
        let mut device = lock(&self.device);
        device.now = Instant::now();
        device
    }

    /// Runs a task for as long as the device lives.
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

    async fn keep_time(self: Arc<Self>) {
        let changed = Arc::clone(&self.device().agenda.changed);
        loop {
            let next = self.device().run_due();
            match next {
                Some(due) if due <= Instant::now() => tokio::task::yield_now().await,
                Some(due) => drop(tokio::time::timeout_at(due.into(), changed.notified()).await),
                None => changed.notified().await,
            }
        }
    }
}
