//! Whether a WebSocket is encrypted, and the refusals on the way to that.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message as Frame;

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
pub(crate) struct Channel(Option<Box<Encrypted>>);

struct Encrypted {
    session: Session,
    role: Role,
    /// Its first message was binary, so all are.
    is_binary: bool,
}

impl Channel {
    pub fn role(&self) -> Option<Role> {
        self.0.as_deref().map(|encrypted| encrypted.role)
    }

    pub fn seal(&mut self, text: String) -> Option<Frame> {
        match self.0.as_deref_mut() {
            Some(Encrypted {
                session,
                is_binary: true,
                ..
            }) => session.encrypt(&text).map(Frame::binary),
            Some(Encrypted { session, .. }) => session.seal(&text).map(Frame::text),
            None => Some(Frame::text(text)),
        }
    }
}

/// What starts an encrypted session.
struct Opening<'a> {
    sealed: &'a [u8],
    token: &'a str,
    salt: &'a [u8],
    is_binary: bool,
}

/// The version and the rest of a binary message that starts an encrypted session.
fn first_binary_message(bytes: &[u8]) -> Option<(u8, Opening<'_>)> {
    let (&version, rest) = bytes.split_first()?;
    let (salt, rest) = rest.split_at_checked(16)?;
    let (&length, rest) = rest.split_first()?;
    let (token, sealed) = rest.split_at_checked(length.into())?;
    let token = str::from_utf8(token).ok()?;
    let opening = Opening {
        sealed,
        token,
        salt,
        is_binary: true,
    };
    (length > 0 && !sealed.is_empty()).then_some((version, opening))
}

fn unsupported_version() -> RpcError {
    RpcError {
        data: Some(json!({ "supported": [1] })),
        ..RpcError::new(-32001, "unsupported encryption version")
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
        let opened = if let Some(Encrypted {
            session, is_binary, ..
        }) = channel.0.as_deref_mut()
        {
            let message = serde_json::from_str(text).unwrap_or_default();
            member(&message, "e")
                .as_str()
                .filter(|_| !*is_binary)
                .and_then(|sealed| session.open(sealed))
                .ok_or("a message that does not decrypt")
        } else {
            match first_message(text) {
                Some((1, [sealed, token, salt])) => {
                    let [sealed, salt] =
                        [sealed, salt].map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
                    let opening = Opening {
                        sealed: &sealed,
                        token: &token,
                        salt: &salt,
                        is_binary: false,
                    };
                    self.open_session(caller, channel, &opening)
                }
                Some(_) => return Err(Some(self.turn_away(caller, text, unsupported_version()))),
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

    /// As `unseal`, for a binary message. Core 2.23 takes each for an encrypted one.
    pub fn unseal_binary(
        &mut self,
        caller: Caller,
        channel: &mut Channel,
        bytes: &[u8],
    ) -> Result<String, Option<String>> {
        let opened = match (channel.0.as_deref_mut(), first_binary_message(bytes)) {
            (
                Some(Encrypted {
                    session,
                    is_binary: true,
                    ..
                }),
                _,
            ) => session
                .decrypt(bytes)
                .ok_or("a message that does not decrypt"),
            (Some(_), _) => Err("a binary message in a session of text messages"),
            (None, Some((1, opening))) => self.open_session(caller, channel, &opening),
            (None, Some(_)) => return Err(Some(self.turn_away(caller, "", unsupported_version()))),
            (None, None) => Err("a binary message that starts no encrypted session"),
        };
        opened.map_err(|reason| {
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
        opening: &Opening,
    ) -> Result<String, &'static str> {
        let &Opening {
            sealed,
            token,
            salt,
            is_binary,
        } = opening;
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
        let salt = <[u8; 16]>::try_from(salt).ok();
        client.salts.retain(|(used, _)| now < *used + SALT_MEMORY);
        if client.salts.iter().any(|(_, used)| Some(*used) == salt) {
            return Err("a salt that was used before");
        }
        let mut session = salt.map(|salt| (Session::new(&client.key, &salt, token), salt));
        let (Some(text), Some((session, salt))) = (
            session
                .as_mut()
                .and_then(|(session, _)| session.decrypt(sealed)),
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
        channel.0 = Some(Box::new(Encrypted {
            session,
            role: client.role,
            is_binary,
        }));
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
    fn a_binary_session_has_the_same_ciphertexts_and_takes_no_text() {
        let vectors = vectors();
        let frames = vectors["sessions"][0]["frames"].as_array().unwrap();
        let parts = |frame: &Value| serde_json::from_str::<Value>(text(&frame["frame"])).unwrap();
        let decoded = |part: &Value| BASE64_STANDARD.decode(text(part)).unwrap();
        let first = parts(&frames[0]);
        let token = text(&first["t"]).as_bytes();
        let opening = |version| {
            [
                &[version][..],
                &decoded(&first["s"]),
                &[token.len() as u8],
                token,
                &decoded(&first["e"]),
            ]
            .concat()
        };
        let (mut device, mut channel) = (paired_device(&vectors), Channel::default());
        let last_words = device.unseal_binary(REMOTE, &mut channel, &opening(2));
        assert!(last_words.unwrap_err().unwrap().contains("-32001"));
        assert_eq!(
            device.unseal_binary(REMOTE, &mut channel, b"ping"),
            Err(None)
        );
        let request = device.unseal_binary(REMOTE, &mut channel, &opening(1));
        assert_eq!(request.as_deref(), Ok(text(&frames[0]["plaintext"])));
        let reply = channel.seal(text(&frames[1]["plaintext"]).into());
        assert_eq!(reply, Some(Frame::binary(decoded(&parts(&frames[1])["e"]))));
        assert_eq!(
            device.unseal(REMOTE, &mut channel, text(&frames[2]["frame"])),
            Err(None)
        );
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
