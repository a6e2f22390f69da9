//! The listening sockets of a simulator.

use std::{
    fs,
    future::poll_fn,
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr},
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    time::Duration,
};

use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::unix::AsyncFd;

use crate::sync::lock;

const BACKLOG: i32 = 4096;

pub(crate) struct ListenError {
    pub address: String,
    pub cause: io::Error,
}

fn refusal(address: impl ToString) -> impl FnOnce(io::Error) -> ListenError {
    move |cause| ListenError {
        address: address.to_string(),
        cause,
    }
}

/// Hands a socket to the runtime. TCP and Unix sockets then have one type, which can be shared.
fn register(socket: Socket) -> io::Result<AsyncFd<Socket>> {
    socket.set_nonblocking(true)?;
    // SAFETY: a `Socket` owns its descriptor, which stays open and unchanged until it is dropped.
    Ok(unsafe { AsyncFd::register(socket) }?)
}

/// A TCP port that is bound but does not listen: it refuses connections, and nobody else gets it.
pub(crate) struct Port {
    socket: Socket,
    pub address: SocketAddr,
}

impl Port {
    pub fn bind(address: SocketAddr) -> Result<Self, ListenError> {
        let bind = || {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            socket.bind(&address.into())?;
            let address = socket.local_addr()?.as_socket().unwrap_or(address);
            Ok(Self { socket, address })
        };
        bind().map_err(refusal(address))
    }
}

struct ListeningSocket {
    socket: AsyncFd<Socket>,
    /// The file of a Unix socket.
    path: Option<String>,
}

impl ListeningSocket {
    fn open(socket: Socket, path: Option<String>) -> io::Result<Self> {
        socket.listen(BACKLOG)?;
        Ok(Self {
            socket: register(socket)?,
            path,
        })
    }

    /// This fails if a file is in the way, and leaves that file alone.
    fn unix(path: &str) -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(path)?)?;
        Self::open(socket, Some(path.into()))
    }
}

impl Drop for ListeningSocket {
    fn drop(&mut self) {
        // A child that is between fork and exec holds a copy, which would go on listening.
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}

#[derive(Default)]
struct Sockets {
    closed: Option<Port>,
    tcp: Option<ListeningSocket>,
    unix: Option<ListeningSocket>,
    acceptor: Option<Waker>,
}

/// Accepts connections on a TCP port and a Unix socket. Its methods need a tokio runtime.
pub(crate) struct Listener {
    address: SocketAddr,
    on_accept: Box<dyn Fn(IpAddr, AsyncFd<Socket>) + Send + Sync>,
    /// Held from accepting a connection until `on_accept` returns, so `accept_waiting` cannot miss one.
    sockets: Mutex<Sockets>,
}

impl Listener {
    pub fn new(
        port: Port,
        on_accept: impl Fn(IpAddr, AsyncFd<Socket>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            address: port.address,
            on_accept: Box::new(on_accept),
            sockets: Mutex::new(Sockets {
                closed: Some(port),
                ..Sockets::default()
            }),
        }
    }

    /// Listens on the port, and on a Unix socket at `unix`.
    pub fn open(&self, unix: Option<&str>) -> Result<(), ListenError> {
        let sockets = &mut *lock(&self.sockets);
        sockets.unix.take_if(|open| open.path.as_deref() != unix);
        if let Some(acceptor) = sockets.acceptor.take() {
            acceptor.wake();
        }
        if let Some(port) = sockets.closed.take() {
            let opened = ListeningSocket::open(port.socket, None);
            sockets.tcp = Some(opened.map_err(refusal(self.address))?);
        }
        if let (None, Some(path)) = (&sockets.unix, unix) {
            sockets.unix = Some(ListeningSocket::unix(path).map_err(refusal(path))?);
        }
        Ok(())
    }

    /// Refuses connections, and keeps the port.
    pub fn close(&self) -> Result<(), ListenError> {
        let sockets = &mut *lock(&self.sockets);
        sockets.unix = None;
        if sockets.tcp.take().is_some() {
            sockets.closed = Some(Port::bind(self.address)?);
        }
        Ok(())
    }

    /// Gives up the port.
    pub fn release(&self) {
        *lock(&self.sockets) = Sockets::default();
    }

    /// Takes in the connections that the kernel has queued, without waiting for the runtime to notice them.
    pub fn accept_waiting(&self) {
        let sockets = lock(&self.sockets);
        for listening in sockets.tcp.iter().chain(&sockets.unix) {
            while self.accept(listening).is_ok() {}
        }
    }

    fn accept(&self, listening: &ListeningSocket) -> io::Result<()> {
        let (socket, peer) = match listening.socket.get_ref().accept() {
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => return Ok(()),
            accepted => accepted?,
        };
        let ip = peer.as_socket().map(|peer| peer.ip().to_canonical());
        if ip.is_some() {
            // This fails only on a connection that is dead already, whose bytes are still wanted.
            let _ = socket.set_tcp_nodelay(true);
        }
        (self.on_accept)(ip.unwrap_or(Ipv4Addr::LOCALHOST.into()), register(socket)?);
        Ok(())
    }

    /// Accepts until that fails, which it does when the process is out of descriptors.
    fn poll_failure(&self, cx: &mut Context) -> Poll<()> {
        let sockets = &mut *lock(&self.sockets);
        sockets.acceptor = Some(cx.waker().clone());
        for listening in sockets.tcp.iter().chain(&sockets.unix) {
            while let Poll::Ready(Ok(mut ready)) = listening.socket.poll_read_ready(cx) {
                if let Ok(Err(_)) = ready.try_io(|_| self.accept(listening)) {
                    return Poll::Ready(());
                }
            }
        }
        Poll::Pending
    }

    pub async fn accept_for_ever(self: Arc<Self>) {
        loop {
            poll_fn(|cx| self.poll_failure(cx)).await;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
