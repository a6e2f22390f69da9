//! What clivet and a supervisor say to each other over their socket.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::guard::Rules;
use super::sys;

const MOST_DESCRIPTORS: usize = rustix::cmsg_space!(ScmRights(3));

/// A program to run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub argv: Vec<OsString>,
    /// With a folder, `env` is all of the environment.
    pub folder: Option<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// The stream whose terminal becomes the controlling one.
    pub terminal: Option<usize>,
    /// A process group to run in, in place of a session of its own.
    pub join_group: Option<i32>,
    /// The limit on open files, where clivet has raised its own.
    pub open_files: Option<u64>,
    pub guard: Option<Rules>,
    /// To remove, should clivet be killed.
    pub scratch: Option<OsString>,
}

/// Sends a job, with copies of its program's streams.
pub fn send(mut socket: &UnixStream, job: &Job, stdio: &[OwnedFd; 3]) -> io::Result<()> {
    let (bytes, descriptors) = (serde_json::to_vec(job)?, stdio.each_ref().map(AsFd::as_fd));
    let mut space = [MaybeUninit::uninit(); MOST_DESCRIPTORS];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&descriptors));
    let message = [&bytes.len().to_ne_bytes(), &bytes[..]].concat();
    let whole = [IoSlice::new(&message)];
    let sent = retry_on_intr(|| sendmsg(socket, &whole, &mut attached, SendFlags::empty()))?;
    socket.write_all(&message[sent..])
}

/// Fails once the other side has gone.
pub fn receive(mut socket: &UnixStream) -> io::Result<(Job, [OwnedFd; 3])> {
    let mut space = [MaybeUninit::uninit(); MOST_DESCRIPTORS];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut length = [0; size_of::<usize>()];
    let mut into = [IoSliceMut::new(&mut length)];
    let flags = sys::RECEIVE_CLOSED_ON_EXEC;
    let read = retry_on_intr(|| recvmsg(socket, &mut into, &mut attached, flags))?.bytes;
    socket.read_exact(&mut length[read..])?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut bytes)?;
    let descriptors: Vec<OwnedFd> = match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    // Not every system can do this while it receives.
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    // The kernel drops those that there is no room for.
    let stdio = descriptors.try_into().or(Err(Errno::MFILE))?;
    Ok((serde_json::from_slice(&bytes)?, stdio))
}

/// What becomes of a job: `Started`, unless it fails sooner, and then one of the others.
#[derive(Clone, Copy)]
pub enum Event {
    Started(Pid),
    Ended(ExitStatus),
    Failed(Errno),
}

impl Event {
    pub fn failure(error: &io::Error) -> Self {
        Self::Failed(Errno::from_io_error(error).unwrap_or(Errno::INVAL))
    }

    /// Does not allocate, so it may run between fork and exec.
    pub fn tell(self, socket: BorrowedFd) -> io::Result<()> {
        let (kind, number) = match self {
            Self::Started(pid) => (b'S', pid.as_raw_pid()),
            Self::Ended(status) => (b'E', status.into_raw()),
            Self::Failed(errno) => (b'F', errno.raw_os_error()),
        };
        let [a, b, c, d] = number.to_ne_bytes();
        retry_on_intr(|| rustix::io::write(socket, &[kind, a, b, c, d]))?;
        Ok(())
    }

    pub fn hear(mut socket: &UnixStream) -> io::Result<Self> {
        let gone = || io::Error::other("the process that waited for it was killed");
        let mut message = [0; 5];
        socket.read_exact(&mut message).map_err(|_| gone())?;
        let [kind, number @ ..] = message;
        let number = i32::from_ne_bytes(number);
        Ok(match kind {
            b'S' => Self::Started(Pid::from_raw(number).ok_or_else(gone)?),
            b'E' => Self::Ended(ExitStatus::from_raw(number)),
            _ => Self::Failed(Errno::from_raw_os_error(number)),
        })
    }
}
