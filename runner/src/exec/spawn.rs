//! Spawns through assert_cmd. It cannot stream, bound its capture or end a tree, so a hook starts a
//! session, reports the pid and points stdio at descriptors that clivet reads itself.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{OnceLock, PoisonError, RwLock};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

use super::process::Launch;

/// Held shared while forking, which copies every open descriptor.
static FORKING: RwLock<()> = RwLock::new(());
static ORIGINAL_OPEN_FILES: OnceLock<Rlimit> = OnceLock::new();

/// For a descriptor that no child may inherit even briefly: a script that is still open for writing cannot be executed.
pub fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _exclusive = FORKING.write().unwrap_or_else(PoisonError::into_inner);
    work()
}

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

pub struct Child {
    /// Also the id of its session and its process group.
    pub pid: Pid,
    /// Becomes readable when the process has ended.
    news: PipeReader,
    waiter: JoinHandle<io::Result<ExitStatus>>,
}

impl Child {
    pub fn spawn(launch: &Launch, stdio: [OwnedFd; 3]) -> io::Result<Self> {
        let (program, arguments) = launch.argv.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments);
        if let Some(folder) = &launch.folder {
            command.current_dir(folder).env_clear();
        }
        command.envs(&launch.env);
        let (mut news, reporter) = io::pipe()?;
        let hook = Hook {
            stdio: stdio.each_ref().map(AsRawFd::as_raw_fd),
            reporter: reporter.as_raw_fd(),
            terminal: launch.terminal.iter().position(|&on| on),
            isolated: launch.folder.is_some(),
            open_files: ORIGINAL_OPEN_FILES.get().copied(),
        };
        // SAFETY: the hook makes only async-signal-safe system calls, on descriptors that stay open until it has reported.
        unsafe { command.pre_exec(move || hook.run()) };
        let _forking = FORKING.read().unwrap_or_else(PoisonError::into_inner);
        let waiter = thread::Builder::new().spawn(move || {
            let status = assert_cmd::Command::from_std(command)
                .output()
                .map(|output| output.status);
            rustix::io::write(&reporter, &0_i32.to_ne_bytes())
                .and(Ok(()))
                .map_err(io::Error::from)
                .and(status)
        })?;
        let mut pid = [0; 4];
        let reported = news
            .read_exact(&mut pid)
            .ok()
            .and_then(|()| Pid::from_raw(i32::from_ne_bytes(pid)));
        match reported {
            Some(pid) => Ok(Self { pid, news, waiter }),
            None => Err(join(waiter)
                .err()
                .unwrap_or_else(|| io::Error::other("it ended before it began"))),
        }
    }

    pub fn ended(&self) -> BorrowedFd<'_> {
        self.news.as_fd()
    }

    /// Fails when the program could not be executed.
    pub fn wait(self) -> io::Result<ExitStatus> {
        join(self.waiter)
    }
}

fn join(waiter: JoinHandle<io::Result<ExitStatus>>) -> io::Result<ExitStatus> {
    waiter.join().unwrap_or_else(|_| {
        Err(io::Error::other(
            "no thread could be started to wait for it",
        ))
    })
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
            {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                if self.isolated {
                    libc::syscall(
                        libc::SYS_close_range,
                        3,
                        u32::MAX,
                        libc::CLOSE_RANGE_CLOEXEC,
                    );
                }
            }
            rustix::io::write(
                BorrowedFd::borrow_raw(self.reporter),
                &pid.as_raw_pid().to_ne_bytes(),
            )?;
        }
        self.open_files
            .map_or(Ok(()), |limit| Ok(setrlimit(Resource::Nofile, limit)?))
    }
}
