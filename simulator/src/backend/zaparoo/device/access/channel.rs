//! Whether a WebSocket is encrypted, and the refusals on the way to that.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Role, RpcError,
    backend::zaparoo::{
        crypto::Session,
        device::Device,
        go_json::member,
        rpc::{self, Caller, Message},
    },
    jsonrpc::error_text,
};

const SALT_MEMORY: Duration = Duration::from_secs(600);
const MOST_SALTS: usize = 200;
const STRIKES_TO_BLOCK: u8 = 10;
const FIRST_BLOCK: Duration = Duration::from_secs(30);
const LONGEST_BLOCK: Duration = Duration::from_secs(1800);

/// The failed first messages of one client from one address.
#[derive(Default)]
pub(super) struct Strikes {
    count: u8,
    doublings: u32,
    blocked_until: Option<Instant>,
}

impl Strikes {
    fn add(&mut self, now: Instant) {
        self.count += 1;
        if self.count == STRIKES_TO_BLOCK {
            let block = FIRST_BLOCK
                .saturating_mul(2u32.saturating_pow(self.doublings))
                .min(LONGEST_BLOCK);
            *self = Self {
                count: 0,
                doublings: self.doublings + 1,
                blocked_until: Some(now + block),
            };
        }
    }
}

/// A connection starts in plaintext, and may switch to encryption once.
#[derive(Default)]
pub(crate) struct Channel(Option<Box<(Session, Role)>>);

impl Channel {
    pub fn role(&self) -> Option<Role> {
        self.0.as_deref().map(|(_, role)| *role)
    }

    pub fn seal(&mut self, text: String) -> Option<String> {
        match self.0.as_deref_mut() {
            Some((session, _)) => session.seal(&text),
            None => Some(text),
        }
    }
}

/// The version, ciphertext, token and salt of a message that starts an encrypted session.
fn first_message(text: &str) -> Option<(i64, [String; 3])> {
    // Nearly every message is plaintext, and this spares those a second parse.
    if !text.contains("\"v\"") && !text.contains("\"V\"") {
        return None;
    }
    let message: Value = serde_json::from_str(text).ok()?;
    let part = |name| {
        member(&message, name)
            .as_str()
            .filter(|part| !part.is_empty())
            .map(str::to_owned)
    };
    let version = member(&message, "v")
        .as_i64()
        .filter(|version| *version > 0)?;
    Some((version, [part("e")?, part("t")?, part("s")?]))
}

