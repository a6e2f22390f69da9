//! A certificate with its signature.

use std::path::{Path, PathBuf};

use super::artifact::Artifact;
use super::error::{Error, Rejection};
use super::files::{read, save, with_suffix};
use super::keys::{PublicKey, SigningKey};
use super::statement::Certificate;

/// The two files of a certificate, not yet trusted.
pub struct Signed {
    statement: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
    pub fn new(certificate: &Certificate, key: &SigningKey) -> Result<Self, Error> {
        let statement = certificate.to_json().into_bytes();
        let comment = format!("clivet self-attestation: {}", certificate.claim().verdict);
        let signature = key.sign(&statement, &comment)?;
        Ok(Self {
            statement,
            signature,
        })
    }

    /// Reads `path` and `path.minisig`.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            statement: read(path)?,
            signature: read(&signature_path(path))?,
        })
    }

    /// Writes `path` and `path.minisig`.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        save(path.to_owned(), &self.statement)?;
        save(signature_path(path), &self.signature)
    }

    /// Checks the signature, then the verdict, then that the certificate covers each artifact.
    pub fn verify(
        &self,
        key: &PublicKey,
        artifacts: &[Artifact],
        allow_partial: bool,
    ) -> Result<Certificate, Rejection> {
        key.check(&self.statement, &self.signature)?;
        let certificate = Certificate::parse(&self.statement)?;
        certificate.accept(allow_partial)?;
        match artifacts
            .iter()
            .find(|given| !certificate.artifacts().iter().any(|own| own.is_same(given)))
        {
            Some(other) => Err(Rejection::OtherArtifact(other.name.clone())),
            None => Ok(certificate),
        }
    }
}

/// Where the signature of a certificate is kept.
pub fn signature_path(certificate: &Path) -> PathBuf {
    with_suffix(certificate, ".minisig")
}
