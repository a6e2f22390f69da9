//! The throwaway certificate authority, and the TLS that is served under it.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, SystemTime},
};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer, server::Acceptor};
use tokio_rustls::LazyConfigAcceptor;

use super::{crypto::provider, stream::Stream};
use crate::sync::lock;

const DAY: Duration = Duration::from_secs(24 * 3600);
const MOST_CACHED: usize = 1000;

/// One for the whole process. Its key is never written anywhere.
pub(super) struct Authority {
    pub certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    by_host: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

fn params(common_name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    (params.distinguished_name).push(DnType::CommonName, common_name);
    // Apple's platforms refuse a certificate that is valid for much more than a year.
    let now = SystemTime::now();
    params.not_before = (now - 2 * DAY).into();
    params.not_after = (now + 365 * DAY).into();
    Ok(params)
}

impl Authority {
    pub fn get() -> io::Result<&'static Self> {
        static AUTHORITY: LazyLock<Result<Authority, rcgen::Error>> = LazyLock::new(Authority::new);
        AUTHORITY.as_ref().map_err(io::Error::other)
    }

    fn new() -> Result<Self, rcgen::Error> {
        let mut params = params("clivet throwaway CA", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate()?;
        Ok(Self {
            certificate: params.self_signed(&key)?,
            issuer: Issuer::new(params, key),
            by_host: Mutex::default(),
        })
    }

    fn issue(&self, host: &str) -> Result<(Certificate, KeyPair), rcgen::Error> {
        let hosts = [host, "localhost", "127.0.0.1", "::1"].map(String::from);
        let mut params = params("clivet simulator", hosts.into())?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &self.issuer)?, key))
    }

    fn config(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut by_host = lock(&self.by_host);
        if let Some(config) = by_host.get(host) {
            return Ok(Arc::clone(config));
        }
        let (certificate, key) = self.issue(host).map_err(io::Error::other)?;
        let chain = vec![certificate.into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain, key.into())
            })
            .map_err(io::Error::other)?;
        config.alpn_protocols = ["h2", "http/1.1", "http/1.0"].map(Vec::from).into();
        config.send_tls13_tickets = 0;
        if by_host.len() == MOST_CACHED {
            by_host.clear();
        }
        Ok(Arc::clone(
            by_host.entry(host.into()).or_insert(config.into()),
        ))
    }
}

/// Serves TLS as the host that the client names, and leaves that name in `host`.
/// A client names none for an IP address, and then `host` is used as it is.
pub(crate) async fn accept_tls(stream: Stream, host: &mut String) -> io::Result<Stream> {
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
    if let Some(named) = handshake.client_hello().server_name() {
        named.clone_into(host);
    }
    let config = Authority::get()?.config(host)?;
    Ok(Stream::new(handshake.into_stream(config).await?))
}
