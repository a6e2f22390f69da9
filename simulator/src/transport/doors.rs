//! The listening sockets of a device.

use std::{
    fs,
    future::poll_fn,
    io::{self, ErrorKind},
    net::{Ipv4Addr, Shutdown, SocketAddr},
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    time::Duration,
};

use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::unix::AsyncFd;

use super::{Link, http};
use crate::{
    Error, Hangup,
    hub::{Hub, lock},
};

const BACKLOG: i32 = 4096;

fn refusal(address: impl ToString) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Listen {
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
    pub fn bind(address: SocketAddr) -> Result<Self, Error> {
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

/// A listening socket.
struct Door {
    socket: AsyncFd<Socket>,
    /// The file of a Unix socket.
    path: Option<String>,
}

impl Door {
    fn open(socket: Socket, path: Option<String>) -> io::Result<Self> {
        socket.listen(BACKLOG)?;
        Ok(Self {
            socket: register(socket)?,
            path,
        })
    }

    fn unix(path: &str) -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(path)?)?;
        Self::open(socket, Some(path.into()))
    }
}

impl Drop for Door {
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
    tcp: Option<Door>,
    unix: Option<Door>,
    acceptor: Option<Waker>,
}

pub(crate) struct Doors {
    hub: Arc<Hub>,
    address: SocketAddr,
    /// Held from accepting a connection until the device knows it, so `settle` cannot miss one.
    sockets: Mutex<Sockets>,
}

impl Doors {
    pub fn new(hub: &Arc<Hub>, port: Port) -> Arc<Self> {
        let address = port.address;
        let sockets = Mutex::new(Sockets {
            closed: Some(port),
            ..Sockets::default()
        });
        let doors = Arc::new(Self {
            hub: Arc::clone(hub),
            address,
            sockets,
        });
        hub.spawn(Arc::clone(&doors).accept_for_ever());
        doors
    }

    /// Opens and closes sockets as the script's `listen` and `unix` say.
    pub fn follow_script(&self) -> Result<(), Error> {
        let _runtime = self.hub.runtime.enter();
        let sockets = &mut *lock(&self.sockets);
        let (listen, unix) = {
            let script = &self.hub.device().script;
            (script.listen, script.unix.clone())
        };
        sockets.unix.take_if(|door| door.path != unix);
        if listen == Some(false) {
            sockets.unix = None;
            if sockets.tcp.take().is_some() {
                self.hub.device().audience.hang_up(Hangup::Close);
                sockets.closed = Some(Port::bind(self.address)?);
            }
            return Ok(());
        }
        if let Some(acceptor) = sockets.acceptor.take() {
            acceptor.wake();
        }
        if let Some(port) = sockets.closed.take() {
            sockets.tcp = Some(Door::open(port.socket, None).map_err(refusal(self.address))?);
        }
        if let (None, Some(path)) = (&sockets.unix, &unix) {
            sockets.unix = Some(Door::unix(path).map_err(refusal(path))?);
        }
        Ok(())
    }

    pub fn shut(&self) {
        *lock(&self.sockets) = Sockets::default();
    }

    /// Takes in the connections that the kernel has queued, without waiting for the runtime to notice them.
    pub fn accept_waiting(&self) {
        let _runtime = self.hub.runtime.enter();
        let sockets = lock(&self.sockets);
        for door in sockets.tcp.iter().chain(&sockets.unix) {
            while self.accept(door).is_ok() {}
        }
    }

    fn accept(&self, door: &Door) -> io::Result<()> {
        let (socket, peer) = match door.socket.get_ref().accept() {
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => return Ok(()),
            accepted => accepted?,
        };
        let ip = peer.as_socket().map(|peer| peer.ip().to_canonical());
        if ip.is_some() {
            // This fails only on a connection that is dead already, whose bytes are still wanted.
            let _ = socket.set_tcp_nodelay(true);
        }
        let socket = register(socket)?;
        let (link, hit) = self
            .hub
            .device()
            .connect(|id| Link::new(id, ip.unwrap_or(Ipv4Addr::LOCALHOST.into()), socket));
        let serve = http::serve(Arc::clone(&self.hub), Arc::clone(&link), hit);
        self.hub.spawn(link.track(serve));
        Ok(())
    }

    /// Accepts until that fails, which it does when the process is out of descriptors.
    fn poll_failure(&self, cx: &mut Context) -> Poll<()> {
        let sockets = &mut *lock(&self.sockets);
        sockets.acceptor = Some(cx.waker().clone());
        for door in sockets.tcp.iter().chain(&sockets.unix) {
            while let Poll::Ready(Ok(mut ready)) = door.socket.poll_read_ready(cx) {
                if let Ok(Err(_)) = ready.try_io(|_| self.accept(door)) {
                    return Poll::Ready(());
                }
            }
        }
        Poll::Pending
    }

    async fn accept_for_ever(self: Arc<Self>) {
        loop {
            poll_fn(|cx| self.poll_failure(cx)).await;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