impl Device {
    /// The request inside a message. A refusal closes the connection, after its last words if it has any.
    pub fn unseal<'a>(
        &mut self,
        caller: Caller,
        channel: &mut Channel,
        text: &'a str,
    ) -> Result<Cow<'a, str>, Option<String>> {
        let opened = if let Some((session, _)) = channel.0.as_deref_mut() {
            let message = serde_json::from_str(text).unwrap_or_default();
            member(&message, "e")
                .as_str()
                .and_then(|sealed| session.open(sealed))
                .ok_or("a message that does not decrypt")
        } else {
            match first_message(text) {
                Some((1, [sealed, token, salt])) => {
                    self.open_session(caller, channel, &sealed, &token, &salt)
                }
                Some(_) => {
                    let error = RpcError {
                        data: Some(json!({ "supported": [1] })),
                        ..RpcError::new(-32001, "unsupported encryption version")
                    };
                    return Err(Some(self.turn_away(caller, text, error)));
                }
                None if caller.local || !self.requires_encryption() => return Ok(text.into()),
                None => {
                    return Err(Some(self.turn_away(
                        caller,
                        text,
                        RpcError::new(-32002, "encryption required for remote connections"),
                    )));
                }
            }
        };
        opened.map(Cow::Owned).map_err(|reason| {
            self.refuse(caller.conn, reason.into());
            None
        })
    }

    /// A request that is turned away was still attempted, so the journal has it.
    fn turn_away(&mut self, caller: Caller, text: &str, error: RpcError) -> String {
        let reply = error_text("null", &error);
        if let Message::Request(request) = rpc::parse(text) {
            let call = self.note_call(caller, &request);
            self.shared().note_reply(&call.noted, None, Some(error));
        } else {
            self.refuse(caller.conn, error.message);
        }
        reply
    }

    fn open_session(
        &mut self,
        caller: Caller,
        channel: &mut Channel,
        sealed: &str,
        token: &str,
        salt: &str,
    ) -> Result<String, &'static str> {
        let now = self.now;
        let client = self
            .pairing
            .clients
            .rows
            .iter_mut()
            .find(|client| client.auth_token == token)
            .ok_or("an unknown auth token")?;
        let strikes = client.strikes.entry(caller.ip).or_default();
        if strikes.blocked_until.is_some_and(|until| now < until) {
            return Err("a client that is blocked for failing too often");
        }
        let salt = BASE64_STANDARD
            .decode(salt)
            .ok()
            .and_then(|salt| <[u8; 16]>::try_from(salt).ok());
        client.salts.retain(|(used, _)| now < *used + SALT_MEMORY);
        if client.salts.iter().any(|(_, used)| Some(*used) == salt) {
            return Err("a salt that was used before");
        }
        let mut session = salt.map(|salt| (Session::new(&client.key, &salt, token), salt));
        let (Some(text), Some((session, salt))) = (
            session
                .as_mut()
                .and_then(|(session, _)| session.open(sealed)),
            session,
        ) else {
            strikes.add(now);
            return Err("a first message that does not decrypt");
        };
        *strikes = Strikes {
            doublings: strikes.doublings.saturating_sub(1),
            ..Strikes::default()
        };
        if client.salts.len() == MOST_SALTS {
            client.salts.pop_front();
        }
        client.salts.push_back((now, salt));
        client.last_seen_at = Timestamp::now().as_second();
        channel.0 = Some(Box::new((session, client.role)));
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::zaparoo::{
        crypto::vectors::{bytes, text, vectors},
        device::tests::{LOCAL, device},
    };

    const REMOTE: Caller = Caller {
        local: false,
        ..LOCAL
    };

    fn paired_device(vectors: &Value) -> Device {
        let (mut device, inputs) = (
            device("encryption = true"),
            &vectors["sessions"][0]["inputs"],
        );
        device.pairing.enrol(
            "cli".into(),
            Role::Admin,
            text(&inputs["authToken"]).into(),
            bytes(&inputs["pairingKeyHex"]),
        );
        device
    }

    #[test]
    fn spoilt_messages_are_refused_as_the_vectors_say() {
        let vectors = vectors();
        let cases = vectors["rejections"]["cases"].as_array().unwrap();
        assert_eq!(cases.len(), 11);
        for case in cases {
            let (mut device, mut channel) = (paired_device(&vectors), Channel::default());
            let (last, valid) = case["clientFrames"]
                .as_array()
                .unwrap()
                .split_last()
                .unwrap();
            valid.iter().for_each(|frame| {
                assert!(device.unseal(REMOTE, &mut channel, text(frame)).is_ok())
            });
            let last_words = case["replyToLastFrame"].as_str().map(str::to_owned);
            assert_eq!(
                device.unseal(REMOTE, &mut channel, text(last)),
                Err(last_words),
                "{}",
                case["id"]
            );
        }
    }

    #[test]
    fn a_block_doubles_and_ends_and_a_salt_is_forgotten() {
        let vectors = vectors();
        let mut device = paired_device(&vectors);
        let (good, bad) = (
            &vectors["sessions"][0]["frames"][0]["frame"],
            &vectors["rejections"]["cases"][0]["clientFrames"][0],
        );
        let plain = json!("ping");
        let mut accepts = |frame, wait| {
            device.now += Duration::from_secs(wait);
            device
                .unseal(REMOTE, &mut Channel::default(), text(frame))
                .is_ok()
        };
        for block in [30, 60] {
            (0..10).for_each(|_| assert!(!accepts(bad, 0)));
            assert!(!accepts(good, block - 1) && !accepts(&plain, 1));
        }
        assert_eq!(
            [accepts(good, 0), accepts(good, 599), accepts(good, 1)],
            [true, false, true]
        );
    }
}
