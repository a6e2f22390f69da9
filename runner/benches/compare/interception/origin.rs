//! The real server behind each proxy: nginx, with TLS.

use std::{fs, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::{Result, measure::scratch, server::Server};

pub const SMALL: &str = r#"{"items":[{"id":1,"name":"lamp"},{"id":2,"name":"desk"}],"next":null}"#;
pub const LARGE_BYTES: u64 = 1 << 30;

pub struct Origin {
    pub server: Server,
    pub host: String,
    pub ca: String,
    pub folder: TempDir,
}

impl Origin {
    /// It serves `/small` and `/large`.
    pub fn start() -> Result<Self> {
        let folder = scratch()?;
        let file = |name: &str| folder.path().join(name);
        let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (authority.distinguished_name).push(DnType::CommonName, "origin CA");
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;
        let key = new_key()?;
        let own = CertificateParams::new(["localhost".into()])?.signed_by(&key, &authority)?;
        fs::write(file("ca.pem"), authority.pem())?;
        fs::write(file("own.pem"), own.pem() + &key.serialize_pem())?;
        fs::write(file("small"), SMALL)?;
        fs::File::create(file("large"))?.set_len(LARGE_BYTES)?;

        let mut server = Server::start_on_a_port(|port| {
            let settings = include_str!("nginx.conf").replace("PORT", &port.to_string());
            fs::write(file("nginx.conf"), settings)?;
            let mut nginx = Command::new("nginx");
            nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]);
            nginx.arg(folder.path());
            Ok(nginx)
        })?;
        let ca = file("ca.pem").display().to_string();
        server.ca = Some(ca.clone());
        Ok(Self {
            host: server.address.replace("127.0.0.1", "localhost"),
            server,
            ca,
            folder,
        })
    }
}
