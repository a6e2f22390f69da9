//! A launcher runs one program after another, and waits for each.
//!
//! Each start is a fork, whose cost grows with the memory and threads of whoever forks. So the command
//! splits off a nursery while it is still small, and launchers are forks of that. In a process that
//! is not ours, such as a test binary, they are threads.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, WaitOptions};

use super::wire::{self, News};
use super::{hook, interrupt};

/// Enough for the steps that start and end at about the same time.
const MOST_IDLE: usize = 16;

struct Pool {
    nursery: Option<UnixStream>,
    idle: Vec<UnixStream>,
}

impl Pool {
    const EMPTY: Self = Self {
        nursery: None,
        idle: Vec::new(),
    };
}

static POOL: Mutex<Pool> = Mutex::new(Pool::EMPTY);

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The socket of a launcher that has no job. It ends when that is closed.
pub fn hire() -> io::Result<UnixStream> {
    let mut pool = pool();
    if let Some(idle) = pool.idle.pop() {
        return Ok(idle);
    }
    let (ours, theirs) = UnixStream::pair()?;
    match &pool.nursery {
        Some(nursery) => wire::send(nursery, &[], &[theirs.as_fd()])?,
        None => drop(thread::Builder::new().spawn(move || serve(&theirs))?),
    }
    Ok(ours)
}

/// Takes back a launcher whose job has ended.
pub fn release(launcher: UnixStream) {
    let mut pool = pool();
    if pool.idle.len() < MOST_IDLE {
        pool.idle.push(launcher);
    }
}

fn serve(socket: &UnixStream) {
    if interrupt::is_ignored(libc::SIGCHLD) {
        // SAFETY: the default runs no code of ours. While it is ignored, no exit status is kept.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    }
    loop {
        let ended = wire::receive(socket).and_then(|(job, stdio)| {
            hook::run(serde_json::from_slice(&job)?, stdio, socket.as_fd())
        });
        let news = ended.map_or_else(|error| News::failure(&error), News::Ended);
        if news.tell(socket.as_fd()).is_err() {
            return;
        }
    }
}

/// The process that launchers are forked from, until this is dropped.
pub struct Nursery(Pid);

impl Nursery {
    /// # Safety
    ///
    /// This process must have only one thread.
    pub unsafe fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // SAFETY: the caller vouches for it.
        let Some(nursery) = (unsafe { fork() })? else {
            drop(ours);
            breed(theirs)
        };
        pool().nursery = Some(ours);
        Ok(Self(nursery))
    }
}

impl Drop for Nursery {
    fn drop(&mut self) {
        *pool() = Pool::EMPTY;
        retry_on_intr(|| process::waitpid(Some(self.0), WaitOptions::empty())).ok();
    }
}

/// Forks a launcher for each socket that arrives, and ends after the last of them.
fn breed(requests: UnixStream) -> ! {
    for signal in interrupt::SIGNALS {
        // SAFETY: ignoring a signal runs no code of ours. Teardown steps still need a launcher after Ctrl-C.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    while let Ok((_, [socket])) = wire::receive(&requests) {
        // SAFETY: the nursery starts no thread.
        match unsafe { fork() } {
            Ok(Some(_)) => while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {},
            Ok(None) => {
                drop(requests);
                serve(&socket.into());
                vanish()
            }
            Err(error) => drop(News::failure(&error).tell(socket.as_fd())),
        }
    }
    while process::wait(WaitOptions::empty()).is_ok() {}
    vanish()
}

/// Gives the child's pid, or `None` in the child.
///
/// # Safety
///
/// This process must have only one thread.
unsafe fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with no other thread, the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => {
            hook::die_with_parent();
            Ok(None)
        }
        child => Ok(Pid::from_raw(child)),
    }
}

fn vanish() -> ! {
    // SAFETY: a fork must not run the exit handlers of the process that it copied.
    unsafe { libc::_exit(0) }
}
