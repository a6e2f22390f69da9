//! Holds the cryptography to vectors that an independent program computed.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{Handshake, Session};

pub(crate) fn vectors() -> Value {
    serde_json::from_str(include_str!("../../../../tests/data/crypto-vectors.json")).unwrap()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(crate) fn bytes<const N: usize>(value: &Value) -> [u8; N] {
    hex::decode(text(value)).unwrap().try_into().unwrap()
}

fn member(json: &Value, name: &str) -> String {
    text(&serde_json::from_str::<Value>(text(json)).unwrap()[name]).into()
}

#[test]
fn handshakes_match_the_vectors() {
    let vectors = vectors();
    let pairings = vectors["pairing"].as_array().unwrap();
    assert_eq!(pairings.len(), 5);
    for vector in pairings {
        let (inputs, http) = (&vector["inputs"], &vector["http"]);
        let offer = BASE64_STANDARD
            .decode(member(&http["startRequest"], "pake"))
            .unwrap();
        let handshake = Handshake::new(
            text(&inputs["serverPin"]),
            text(&inputs["clientName"]),
            &offer,
            bytes(&inputs["betaHex"]),
        )
        .unwrap();
        assert_eq!(handshake.answer, text(&vector["msgB"]));
        let proof = BASE64_STANDARD
            .decode(member(&http["finishRequest"], "confirm"))
            .unwrap();
        let expected = (
            bytes(&vector["server"]["pairingKeyHex"]),
            bytes(&vector["server"]["confirmHex"]),
        );
        assert_eq!(
            handshake.confirm(&proof),
            (vector["succeeds"] == true).then_some(expected),
            "{}",
            vector["id"]
        );
    }
}

#[test]
fn sessions_match_the_vectors() {
    let mut frames = 0;
    for vector in vectors()["sessions"].as_array().unwrap() {
        let inputs = &vector["inputs"];
        let mut session = Session::new(
            &bytes(&inputs["pairingKeyHex"]),
            &bytes(&inputs["saltHex"]),
            text(&inputs["authToken"]),
        );
        for (list, skips) in [("frames", false), ("highCounterFrames", true)] {
            for frame in vector[list].as_array().unwrap() {
                let (incoming, plain) = (frame["direction"] == "c2s", text(&frame["plaintext"]));
                if skips {
                    let direction = if incoming {
                        &mut session.incoming
                    } else {
                        &mut session.outgoing
                    };
                    direction.counter = text(&frame["counter"]).parse().unwrap();
                }
                if incoming {
                    assert_eq!(
                        session.open(&member(&frame["frame"], "e")).as_deref(),
                        Some(plain)
                    );
                } else {
                    assert_eq!(session.seal(plain).as_deref(), Some(text(&frame["frame"])));
                }
                frames += 1;
            }
        }
        session.outgoing.counter = u64::MAX;
        assert_eq!(session.seal("pong"), None);
    }
    assert!(frames > 10);
}
