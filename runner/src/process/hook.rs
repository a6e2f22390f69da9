//! Runs one program through assert_cmd. That cannot stream, bound its capture or end a tree, so a hook
//! starts a session, reports the pid and points stdio at descriptors that clivet reads itself.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::wire::{Job, News};

static ORIGINAL_OPEN_FILES: OnceLock<Rlimit> = OnceLock::new();

/// Returns how many files this process may now open. Tested programs keep the original limit.
pub fn raise_open_file_limit() -> u64 {
    const ENOUGH: u64 = 10_240;
    let original = *ORIGINAL_OPEN_FILES.get_or_init(|| getrlimit(Resource::Nofile));
    let current = original.current.unwrap_or(u64::MAX);
    let wanted = original
        .maximum
        .unwrap_or(u64::MAX)
        .min(ENOUGH)
        .max(current);
    match setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(wanted),
            ..original
        },
    ) {
        Ok(()) => wanted,
        Err(_) => current,
    }
}

/// Even a clivet that is killed outright then leaves no program running. Only Linux can.
pub fn die_with_parent() {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL)).ok();
}

/// Returns when the program has ended. Its pid goes to `reporter` as soon as it has one.
pub fn run(job: Job, stdio: [OwnedFd; 3], reporter: BorrowedFd) -> io::Result<ExitStatus> {
    let (program, arguments) = job.argv.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(folder) = &job.folder {
        command.current_dir(folder).env_clear();
    }
    command.envs(job.env);
    let hook = Hook {
        stdio: stdio.each_ref().map(AsRawFd::as_raw_fd),
        reporter: reporter.as_raw_fd(),
        terminal: job.terminal,
        isolated: job.folder.is_some(),
        open_files: ORIGINAL_OPEN_FILES.get().copied(),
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
    reporter: RawFd,
    /// The stream whose terminal becomes the controlling one.
    terminal: Option<usize>,
    isolated: bool,
    open_files: Option<Rlimit>,
}

impl Hook {
    /// Runs between fork and exec, so it must not allocate or lock.
    fn run(&self) -> io::Result<()> {
        const SIGNALS: i32 = 32;
        let pid = rustix::process::setsid()?;
        die_with_parent();
        // SAFETY: plain system calls on descriptors that the parent holds open, and on a local signal set.
        unsafe {
            for (to, from) in (0..).zip(self.stdio) {
                if libc::dup2(from, to) < 0 {
                    return Err(io::Error::last_os_error());
                }
            }
            if let Some(stream) = self.terminal {
                rustix::process::ioctl_tiocsctty(BorrowedFd::borrow_raw(self.stdio[stream]))?;
            }
            // Ignored and blocked signals survive exec, as under nohup.
            for signal in 1..SIGNALS {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
            #[cfg(target_os = "linux")]
            if self.isolated {
                libc::syscall(
                    libc::SYS_close_range,
                    3,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                );
            }
            News::Started(pid).tell(BorrowedFd::borrow_raw(self.reporter))?;
        }
        self.open_files
            .map_or(Ok(()), |limit| Ok(setrlimit(Resource::Nofile, limit)?))
    }
}
