//! The throwaway certificate authority, and the TLS that is served under it.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, SystemTime},
};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer, server::Acceptor};
use tokio_rustls::LazyConfigAcceptor;

use super::{
    crypto::{ALL_GROUPS, QUICK_GROUPS, provider},
    stream::Stream,
};
use crate::sync::lock;

const DAY: Duration = Duration::from_secs(24 * 3600);
const MOST_CACHED: usize = 1000;

/// One for the whole process. Its key is never written anywhere.
pub(super) struct Authority {
    pub certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    /// By host, and by whether the client knows a quick key exchange.
    configs: Mutex<HashMap<(String, bool), Arc<ServerConfig>>>,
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

/// rcgen's default, P-384, makes each handshake several times dearer for both sides.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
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
        let key = new_key()?;
        Ok(Self {
            certificate: params.self_signed(&key)?,
            issuer: Issuer::new(params, key),
            configs: Mutex::default(),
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
        let key = new_key()?;
        Ok((params.signed_by(&key, &self.issuer)?, key))
    }

    fn config(&self, host: &str, is_quick: bool) -> io::Result<Arc<ServerConfig>> {
        let (mut configs, wanted) = (lock(&self.configs), (host.to_owned(), is_quick));
        if let Some(config) = configs.get(&wanted) {
            return Ok(Arc::clone(config));
        }
        let (certificate, key) = self.issue(host).map_err(io::Error::other)?;
        let chain = vec![certificate.into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        // rustls takes the client's favourite, so a slow one is offered only where nothing else will do.
        let groups = if is_quick { QUICK_GROUPS } else { ALL_GROUPS };
        let mut config = ServerConfig::builder_with_provider(provider(groups))
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain, key.into())
            })
            .map_err(io::Error::other)?;
        config.alpn_protocols = ["h2", "http/1.1", "http/1.0"].map(Vec::from).into();
        config.send_tls13_tickets = 0;
        if configs.len() == MOST_CACHED {
            configs.clear();
        }
        Ok(Arc::clone(configs.entry(wanted).or_insert(config.into())))
    }
}

/// Serves TLS as the host that the client names, and leaves that name in `host`.
/// A client names none for an IP address, and then `host` is used as it is.
pub(crate) async fn accept_tls(stream: Stream, host: &mut String) -> io::Result<Stream> {
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
    let hello = handshake.client_hello();
    if let Some(named) = hello.server_name() {
        named.clone_into(host);
    }
    let offered = hello.named_groups().unwrap_or_default();
    let is_quick = offered.iter().any(|group| QUICK_GROUPS.contains(group));
    let config = Authority::get()?.config(host, is_quick)?;
    Ok(Stream::new(handshake.into_stream(config).await?))
}
