//! The keys and counters of one encrypted connection.

use aes_gcm::{
    Aes256Gcm, KeyInit,
    aead::{Aead, Payload},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hkdf::Hkdf;
use sha2::Sha256;

use super::{Key, expand};

pub(super) struct Direction {
    cipher: Aes256Gcm,
    nonce_base: [u8; 12],
    pub counter: u64,
}

impl Direction {
    fn new(keys: &Hkdf<Sha256>, name: &str) -> Self {
        let key: Key = expand(keys, &format!("zaparoo-{name}-v1"));
        Self {
            cipher: Aes256Gcm::new(&key.into()),
            nonce_base: expand(keys, &format!("zaparoo-{name}-nonce-v1")),
            counter: 0,
        }
    }

    /// The last value of the counter is never used.
    fn next_nonce(&mut self) -> Option<[u8; 12]> {
        let mut nonce = self.nonce_base;
        nonce[4..]
            .iter_mut()
            .zip(self.counter.to_be_bytes())
            .for_each(|(byte, count)| *byte ^= count);
        self.counter = self.counter.checked_add(1)?;
        Some(nonce)
    }
}

pub(crate) struct Session {
    pub(super) incoming: Direction,
    pub(super) outgoing: Direction,
    associated: String,
}

impl Session {
    pub fn new(key: &Key, salt: &[u8; 16], auth_token: &str) -> Self {
        let keys = Hkdf::new(Some(salt), key);
        Self {
            incoming: Direction::new(&keys, "c2s"),
            outgoing: Direction::new(&keys, "s2c"),
            associated: format!("{auth_token}:ws"),
        }
    }

    /// The text inside the client's next message.
    pub fn decrypt(&mut self, sealed: &[u8]) -> Option<String> {
        let payload = Payload {
            msg: sealed,
            aad: self.associated.as_bytes(),
        };
        let nonce = self.incoming.next_nonce()?;
        let opened = self.incoming.cipher.decrypt(&nonce.into(), payload).ok()?;
        Some(String::from_utf8_lossy(&opened).into())
    }

    /// The binary message that carries `text` to the client.
    pub fn encrypt(&mut self, text: &str) -> Option<Vec<u8>> {
        let payload = Payload {
            msg: text.as_bytes(),
            aad: self.associated.as_bytes(),
        };
        let nonce = self.outgoing.next_nonce()?;
        self.outgoing.cipher.encrypt(&nonce.into(), payload).ok()
    }

    /// The text inside the `e` member of the client's next message.
    pub fn open(&mut self, sealed: &str) -> Option<String> {
        self.decrypt(&BASE64_STANDARD.decode(sealed).ok()?)
    }

    /// The text message that carries `text` to the client.
    pub fn seal(&mut self, text: &str) -> Option<String> {
        let sealed = BASE64_STANDARD.encode(self.encrypt(text)?);
        Some(format!(r#"{{"e":"{sealed}"}}"#))
    }
}
