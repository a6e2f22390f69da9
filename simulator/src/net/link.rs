//! One accepted connection, and the means to tell whether all that it carried has been handled.

use std::{
    future::poll_fn,
    io::{self, ErrorKind, IoSlice, Read},
    mem::MaybeUninit,
    net::{IpAddr, Shutdown},
    pin::{Pin, pin},
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicBool, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    task::{Context, Poll, Wake, Waker, ready},
    time::Duration,
};

use futures_util::task::AtomicWaker;
use socket2::Socket;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf, unix::AsyncFd},
    time::{sleep, timeout},
};

use super::stream::Stream;
use crate::{faults::Hangup, message::Side};

/// How many reads a connection gets before the others have their turn.
const READS_PER_TURN: u8 = 32;

#[cfg(target_vendor = "apple")]
const NO_SIGPIPE: i32 = 0;
#[cfg(not(target_vendor = "apple"))]
const NO_SIGPIPE: i32 = libc::MSG_NOSIGNAL;

/// Counts the wake-ups that a connection's task has yet to work off.
#[derive(Default)]
struct Activity {
    owed: AtomicUsize,
    task: AtomicWaker,
}

impl Wake for Activity {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.owed.fetch_add(1, SeqCst);
        self.task.wake();
    }
}

/// The handle by which a connection is watched and ended. Its bytes belong to its `Stream`.
pub(crate) struct Link {
    pub id: u64,
    pub ip: IpAddr,
    socket: AsyncFd<Socket>,
    activity: Arc<Activity>,
    /// Set when it is the simulator that ends the connection.
    hangup: OnceLock<Hangup>,
    /// The client is not taking what the simulator writes.
    blocked: AtomicBool,
    /// A write has failed.
    broken: AtomicBool,
    finished: AtomicBool,
}

impl Link {
    pub fn new(id: u64, ip: IpAddr, socket: AsyncFd<Socket>) -> Self {
        let activity = Arc::new(Activity {
            owed: 1.into(),
            ..Activity::default()
        });
        Self {
            id,
            ip,
            socket,
            activity,
            hangup: OnceLock::new(),
            blocked: false.into(),
            broken: false.into(),
            finished: false.into(),
        }
    }

    /// Runs the connection's task, and keeps count of whether it has work to do.
    pub async fn track(self: Arc<Self>, task: impl Future<Output = ()>) {
        let activity = &self.activity;
        let waker = Waker::from(Arc::clone(activity));
        // The runtime's own time slices would put off wake-ups unseen, so `Wire` takes turns itself.
        let mut task = pin!(tokio::task::unconstrained(task));
        poll_fn(|cx| {
            activity.task.register(cx.waker());
            let owed = activity.owed.fetch_add(1, SeqCst) + 1;
            let poll = task.as_mut().poll(&mut Context::from_waker(&waker));
            activity.owed.fetch_sub(owed, SeqCst);
            poll
        })
        .await;
    }

    /// Whether the simulator has read and handled all that the client has sent, its goodbye included.
    pub fn is_quiet(&self) -> bool {
        // In this order: bytes that have left the socket keep the task busy until they are handled.
        self.finished.load(SeqCst) || (!self.has_input() && self.activity.owed.load(SeqCst) == 0)
    }

    fn has_input(&self) -> bool {
        let peeked = self.socket.get_ref().peek(&mut [MaybeUninit::uninit()]);
        !peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.load(Relaxed)
    }

    /// Whether the client can no longer be written to.
    pub fn is_broken(&self) -> bool {
        self.broken.load(Relaxed)
    }

    pub fn is_reset(&self) -> bool {
        self.hangup.get() == Some(&Hangup::Reset)
    }

    /// The address that the client connected to.
    pub fn local_ip(&self) -> Option<IpAddr> {
        let address = self.socket.get_ref().local_addr().ok()?.as_socket()?;
        Some(address.ip().to_canonical())
    }

    /// Completes when the connection has ended. It reads nothing.
    pub async fn gone(&self) {
        while let Ok(mut ready) = self.socket.readable().await
            && !ready.ready().is_read_closed()
        {
            if self.has_input() {
                // Readiness must stay set for whoever reads these bytes later.
                sleep(Duration::from_millis(5)).await;
            } else {
                ready.clear_ready();
            }
        }
    }

    /// Does `work`, unless the connection ends while it waits.
    pub async fn unless_gone<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.gone() => None,
        }
    }

    /// Says how the simulator ends the connection, once its task returns.
    pub fn will_hang_up(&self, how: Hangup) {
        if self.hangup.set(how).is_ok() && how == Hangup::Reset {
            let _ = self.socket.get_ref().set_linger(Some(Duration::ZERO));
        }
    }

    /// Ends the connection from outside its task, which sees the end of its input.
    pub fn sever(&self, how: Hangup) {
        self.will_hang_up(how);
        // Shutting the writing half would send an orderly close ahead of a reset.
        let half = if how == Hangup::Reset {
            Shutdown::Read
        } else {
            Shutdown::Both
        };
        let _ = self.socket.get_ref().shutdown(half);
    }

    pub fn ended_by(&self) -> Side {
        if self.hangup.get().is_some() {
            Side::Device
        } else {
            Side::Client
        }
    }

    /// Lets the connection go. Closing with unread input would turn an orderly close into a reset.
    pub async fn finish(self: &Arc<Self>) {
        self.finished.store(true, SeqCst);
        if self.hangup.get() == Some(&Hangup::Close) {
            let _ = self.socket.get_ref().shutdown(Shutdown::Write);
            let _ = timeout(Duration::from_secs(1), self.stream().drain()).await;
        }
    }

    pub fn stream(self: &Arc<Self>) -> Stream {
        Stream::new(Wire {
            link: Arc::clone(self),
            reads: 0,
        })
    }
}

/// The bytes of a link.
struct Wire {
    link: Arc<Link>,
    reads: u8,
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.reads == READS_PER_TURN {
            self.reads = 0;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let reads = std::mem::take(&mut self.reads);
        let count = loop {
            let mut ready = ready!(self.link.socket.poll_read_ready(cx))?;
            let space = buffer.initialize_unfilled();
            if let Ok(count) = ready.try_io(|socket| socket.get_ref().read(space)) {
                let count = count?;
                if 0 < count && count < space.len() {
                    // A short read emptied the socket, which saves the call that would say so.
                    ready.clear_ready();
                }
                break count;
            }
        };
        self.reads = reads + 1;
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let link = &self.link;
        let send = |socket: &AsyncFd<Socket>| match slices {
            [bytes] => socket.get_ref().send_with_flags(bytes, NO_SIGPIPE),
            _ => socket
                .get_ref()
                .send_vectored_with_flags(slices, NO_SIGPIPE),
        };
        let sent = loop {
            let ready = link.socket.poll_write_ready(cx)?;
            link.blocked.store(ready.is_pending(), Relaxed);
            if let Ok(sent) = ready!(ready).try_io(send) {
                break sent;
            }
        };
        // A client that has left may have sent more before it did, and that must still be read.
        Poll::Ready(Ok(sent.unwrap_or_else(|_| {
            link.broken.store(true, Relaxed);
            slices.iter().map(|slice| slice.len()).sum()
        })))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
