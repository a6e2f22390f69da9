//! A supervisor is a second clivet process, which is the parent of one program at a time.
//!
//! It adopts the program's orphans, so every descendant can be found. It ends them all if clivet is
//! killed. And it stays small, whereas a fork of clivet itself would cost as much as clivet's memory.
//!
//! Only the `clivet` command can start itself again. Under the library, a thread is the program's parent.

mod serve;

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, io};

use rustix::process::Pid;

use super::{spawn, sys};

/// The first word of a supervisor's command line.
const NAME: &str = "clivet-supervisor";
/// Enough for the steps that start and end at about the same time.
const MOST_IDLE: usize = 16;

struct Pool {
    executable: PathBuf,
    idle: Vec<Supervisor>,
}

static POOL: Mutex<Option<Pool>> = Mutex::new(None);

fn pool() -> MutexGuard<'static, Option<Pool>> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Programs have supervisors until this is dropped.
pub struct Supervision(());

impl Supervision {
    /// Call it first in `main`. In a process that was started as a supervisor, it never returns.
    pub fn begin() -> Self {
        if env::args_os().next().is_some_and(|word| word == NAME) {
            process::exit(serve::serve().is_err().into());
        }
        *pool() = sys::own_executable().ok().map(|executable| Pool {
            executable,
            idle: Vec::new(),
        });
        Self(())
    }

    /// Has a supervisor start up while the caller still prepares its first step.
    pub fn warm_up(&self) {
        if let Ok(Some(supervisor)) = Supervisor::take() {
            supervisor.release();
        }
    }
}

impl Drop for Supervision {
    fn drop(&mut self) {
        pool().take();
    }
}

/// Killed when dropped. So a supervisor whose socket closes knows that clivet has died.
pub(super) struct Supervisor {
    process: process::Child,
    socket: UnixStream,
}

impl Supervisor {
    /// One that has no job, if this process can have supervisors.
    pub fn take() -> io::Result<Option<Self>> {
        let executable = match &mut *pool() {
            None => return Ok(None),
            Some(Pool { idle, .. }) if !idle.is_empty() => return Ok(idle.pop()),
            Some(pool) => pool.executable.clone(),
        };
        spawn::forking(|| Self::start(&executable)).map(Some)
    }

    fn start(executable: &Path) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = Command::new(executable)
            .arg0(NAME)
            // A signal to clivet's whole group must not reach it.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { process, socket })
    }

    /// Keeps one that has no descendants for another job.
    pub fn release(self) {
        if let Some(pool) = pool().as_mut().filter(|it| it.idle.len() < MOST_IDLE) {
            pool.idle.push(self);
        }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
