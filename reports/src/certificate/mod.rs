//! A vendor's signed word that a program passed a suite.
//!
//! A certificate is an in-toto statement in readable JSON, with a detached minisign signature.

mod artifact;
#[cfg(feature = "html")]
mod badge;
mod error;
mod files;
mod keys;
mod signed;
mod statement;

pub use self::artifact::Artifact;
pub use self::error::{Error, Rejection};
pub use self::keys::{PublicKey, SigningKey, generate_keys};
pub use self::signed::{Signed, signature_path};
pub use self::statement::{Certificate, Claim, Refusal, TargetClaim};
