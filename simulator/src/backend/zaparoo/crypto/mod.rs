//! Core's pairing handshake and its encrypted sessions.

mod pake;
mod session;
#[cfg(test)]
pub(crate) mod vectors;

use hkdf::Hkdf;
use sha2::Sha256;

pub(crate) use self::{
    pake::{BadOffer, Handshake},
    session::Session,
};

pub(crate) type Key = [u8; 32];

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

fn expand<const N: usize>(keys: &Hkdf<Sha256>, info: &str) -> [u8; N] {
    let mut key = [0; N];
    keys.expand(info.as_bytes(), &mut key)
        .expect("keys are far shorter than HKDF's limit");
    key
}
