//! Linux. A container may lack `/proc` or Landlock, and then gets the answers of any other system.

mod confinement;
mod limits;
mod processes;

use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};

use rustix::net::RecvFlags;
use rustix::process::{self, Signal, WaitOptions};

pub use self::confinement::{confine, confines_writes, unconfined};
pub use self::limits::{free_memory, free_tasks};
pub use self::processes::{
    can_list_descendants, descendants, has_living_member, is_busy, name_if_living, started_in,
};

pub const RECEIVE_CLOSED_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;

pub fn own_executable() -> io::Result<PathBuf> {
    // The link still works when the file has been replaced, as by an upgrade during a run.
    let link = PathBuf::from("/proc/self/exe");
    if link.is_symlink() {
        return Ok(link);
    }
    // SAFETY: Linux gives every process this entry, a C string that lasts as long as the process.
    let started_as = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const _) };
    path::absolute(OsStr::from_bytes(started_as.to_bytes()))
}

/// Safe between fork and exec.
pub fn die_with_parent() {
    process::set_parent_process_death_signal(Some(Signal::KILL)).ok();
}

/// All but the standard streams. Safe between fork and exec.
pub fn close_other_files_on_exec() {
    let (call, flags) = (libc::SYS_close_range, libc::CLOSE_RANGE_CLOEXEC);
    // SAFETY: it takes only numbers, and closes nothing before exec.
    unsafe { libc::syscall(call, 3, u32::MAX, flags) };
}

/// From now on, a descendant whose parent ends becomes a child of this process's main thread.
pub fn adopt_orphans() {
    process::set_child_subreaper(Some(process::getpid())).ok();
}

/// Reaps the dead children of the calling thread, and leaves those of other threads to them.
pub fn collect_orphans() {
    let own_only = WaitOptions::from_bits_retain(libc::__WNOTHREAD as u32);
    while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG | own_only) {}
}

pub fn resize_pipe(pipe: &OwnedFd, bytes: usize) {
    rustix::pipe::fcntl_setpipe_size(pipe, bytes).ok();
}
