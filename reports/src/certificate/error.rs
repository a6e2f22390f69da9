//! Why a file cannot be used, and why a certificate does not hold.

use std::io;
use std::path::PathBuf;

use crate::text::visible;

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
