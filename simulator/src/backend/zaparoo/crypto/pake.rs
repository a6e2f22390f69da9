//! The device's half of the pairing handshake: the SPAKE2 variant of `schollz/pake`, on P-256.

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use p256::{
    AffinePoint, FieldBytes, ProjectivePoint, Scalar, U256,
    elliptic_curve::{ops::Reduce, point::AffineCoordinates},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Key, expand};

const U: [&str; 2] = [
    "793136080485469241208656611513609866400481671852",
    "59748757929350367369315811184980635230185250460108398961713395032485227207304",
];
const V: [&str; 2] = [
    "1086685267857089638167386722555472967068468061489",
    "9157340230202296554417312816309453883742349874205386245733062928888341584123",
];

/// Why a client's first message is no use.
#[derive(Debug, PartialEq)]
pub(crate) enum BadOffer {
    Malformed,
    /// It claims the device's role, or its point is not on the curve.
    Impossible,
}

/// A handshake that waits for the client's proof.
pub(crate) struct Handshake {
    /// The device's message, which answers the client's.
    pub answer: String,
    client_proof: Hmac<Sha256>,
    device_proof: Hmac<Sha256>,
    key: Key,
}

fn point([x, y]: [&str; 2]) -> Option<AffinePoint> {
    let bytes = |decimal| {
        FieldBytes::try_from(
            &U256::from_str_radix_vartime(decimal, 10)
                .ok()?
                .to_be_bytes()[..],
        )
        .ok()
    };
    AffinePoint::from_coordinates(&bytes(x)?, &bytes(y)?).into()
}

fn coordinates(point: AffinePoint) -> [FieldBytes; 2] {
    [point.x(), point.y()]
}

fn decimal(mut number: FieldBytes) -> String {
    let mut digits = String::new();
    while digits.is_empty() || number.iter().any(|byte| *byte != 0) {
        let digit = number.iter_mut().fold(0, |remainder, byte| {
            let part = remainder << 8 | u16::from(*byte);
            *byte = (part / 10) as u8;
            part % 10
        });
        digits.insert(0, char::from(b'0' + digit as u8));
    }
    digits
}

fn offered_point(offer: &[u8]) -> Result<AffinePoint, BadOffer> {
    let offer: Value = serde_json::from_slice(offer).map_err(|_| BadOffer::Malformed)?;
    let decimal = |name| {
        offer[name]
            .as_str()
            .filter(|text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let [Some(x), Some(y), others @ ..] =
        ["xx", "xy", "ux", "uy", "vx", "vy", "yx", "yy"].map(decimal)
    else {
        return Err(BadOffer::Malformed);
    };
    if others.contains(&None) || !(offer["role"].is_null() || offer["role"].is_i64()) {
        return Err(BadOffer::Malformed);
    }
    point([x, y])
        .filter(|_| offer["role"] != 1)
        .ok_or(BadOffer::Impossible)
}

impl Handshake {
    /// `pin` is six digits, and `secret` is fresh randomness.
    pub fn new(pin: &str, name: &str, offer: &[u8], secret: [u8; 32]) -> Result<Self, BadOffer> {
        let x = offered_point(offer)?;
        let password = Scalar::from(
            pin.bytes()
                .fold(0, |number, byte| number << 8 | u64::from(byte)),
        );
        let blind = |fixed| point(fixed).expect("the fixed points are on the curve") * password;
        let secret = Scalar::reduce(&FieldBytes::from(secret));
        let y = (blind(V) + ProjectivePoint::GENERATOR * secret).to_affine();
        let z = ((ProjectivePoint::from(x) - blind(U)) * secret).to_affine();

        let [[xx, xy], [yx, yy]] = [x, y].map(|point| coordinates(point).map(decimal));
        let answer = json!({ "ux": U[0], "uy": U[1], "vx": V[0], "vy": V[1], "xx": xx, "xy": xy, "yx": yx, "yy": yy, "role": 1 }).to_string();

        let mut shared = Sha256::new_with_prefix(pin);
        for bytes in [x, y, z].into_iter().flat_map(coordinates) {
            shared.update(&bytes[bytes.iter().take_while(|byte| **byte == 0).count()..]);
        }
        let keys = Hkdf::<Sha256>::new(
            Some(&[offer, answer.as_bytes()].concat()),
            &shared.finalize(),
        );
        let proof = |info, who: &str| {
            let mut mac = Hmac::<Sha256>::new_from_slice(&expand::<32>(&keys, info))
                .expect("HMAC takes any key");
            for part in [
                b"zaparoo-v1",
                &b"p256"[..],
                who.as_bytes(),
                name.as_bytes(),
                offer,
                answer.as_bytes(),
            ] {
                mac.update(&(part.len() as u32).to_be_bytes());
                mac.update(part);
            }
            mac
        };
        Ok(Self {
            client_proof: proof("zaparoo-confirm-A", "client"),
            device_proof: proof("zaparoo-confirm-B", "server"),
            key: expand(&keys, "zaparoo-pairing-v1"),
            answer,
        })
    }

    /// The pairing key and the device's own proof, if the client's proof shows that it knew the PIN.
    pub fn confirm(self, proof: &[u8]) -> Option<(Key, [u8; 32])> {
        self.client_proof.verify_slice(proof).ok()?;
        Some((self.key, self.device_proof.finalize().into_bytes().into()))
    }
}
