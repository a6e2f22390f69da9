//! The life of a supervisor.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{mem, ptr};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, getpid};

use crate::process::descendants::{Descendants, has_members};
use crate::process::protocol::{self, Event};
use crate::process::{scratch, spawn, sys};

/// What is left to clean up if clivet dies now.
#[derive(Default)]
struct Latest {
    group: Option<Pid>,
    scratch: Option<PathBuf>,
}

/// Runs the jobs that come on stdin until clivet has died, and then cleans up after it.
pub fn serve() -> io::Result<()> {
    block_signals();
    sys::adopt_orphans();
    let mut latest = Latest::default();
    let served = run_jobs(&mut latest);
    let descendants = Descendants {
        groups: latest.group.into_iter().collect(),
        supervisors: vec![getpid()],
        scratch: None,
    };
    descendants.kill(sys::collect_orphans);
    latest.scratch.as_deref().map(scratch::remove);
    served
}

fn run_jobs(latest: &mut Latest) -> io::Result<()> {
    let clivet = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (events, listener) = UnixStream::pair()?;
    let (deaths, on_death) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, on_death)?;
    loop {
        let mut polled = [&events, &deaths, &clivet].map(|it| PollFd::new(it, PollFlags::IN));
        retry_on_intr(|| poll(&mut polled, None))?;
        match polled.map(|source| !source.revents().is_empty()) {
            [true, ..] => match Event::hear(&events)? {
                Event::Started(pid) => latest.group = Some(pid),
                // The number of an empty group may be given to another.
                _ => latest.group = latest.group.filter(|&group| has_members(group)),
            },
            [_, true, _] => {
                (&deaths).read_exact(&mut [0])?;
                sys::collect_orphans();
            }
            _ => {
                let (job, stdio) = protocol::receive(&clivet)?;
                latest.scratch = job.scratch.clone().map(Into::into);
                let listeners = vec![listener.try_clone()?, clivet.try_clone()?];
                if let Err(error) = spawn::start(job, stdio, listeners) {
                    Event::failure(&error).tell(clivet.as_fd())?;
                }
            }
        }
    }
}

/// A program may signal its parent, and a teardown still needs a supervisor after Ctrl-C.
fn block_signals() {
    // SAFETY: the set is a local, and a mask runs no code.
    unsafe {
        let mut blocked = mem::zeroed();
        libc::sigfillset(&mut blocked);
        libc::sigdelset(&mut blocked, libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
    }
}
