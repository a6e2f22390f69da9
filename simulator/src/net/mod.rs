//! Sockets, TLS and proxies. Nothing here knows of scripts or of the journal.

mod authority;
mod crypto;
mod dial;
mod link;
mod listener;
mod proxy;
mod stream;
mod trust;

pub use self::trust::is_runtime_notice;
pub(crate) use self::{
    authority::accept_tls,
    dial::{DialError, Dialled, Endpoint},
    link::Link,
    listener::{ListenError, Listener, Port},
    proxy::split_port,
    stream::{Protocol, Stream},
    trust::TrustFiles,
};
