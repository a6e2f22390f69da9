//! The one HTTPS client for all proxies. It verifies certificates, and speaks HTTP/1.1.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpStream},
    sync::Arc,
    time::Duration,
};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    client::Resumption,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, pem::PemObject},
};
use socket2::{Domain, Socket, Type};

use crate::{Result, server::Server};

/// How to reach one host.
pub struct Client {
    address: String,
    host: String,
    config: Arc<ClientConfig>,
}

pub struct Connection {
    stream: BufReader<StreamOwned<ClientConnection, TcpStream>>,
    host: String,
}

impl Client {
    /// `server` is the proxy for `host`, unless it has that host's port itself.
    pub fn new(server: &Server, host: &str) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        let ca = server.ca.as_ref().ok_or("the server names no CA")?;
        roots.add(CertificateDer::from_pem_file(ca)?)?;
        #[expect(deprecated, reason = "it is what the simulator uses")]
        let provider = CryptoProvider {
            // What curl, Go, Python and Node offer first.
            kx_groups: vec![ring::kx_group::X25519],
            ..ring::default_provider()
        };
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        // A new process has no session to resume.
        config.resumption = Resumption::disabled();
        Ok(Self {
            address: server.address.clone(),
            host: host.into(),
            config: config.into(),
        })
    }

    pub fn connect(&self) -> Result<Connection> {
        // A bound port is not shared with a proxy's own connections, which mockttp would take for a loop.
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
        socket.connect(&self.address.parse::<SocketAddr>()?.into())?;
        let mut socket = TcpStream::from(socket);
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        let host = self.host.clone();
        let (name, port) = host.split_once(':').ok_or("the host has no port")?;
        if !self.address.ends_with(&format!(":{port}")) {
            let request = format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n");
            socket.write_all(request.as_bytes())?;
            read_head(&mut BufReader::new(&socket))?;
        }
        let tls = ClientConnection::new(self.config.clone(), name.to_owned().try_into()?)?;
        let stream = BufReader::with_capacity(64 << 10, StreamOwned::new(tls, socket));
        Ok(Connection { stream, host })
    }
}

impl Connection {
    pub fn send(&mut self, path: &str) -> Result<()> {
        let request = format!("GET {path} HTTP/1.1\r\nHost: {}\r\n\r\n", self.host);
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    /// Copies the body of the next answer, and gives its length.
    pub fn receive(&mut self, body: &mut impl Write) -> Result<u64> {
        let length = read_head(&mut self.stream)?.ok_or("the answer has no Content-Length")?;
        Ok(io::copy(&mut self.stream.by_ref().take(length), body)?)
    }

    /// The body of the next answer must hold `expected`.
    pub fn receive_text(&mut self, expected: &str) -> Result<()> {
        let mut body = Vec::new();
        self.receive(&mut body)?;
        match str::from_utf8(&body)? {
            text if text.contains(expected) => Ok(()),
            text => Err(format!("expected `{expected}` in {text:.400}").into()),
        }
    }

    pub fn get(&mut self, path: &str, expected: &str) -> Result<()> {
        self.send(path)?;
        self.receive_text(expected)
    }
}

/// Reads the head of an answer with status 200, and gives its Content-Length.
fn read_head(stream: &mut impl BufRead) -> Result<Option<u64>> {
    let mut lines = stream.lines();
    let status = lines.next().ok_or("no answer")??;
    if !status.contains(" 200") {
        return Err(status.into());
    }
    let mut length = None;
    for line in lines {
        match line?.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = Some(value.trim().parse()?);
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(length)
}
