//! Has a launcher start a program, and hears of its end.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitStatus;
use std::sync::{PoisonError, RwLock};

use rustix::process::{Pid, Signal};

use super::launch::Launch;
use super::wire::{self, Job, News};
use super::{launcher, tree};

/// Held shared while a launcher forks. If that is a thread of ours, the fork copies every open descriptor.
static FORKING: RwLock<()> = RwLock::new(());

/// For a descriptor that no child may inherit even briefly: a script that is still open for writing cannot be executed.
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _exclusive = FORKING.write().unwrap_or_else(PoisonError::into_inner);
    work()
}

pub struct Child {
    /// Also the id of its session and its process group.
    pub pid: Pid,
    launcher: UnixStream,
    unless_ended: Doomed,
}

/// A process group that is killed when this is dropped.
struct Doomed(Pid);

impl Drop for Doomed {
    fn drop(&mut self) {
        tree::signal_group(self.0, Signal::KILL);
    }
}

impl Child {
    pub fn spawn(launch: &Launch, stdio: [OwnedFd; 3]) -> io::Result<Self> {
        let job = serde_json::to_vec(&Job {
            argv: launch.argv.clone(),
            folder: launch.folder.clone().map(Into::into),
            env: launch.env.clone().into_iter().collect(),
            terminal: launch.terminal.iter().position(|&on| on),
        })?;
        let launcher = launcher::hire()?;
        let _forking = FORKING.read().unwrap_or_else(PoisonError::into_inner);
        match wire::send(&launcher, &job, &stdio.each_ref().map(AsFd::as_fd)) {
            // A launcher that could not be forked has left the reason.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            sent => sent?,
        }
        match News::hear(&launcher)? {
            News::Started(pid) => Ok(Self {
                pid,
                launcher,
                unless_ended: Doomed(pid),
            }),
            other => Err(failure(other)),
        }
    }

    /// Becomes readable when the process has ended.
    pub fn ended(&self) -> BorrowedFd<'_> {
        self.launcher.as_fd()
    }

    /// Fails when the program could not be executed.
    pub fn wait(self) -> io::Result<ExitStatus> {
        match News::hear(&self.launcher)? {
            News::Ended(status) => {
                std::mem::forget(self.unless_ended);
                launcher::release(self.launcher);
                Ok(status)
            }
            other => Err(failure(other)),
        }
    }
}

fn failure(news: News) -> io::Error {
    match news {
        News::Failed(errno) => errno.into(),
        _ => io::Error::other("it ended before it began"),
    }
}
