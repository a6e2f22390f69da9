//! Ed25519 keys in minisign's file formats.

use std::fs;
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use minisign::{KeyAlgorithm, KeyPair, PublicKeyBox, SecretKeyBox, SignatureBox};

use super::error::{Error, Rejection};
use super::files::{read, with_suffix};
use crate::file::{PRIVATE, draft};

/// Writes `prefix.key` and `prefix.pub`, unless either exists, and returns their paths.
pub fn generate_keys(prefix: &Path) -> Result<[PathBuf; 2], Error> {
    let [secret, public] = [".key", ".pub"].map(|suffix| with_suffix(prefix, suffix));
    // The crate's default algorithm is one that stock minisign does not know.
    let pair = KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519)?;
    let texts = (
        pair.sk.to_box(Some("clivet secret key"))?,
        pair.pk.to_box()?,
    );
    create(&secret, &texts.0.into_string())?;
    create(&public, &texts.1.into_string()).inspect_err(|_| drop(fs::remove_file(&secret)))?;
    Ok([secret, public])
}

fn create(path: &Path, text: &str) -> Result<(), Error> {
    let failed = |cause| Error::Write {
        path: path.to_owned(),
        cause,
    };
    let mut file = draft(path, PRIVATE).map_err(failed)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.as_file().sync_all())
        .map_err(failed)?;
    match file.persist_noclobber(path).map_err(io::Error::from) {
        Ok(_) => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            Err(Error::KeyExists(path.to_owned()))
        }
        Err(cause) => Err(failed(cause)),
    }
}

fn load<K>(
    path: &Path,
    wanted: &'static str,
    parse: fn(String) -> minisign::Result<K>,
) -> Result<K, Error> {
    let text = encoding_rs::UTF_8.decode(&read(path)?).0.into_owned();
    parse(text).map_err(|cause| Error::Key {
        path: path.to_owned(),
        wanted,
        cause: cause.to_string(),
    })
}

pub struct SigningKey(minisign::SecretKey);

impl SigningKey {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let parse = |text| SecretKeyBox::from(text).into_unencrypted_secret_key();
        load(
            path,
            "a secret key without a password, as `clivet keygen` writes",
            parse,
        )
        .map(Self)
    }

    pub(super) fn sign(&self, statement: &[u8], trusted_comment: &str) -> Result<Vec<u8>, Error> {
        // With the public half, the crate verifies what it signed, which catches a damaged key.
        let public = minisign::PublicKey::from_secret_key(&self.0)?;
        let signature = minisign::sign(
            Some(&public),
            &self.0,
            statement,
            Some(trusted_comment),
            None,
        )?;
        Ok(signature.to_bytes())
    }
}

pub struct PublicKey(minisign::PublicKey);

impl PublicKey {
    pub fn load(path: &Path) -> Result<Self, Error> {
        load(path, "a minisign public key", |text| {
            PublicKeyBox::from(text).into_public_key()
        })
        .map(Self)
    }

    /// As minisign shows it.
    pub fn id(&self) -> String {
        key_id(self.0.keynum())
    }

    pub(super) fn check(&self, statement: &[u8], signature: &[u8]) -> Result<(), Rejection> {
        let signature = SignatureBox::from_string(&encoding_rs::UTF_8.decode(signature).0)
            .map_err(|cause| Rejection::Unreadable(cause.to_string()))?;
        if signature.keynum() != self.0.keynum() {
            return Err(Rejection::OtherKey {
                signer: key_id(signature.keynum()),
                given: self.id(),
            });
        }
        let (quiet, echo, allow_legacy) = (true, false, false);
        minisign::verify(
            &self.0,
            &signature,
            Cursor::new(statement),
            quiet,
            echo,
            allow_legacy,
        )
        .map_err(|_| Rejection::Changed)
    }
}

fn key_id(number: &[u8]) -> String {
    hex::encode_upper(number.iter().rev().copied().collect::<Vec<_>>())
}
