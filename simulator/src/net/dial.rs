//! Connects to a real server, and verifies who it is.

use std::{
    env, fmt, io,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use rustls::{CertificateError, ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UnixStream},
    time::timeout,
};
use tokio_rustls::TlsConnector;

use super::{
    crypto::{ALL_GROUPS, provider},
    proxy::Proxy,
    stream::Stream,
};

const CONNECT_WITHIN: Duration = Duration::from_secs(30);
const LONGEST_PROXY_ANSWER: usize = 64 << 10;

/// A real server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Endpoint {
    Unix(PathBuf),
    Tcp {
        host: String,
        port: u16,
        /// With TLS, the name that its certificate must have.
        certified_as: Option<String>,
        /// Go through the user's own proxy, if one is set.
        by_proxy: bool,
    },
}

pub(crate) struct Dialled {
    pub stream: Stream,
    /// The server chose HTTP/2 in the TLS handshake.
    pub http2: bool,
    /// The peer is a proxy that takes plain requests in absolute form.
    pub forwarder: Option<Proxy>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error(
        "its certificate was refused ({0}); if it has a CA of its own, name that in SSL_CERT_FILE"
    )]
    Certificate(CertificateError),
    #[error("{0}")]
    Other(io::Error),
}

impl From<io::Error> for DialError {
    fn from(error: io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(why)) => Self::Certificate(why.clone()),
            _ => Self::Other(error),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
            Self::Tcp { host, port, .. } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port, .. } => write!(f, "{host}:{port}"),
        }
    }
}

impl Endpoint {
    pub async fn dial(&self, offer_http2: bool) -> Result<Dialled, DialError> {
        let dialled = timeout(CONNECT_WITHIN, self.connect(offer_http2)).await;
        Ok(dialled.map_err(io::Error::from)??)
    }

    async fn connect(&self, offer_http2: bool) -> io::Result<Dialled> {
        let plain = |stream, forwarder| Dialled {
            stream,
            http2: false,
            forwarder,
        };
        let (address, certified_as, by_proxy) = match self {
            Self::Unix(path) => {
                return Ok(plain(Stream::new(UnixStream::connect(path).await?), None));
            }
            Self::Tcp {
                host,
                port,
                certified_as,
                by_proxy,
            } => ((&**host, *port), certified_as, *by_proxy),
        };
        let variable = |name: &str| env::var(name).ok().filter(|_| by_proxy);
        let proxy =
            Proxy::of(address, certified_as.is_some(), variable).map_err(io::Error::other)?;
        let first_hop = proxy.as_ref().map_or(address, |it| (&*it.host, it.port));
        let mut socket = TcpStream::connect(first_hop)
            .await
            .map_err(|error| match proxy {
                Some(_) => io::Error::other(format!(
                    "the proxy {}:{}: {error}",
                    first_hop.0, first_hop.1
                )),
                None => error,
            })?;
        socket.set_nodelay(true)?;
        let Some(name) = certified_as else {
            return Ok(plain(Stream::new(socket), proxy));
        };
        if let Some(proxy) = proxy {
            self.open_tunnel(&mut socket, proxy).await?;
        }
        let name = ServerName::try_from(name.clone()).map_err(io::Error::other)?;
        let tls = connector(offer_http2).connect(name, socket).await?;
        Ok(Dialled {
            http2: tls.get_ref().1.alpn_protocol() == Some(b"h2"),
            ..plain(Stream::new(tls), None)
        })
    }

    async fn open_tunnel(&self, socket: &mut TcpStream, proxy: Proxy) -> io::Result<()> {
        let authorization = proxy
            .authorization
            .map(|it| format!("Proxy-Authorization: {it}\r\n"));
        let authorization = authorization.unwrap_or_default();
        let request = format!("CONNECT {self} HTTP/1.1\r\nHost: {self}\r\n{authorization}\r\n");
        socket.write_all(request.as_bytes()).await?;
        // Nothing follows the head, since in TLS the client speaks first.
        let mut head = Vec::new();
        while memchr::memmem::find(&head, b"\r\n\r\n").is_none() {
            if socket.read_buf(&mut head).await? == 0 || head.len() > LONGEST_PROXY_ANSWER {
                return Err(io::Error::other("the proxy did not answer CONNECT"));
            }
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1) {
            Some(status) if status.starts_with('2') => Ok(()),
            status => Err(io::Error::other(format!(
                "the proxy answered CONNECT with {:.3}",
                status.unwrap_or_default()
            ))),
        }
    }
}

/// Trusts the system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
fn connector(offer_http2: bool) -> TlsConnector {
    static CONFIGS: LazyLock<[Arc<ClientConfig>; 2]> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let config = ClientConfig::builder_with_provider(provider(ALL_GROUPS))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions of TLS")
            .with_root_certificates(roots)
            .with_no_client_auth();
        [&["http/1.1"][..], &["h2", "http/1.1"]].map(|protocols| {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
            Arc::new(config)
        })
    });
    Arc::clone(&CONFIGS[usize::from(offer_http2)]).into()
}
