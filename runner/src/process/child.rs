//! One running program: has it started, signals it, and hears of its end.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitStatus;

use rustix::process::{self, Pid, Signal};

use super::descendants::Descendants;
use super::launch::Launch;
use super::protocol::{self, Event, Job};
use super::supervisor::Supervisor;
use super::tree::Remains;
use super::{resources, spawn, sys};

/// Killed when dropped, with all that it started, unless it has ended.
pub struct Child {
    /// Also the id of its session and its process group, unless it shares our terminal.
    pub pid: Pid,
    events: UnixStream,
    /// Without one, a thread of ours waits for the program.
    supervisor: Option<Supervisor>,
    scratch: Option<PathBuf>,
    has_ended: bool,
}

impl Child {
    pub fn spawn(launch: &Launch, stdio: [OwnedFd; 3]) -> io::Result<Self> {
        let supervisor = Supervisor::take()?;
        let job = job(launch, supervisor.is_some());
        let (events, first) = match &supervisor {
            Some(supervisor) => {
                let events = supervisor.socket().try_clone()?;
                protocol::send(&events, &job, &stdio)?;
                let first = Event::hear(&events)?;
                (events, first)
            }
            None => spawn::forking(|| {
                let (events, theirs) = UnixStream::pair()?;
                spawn::start(job, stdio, vec![theirs])?;
                Event::hear(&events).map(|first| (events, first))
            })?,
        };
        match first {
            Event::Started(pid) => Ok(Self {
                pid,
                events,
                supervisor,
                scratch: launch.scratch.clone(),
                has_ended: false,
            }),
            other => Err(failure(other)),
        }
    }

    fn descendants(&self) -> Descendants {
        Descendants {
            groups: vec![self.pid],
            supervisors: self.supervisor.iter().map(Supervisor::pid).collect(),
            scratch: None,
        }
    }

    pub fn resume_supervisor(&self) {
        self.descendants().resume_supervisors();
    }

    /// Asks its process group to end. A daemon is left for the end of the case.
    pub fn terminate(&self) {
        if process::kill_process_group(self.pid, Signal::TERM).is_err() {
            self.descendants().signal(Signal::TERM);
        }
    }

    pub fn kill(&self) {
        self.descendants().signal(Signal::KILL);
    }

    /// Becomes readable when the process has ended.
    pub fn ended(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }

    /// Fails when the program could not be executed.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        match Event::hear(&self.events)? {
            Event::Ended(status) => {
                self.has_ended = true;
                Ok(status)
            }
            other => Err(failure(other)),
        }
    }

    /// `leftovers` says whether its process group still has members.
    pub fn into_remains(mut self, leftovers: bool, pipes: Vec<OwnedFd>) -> Remains {
        let unsupervised = self.supervisor.is_none();
        let is_needed = |it: &mut Supervisor| leftovers || !sys::descendants(it.pid()).is_empty();
        let supervisor = self.supervisor.take_if(is_needed);
        if let Some(idle) = self.supervisor.take() {
            idle.release();
        }
        Remains {
            group: leftovers.then_some(self.pid),
            supervisor,
            unsupervised,
            _pipes: pipes,
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.has_ended {
            // Its supervisor may be what was killed.
            let descendants = Descendants {
                scratch: self.scratch.take(),
                ..self.descendants()
            };
            descendants.kill(|| {});
        }
    }
}

fn job(launch: &Launch, supervised: bool) -> Job {
    // In the caller's place, a program may prompt for a password. It must be in the terminal's own process
    // group for that, and then only a supervisor can tell its processes from others.
    let shares_terminal = launch.folder.is_none()
        && supervised
        && File::open("/dev/tty").is_ok()
        && sys::can_list_descendants();
    Job {
        argv: launch.argv.clone(),
        folder: launch.folder.clone().map(Into::into),
        env: launch.env.clone().into_iter().collect(),
        terminal: launch.terminal.iter().position(|&on| on),
        join_group: shares_terminal.then(|| process::getpgrp().as_raw_pid()),
        open_files: resources::original_open_file_limit(),
        guard: launch.guard.clone(),
        scratch: launch.scratch.clone().map(Into::into),
    }
}

fn failure(event: Event) -> io::Error {
    match event {
        Event::Failed(errno) => errno.into(),
        _ => io::Error::other("it ended before it began"),
    }
}
