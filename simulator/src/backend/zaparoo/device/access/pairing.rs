//! PINs, handshakes and the clients that have paired.

use std::{
    collections::{HashMap, VecDeque},
    net::IpAddr,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::channel::Strikes;
use crate::{
    Event, Profile, Role,
    backend::zaparoo::{
        crypto::{BadOffer, Handshake, Key, random},
        device::{
            Device, answer, done,
            store::{Collection, Row},
        },
        go_json::member,
        rpc::{Access, Handled, Params},
    },
};

const PIN_LIFE: Duration = Duration::from_secs(300);
const HANDSHAKE_LIFE: Duration = Duration::from_secs(120);
const SWEEP_SECONDS: u64 = 60;
const MOST_CLIENTS: usize = 50;
const MOST_ATTEMPTS: u8 = 3;

type Refusal = (u16, &'static str);

pub(super) struct Client {
    id: String,
    name: String,
    pub role: Role,
    pub auth_token: String,
    pub key: Key,
    created_at: i64,
    pub last_seen_at: i64,
    /// The salts that it has used, oldest first.
    pub salts: VecDeque<(Instant, [u8; 16])>,
    pub strikes: HashMap<IpAddr, Strikes>,
}

impl Row for Client {
    const NOUN: &str = "client";

    fn key(&self) -> String {
        self.id.clone()
    }
}

struct Attempt {
    name: String,
    handshake: Handshake,
    expires: Instant,
}

/// A pairing that is open.
struct Offer {
    pin: String,
    role: Role,
    expires: Instant,
    failures: u8,
    attempts: HashMap<String, Attempt>,
}

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Pairing {
    offer: Option<Offer>,
    pub(super) clients: Collection<Client>,
}

/// Two text members of the JSON value with which a body starts.
fn members(body: &[u8], limit: usize, names: [&str; 2]) -> Result<[String; 2], Refusal> {
    let first = serde_json::Deserializer::from_slice(&body[..body.len().min(limit)])
        .into_iter::<Value>()
        .next();
    let body = first
        .and_then(Result::ok)
        .filter(|body| body.is_object() || body.is_null());
    let text =
        |name| serde_json::from_value::<Option<String>>(member(body.as_ref()?, name).clone()).ok();
    match names.map(text) {
        [Some(one), Some(other)] => Ok([one, other].map(Option::unwrap_or_default)),
        _ => Err((400, "invalid request body")),
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(text)
        .ok()
        .filter(|bytes| !bytes.is_empty())
}

impl Pairing {
    pub(super) fn enrol(
        &mut self,
        name: String,
        role: Role,
        auth_token: String,
        key: Key,
    ) -> &Client {
        let role = if self.clients.rows.is_empty() {
            Role::Admin
        } else {
            role
        };
        let now = Timestamp::now().as_second();
        let (id, salts, strikes) = (Uuid::new_v4().to_string(), VecDeque::new(), HashMap::new());
        self.clients.add(Client {
            id,
            name,
            role,
            auth_token,
            key,
            created_at: now,
            last_seen_at: now,
            salts,
            strikes,
        })
    }
}

impl Device {
    pub(in crate::backend::zaparoo::device) fn offer_pin(&mut self, pin: String, role: Role) {
        self.pairing.offer = Some(Offer {
            pin,
            role,
            expires: self.now + PIN_LIFE,
            failures: 0,
            attempts: HashMap::new(),
        });
    }

    /// Pairs an admin if there is none, since the first client to pair cannot be a member.
    pub(in crate::backend::zaparoo::device) fn ensure_admin(&mut self) {
        if self.pairing.clients.rows.is_empty() {
            self.pairing.enrol(
                "admin".into(),
                Role::Admin,
                Uuid::new_v4().to_string(),
                random(),
            );
        }
    }

    /// Forgets what had expired by the last of Core's sweeps.
    fn sweep(&mut self) {
        let swept = self.epoch
            + Duration::from_secs(
                (self.now - self.epoch).as_secs() / SWEEP_SECONDS * SWEEP_SECONDS,
            );
        self.pairing.offer.take_if(|offer| offer.expires < swept);
        if let Some(offer) = &mut self.pairing.offer {
            offer.attempts.retain(|_, attempt| attempt.expires >= swept);
        }
    }

    pub fn pair_start(&mut self, _conn: u64, body: &[u8]) -> Result<Value, Refusal> {
        self.sweep();
        let [pake, name] = members(body, 16 << 10, ["pake", "name"])?;
        let message = decode(&pake).ok_or((400, "invalid pake message"))?;
        let offer = match (name.len(), message.len(), &mut self.pairing.offer) {
            (0, ..) => Err((400, "client name required")),
            (129.., ..) => Err((400, "client name too long")),
            (_, 2049.., _) => Err((400, "PAKE message too long")),
            (.., None) => Err((400, "no pairing in progress")),
            (.., Some(offer)) if offer.expires < self.now => Err((410, "pairing expired")),
            (.., Some(offer)) => Ok(offer),
        }?;
        let handshake =
            Handshake::new(&offer.pin, &name, &message, random()).map_err(|bad| match bad {
                BadOffer::Malformed => (400, "invalid PAKE message"),
                BadOffer::Impossible => (500, "internal error"),
            })?;
        let session = Uuid::new_v4().to_string();
        let answer =
            json!({ "session": session, "pake": BASE64_STANDARD.encode(&handshake.answer) });
        offer.attempts.insert(
            session,
            Attempt {
                name,
                handshake,
                expires: self.now + HANDSHAKE_LIFE,
            },
        );
        Ok(answer)
    }

    pub fn pair_finish(&mut self, conn: u64, body: &[u8]) -> Result<Value, Refusal> {
        self.sweep();
        let [session, confirm] = members(body, 4 << 10, ["session", "confirm"])?;
        let proof = decode(&confirm).ok_or((400, "invalid confirmation"))?;
        let found = self
            .pairing
            .offer
            .as_mut()
            .and_then(|offer| Some((offer.attempts.remove(&session)?, offer)));
        let (
            Attempt {
                name,
                handshake,
                expires,
            },
            offer,
        ) = found.ok_or((404, "unknown pairing session"))?;
        if expires < self.now {
            return Err((410, "pairing expired"));
        }
        let Some((key, proof)) = handshake.confirm(&proof) else {
            offer.failures += 1;
            let burnt = self
                .pairing
                .offer
                .take_if(|offer| offer.failures >= MOST_ATTEMPTS);
            return Err(if burnt.is_some() {
                (403, "too many failed attempts")
            } else {
                (401, "wrong PIN")
            });
        };
        if self.pairing.clients.rows.len() >= MOST_CLIENTS {
            return Err((403, "maximum paired clients reached"));
        }
        let (role, auth_token) = (offer.role, Uuid::new_v4().to_string());
        self.pairing.offer = None;
        let id = self
            .pairing
            .enrol(name.clone(), role, auth_token.clone(), key)
            .id
            .clone();
        let answer = json!({ "authToken": auth_token, "clientId": id, "confirm": BASE64_STANDARD.encode(proof) });
        self.record(
            Some(conn),
            Event::Paired {
                name: name.clone(),
                auth_token,
                pairing_key: BASE64_STANDARD.encode(key),
            },
        );
        self.notify(
            "clients.paired",
            json!({ "clientId": id, "clientName": name }),
        );
        Ok(answer)
    }

    pub(in crate::backend::zaparoo::device) fn open_pairing(&mut self, params: &Params) -> Handled {
        if self
            .pairing
            .offer
            .as_ref()
            .is_some_and(|offer| offer.expires >= self.now)
        {
            return Err("failed to start pairing: pairing already in progress".into());
        }
        if self.pairing.clients.rows.len() >= MOST_CLIENTS {
            return Err("failed to start pairing: maximum number of paired clients reached".into());
        }
        let pin = format!("{:06}", u64::from_le_bytes(random()) % 1_000_000);
        self.offer_pin(
            pin.clone(),
            if params.text("role") == "admin" {
                Role::Admin
            } else {
                Role::Member
            },
        );
        answer(json!({ "pin": pin, "expiresAt": (Timestamp::now() + PIN_LIFE).as_second() }))
    }

    pub(in crate::backend::zaparoo::device) fn cancel_pairing(&mut self, _: &Params) -> Handled {
        self.pairing.offer = None;
        done()
    }

    pub(in crate::backend::zaparoo::device) fn list_clients(&mut self, _: &Params) -> Handled {
        let mut clients: Vec<_> = self.pairing.clients.rows.iter().collect();
        clients.sort_by_key(|client| -client.created_at);
        let listing = |client: &Client| json!({ "clientId": client.id, "clientName": client.name, "role": client.role, "createdAt": client.created_at, "lastSeenAt": client.last_seen_at });
        answer(json!({ "clients": clients.into_iter().map(listing).collect::<Value>() }))
    }

    pub(in crate::backend::zaparoo::device) fn current_client(
        &mut self,
        params: &Params,
    ) -> Handled {
        let caller = params.caller;
        let manages = caller.may(Access::Manager);
        let (is_admin, is_later) = (
            caller.may(Access::LocalOrPairedAdmin),
            self.profile() == Profile::V2_23,
        );
        let updates = is_admin && self.profile() != Profile::V2_16_1;
        let capabilities = [
            ("profiles.manage", manages),
            ("settings.write", manages),
            ("update.apply", updates),
            ("input", is_later),
            ("screenshot", is_later),
            ("playtime.extend", is_later && is_admin),
            ("device.power", is_later && is_admin),
            ("device.bluetooth", is_later && is_admin),
        ];
        let held: Value = capabilities
            .into_iter()
            .filter_map(|(name, held)| held.then_some(name))
            .collect();
        let mut current =
            json!({ "role": caller.role, "capabilities": held, "paired": caller.role.is_some() });
        if is_later {
            current["access"] = match (caller.local, is_admin) {
                (true, _) => "localhost".into(),
                (_, true) => "admin".into(),
                _ => "member".into(),
            };
        }
        answer(current)
    }

    pub(in crate::backend::zaparoo::device) fn delete_client(
        &mut self,
        params: &Params,
    ) -> Handled {
        let (id, clients) = (params.text("clientId"), &mut self.pairing.clients);
        if id.is_empty() {
            return Err("clientId is required".into());
        }
        if clients.is_only(id, |client| client.role == Role::Admin) {
            return Err("failed to delete client: cannot delete the last admin client".into());
        }
        clients.delete(id)
    }
}
