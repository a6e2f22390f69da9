//! What clivet and a launcher say to each other over their socket.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

const MOST_DESCRIPTORS: usize = rustix::cmsg_space!(ScmRights(3));

#[cfg(not(target_vendor = "apple"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(target_vendor = "apple")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

/// A program to run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub argv: Vec<OsString>,
    /// With a folder, `env` is all of the environment.
    pub folder: Option<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// The stream whose terminal becomes the controlling one.
    pub terminal: Option<usize>,
}

/// Sends bytes, and copies of open descriptors with them.
pub fn send(mut socket: &UnixStream, bytes: &[u8], descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); MOST_DESCRIPTORS];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    let message = [&bytes.len().to_ne_bytes(), bytes].concat();
    let whole = [IoSlice::new(&message)];
    let sent = retry_on_intr(|| sendmsg(socket, &whole, &mut attached, SendFlags::empty()))?;
    socket.write_all(&message[sent..])
}

/// Fails once the other side has gone.
pub fn receive<const N: usize>(mut socket: &UnixStream) -> io::Result<(Vec<u8>, [OwnedFd; N])> {
    let mut space = [MaybeUninit::uninit(); MOST_DESCRIPTORS];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut length = [0; size_of::<usize>()];
    let mut into = [IoSliceMut::new(&mut length)];
    let read = retry_on_intr(|| recvmsg(socket, &mut into, &mut attached, CLOSE_ON_EXEC))?.bytes;
    socket.read_exact(&mut length[read..])?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut bytes)?;
    let descriptors: Vec<OwnedFd> = match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    #[cfg(target_vendor = "apple")]
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    // The kernel drops those that there is no room for.
    Ok((bytes, descriptors.try_into().or(Err(Errno::MFILE))?))
}

/// What a launcher tells of its job: `Started`, unless it fails sooner, and then one of the others.
#[derive(Clone, Copy)]
pub enum News {
    Started(Pid),
    Ended(ExitStatus),
    Failed(Errno),
}

impl News {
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
