//! Runs one program through assert_cmd. That cannot stream, bound its capture or end a tree, so a hook
//! starts a session, reports the pid and points stdio at descriptors that clivet reads itself.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitStatus};
use std::sync::{PoisonError, RwLock};
use std::{io, mem, ptr, thread};

use rustix::io::Errno;
use rustix::process::{self, Pid, Resource, Rlimit};

use super::protocol::{Event, Job};
use super::sys;

/// Held shared during a fork, which copies every open descriptor.
static FORKING: RwLock<()> = RwLock::new(());

/// For a descriptor that no child may inherit even briefly: a script that is still open for writing cannot be executed.
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _exclusive = FORKING.write().unwrap_or_else(PoisonError::into_inner);
    work()
}

pub(super) fn forking<T>(fork: impl FnOnce() -> T) -> T {
    let _shared = FORKING.read().unwrap_or_else(PoisonError::into_inner);
    fork()
}

/// Runs a job on a thread of its own, which the job's guard then binds. Each listener hears its events.
pub(super) fn start(job: Job, stdio: [OwnedFd; 3], listeners: Vec<UnixStream>) -> io::Result<()> {
    let work = move || {
        let ended = run(job, stdio, &listeners);
        let event = ended.map_or_else(|error| Event::failure(&error), Event::Ended);
        for listener in &listeners {
            event.tell(listener.as_fd()).ok();
        }
    };
    thread::Builder::new().spawn(work).map(drop)
}

fn run(job: Job, stdio: [OwnedFd; 3], listeners: &[UnixStream]) -> io::Result<ExitStatus> {
    let (program, arguments) = job.argv.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(folder) = &job.folder {
        command.current_dir(folder).env_clear();
    }
    command.envs(job.env);
    if let Some(rules) = &job.guard {
        sys::confine(&rules.writable, &rules.ports, stdio[1].as_fd())?;
    }
    let hook = Hook {
        stdio: stdio.each_ref().map(AsRawFd::as_raw_fd),
        listeners: listeners.iter().map(AsRawFd::as_raw_fd).collect(),
        join_group: job.join_group.and_then(Pid::from_raw),
        terminal: job.terminal,
        isolated: job.folder.is_some(),
        open_files: job.open_files.map(|limit| Rlimit {
            current: Some(limit),
            ..process::getrlimit(Resource::Nofile)
        }),
    };
    // SAFETY: the hook makes only async-signal-safe system calls, on descriptors that outlive the command.
    unsafe { command.pre_exec(move || hook.run()) };
    let mut command = assert_cmd::Command::from_std(command);
    // It panics when it cannot start its threads.
    let ran = panic::catch_unwind(AssertUnwindSafe(|| command.output()));
    Ok(ran.or(Err(Errno::AGAIN))??.status)
}

struct Hook {
    stdio: [RawFd; 3],
    listeners: Vec<RawFd>,
    join_group: Option<Pid>,
    terminal: Option<usize>,
    isolated: bool,
    open_files: Option<Rlimit>,
}

impl Hook {
    /// Runs between fork and exec, so it must not allocate or lock.
    fn run(&self) -> io::Result<()> {
        // SAFETY: the parent holds each of the hook's descriptors open until the program has ended.
        let borrow = |descriptor| unsafe { BorrowedFd::borrow_raw(descriptor) };
        match self.join_group {
            Some(group) => process::setpgid(None, Some(group))?,
            None => drop(process::setsid()?),
        }
        sys::die_with_parent();
        let [stdin, stdout, stderr] = self.stdio.map(borrow);
        rustix::stdio::dup2_stdin(stdin)?;
        rustix::stdio::dup2_stdout(stdout)?;
        rustix::stdio::dup2_stderr(stderr)?;
        if let Some(stream) = self.terminal {
            process::ioctl_tiocsctty(borrow(self.stdio[stream]))?;
        }
        reset_signals();
        if self.isolated {
            sys::close_other_files_on_exec();
        }
        for &listener in &self.listeners {
            Event::Started(process::getpid()).tell(borrow(listener))?;
        }
        self.open_files.map_or(Ok(()), |limit| {
            Ok(process::setrlimit(Resource::Nofile, limit)?)
        })
    }
}

/// Ignored and blocked signals survive exec, as under nohup.
fn reset_signals() {
    const SIGNALS: i32 = 32;
    // SAFETY: the default actions run no code of ours, and the set is a local.
    unsafe {
        for signal in 1..SIGNALS {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}
