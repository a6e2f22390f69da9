//! A vendor's signed word that a program passed a suite.
//!
//! A certificate is an in-toto statement in readable JSON, with a detached minisign signature.

mod artifact;
#[cfg(feature = "html")]
mod badge;
mod keys;
mod statement;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use self::artifact::Artifact;
pub use self::keys::{PublicKey, SigningKey, generate_keys};
pub use self::statement::{Certificate, Claim, Refusal};
use crate::{visible, write_private};

/// A file that cannot be used. A certificate that does not hold is a [`Rejection`] instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} exists, and a key is never overwritten", .0.display())]
    KeyExists(PathBuf),
    #[error("{} is not {wanted}: {cause}", path.display())]
    Key {
        path: PathBuf,
        wanted: &'static str,
        cause: String,
    },
    #[error("the artifact {} has no file in it", .0.display())]
    EmptyArtifact(PathBuf),
    #[error("cannot sign: {0}")]
    Crypto(#[from] minisign::PError),
}

/// Why a certificate does not hold.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("its signature file is damaged: {0}")]
    Unreadable(String),
    #[error("it was signed with the key {signer}, not with {given}")]
    OtherKey { signer: String, given: String },
    #[error("its signature does not match, so one of the two files was changed")]
    Changed,
    #[error("it is signed, but is not a certificate that this clivet knows: {}", visible(.0))]
    NotACertificate(String),
    #[error("its verdict is {}", crate::Verdict::Fail)]
    Failed,
    #[error("it is partial, which only --allow-partial accepts; untested: {}", visible(.0))]
    Partial(String),
    #[error("{} is not one of the artifacts that it covers", visible(.0))]
    OtherArtifact(String),
}

/// The two files of a certificate, not yet trusted.
pub struct Signed {
    statement: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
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

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn save(path: PathBuf, bytes: &[u8]) -> Result<(), Error> {
    write_private(&path, |out| out.write_all(bytes)).map_err(|cause| Error::Write { path, cause })
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::Read {
        path: path.to_owned(),
        cause,
    })
}
