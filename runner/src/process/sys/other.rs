//! macOS and the other Unix systems, which have no `/proc`, no subreapers and no Landlock.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::net::RecvFlags;
use rustix::process::Pid;

pub const RECEIVE_CLOSED_ON_EXEC: RecvFlags = RecvFlags::empty();

pub fn own_executable() -> io::Result<PathBuf> {
    env::current_exe()
}

pub fn die_with_parent() {}

pub fn close_other_files_on_exec() {}

pub fn adopt_orphans() {}

pub fn collect_orphans() {}

pub fn resize_pipe(_pipe: &OwnedFd, _bytes: usize) {}

pub fn can_list_descendants() -> bool {
    false
}

pub fn descendants(_ancestor: Pid) -> Vec<Pid> {
    Vec::new()
}

pub fn started_in(_scratch: &Path) -> Vec<Pid> {
    Vec::new()
}

pub fn has_living_member(_group: Pid) -> Option<bool> {
    None
}

pub fn name_if_living(_pid: Pid) -> Option<String> {
    None
}

pub fn is_busy(_pid: Pid) -> Option<bool> {
    None
}

pub fn free_tasks() -> Option<u64> {
    // There is no count of those in use, so half are taken to be.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nproc);
    limit.current.map(|limit| limit / 2)
}

pub fn free_memory() -> Option<u64> {
    None
}

pub fn confine(_writable: &[OsString], _ports: &[u16], _stdout: BorrowedFd) -> io::Result<()> {
    Ok(())
}

pub fn confines_writes() -> bool {
    false
}

pub fn unconfined() -> Vec<&'static str> {
    vec!["writes", "connections", "signals"]
}
