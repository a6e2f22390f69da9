//! Gives a recorded reply the id of the call that it now answers.

use std::{collections::HashMap, ops::Range};

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::jsonrpc::id_key;

/// Protocols that are not JSON-RPC number their messages too, so nothing else is asked of one.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
}

/// The id of a call or a reply.
pub struct Id<'a> {
    pub text: &'a str,
    pub is_call: bool,
    range: Range<usize>,
}

impl Id<'_> {
    pub fn key(&self) -> String {
        id_key(self.text)
    }
}

/// The ids in one message, in a batch, or in the events of a stream.
pub fn ids(text: &[u8]) -> Vec<Id<'_>> {
    let Ok(whole) = str::from_utf8(text) else {
        return Vec::new();
    };
    let envelopes: Vec<Envelope> = match text.trim_ascii_start().first() {
        Some(b'{') => serde_json::from_str(whole).into_iter().collect(),
        Some(b'[') => serde_json::from_str(whole).unwrap_or_default(),
        _ => (whole.lines())
            .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
            .collect(),
    };
    let ids = envelopes.into_iter().filter_map(|envelope| {
        let text = envelope.id?.get();
        let start = text.as_ptr().addr() - whole.as_ptr().addr();
        Some(Id {
            text,
            is_call: envelope.method.is_some(),
            range: start..start + text.len(),
        })
    });
    ids.collect()
}

/// The new id for each recorded one.
#[derive(Default)]
pub struct Renaming(HashMap<String, String>);

impl Renaming {
    /// Over HTTP an `id` may as well be that of an item, so only those of calls count.
    pub fn of_calls(recorded: &[u8], sent: &[u8]) -> Self {
        let mut renaming = Self::default();
        if recorded != sent && ids(recorded).iter().all(|id| id.is_call) {
            renaming.learn(recorded, sent);
        }
        renaming
    }

    pub fn learn(&mut self, recorded: &[u8], sent: &[u8]) {
        let pairs = ids(recorded).into_iter().zip(ids(sent));
        self.0
            .extend(pairs.map(|(old, new)| (old.key(), new.text.to_owned())));
    }

    /// Every other byte stays as it was recorded.
    pub fn apply(&self, text: &Bytes) -> Bytes {
        if self.0.is_empty() {
            return text.clone();
        }
        let (mut renamed, mut done) = (Vec::new(), 0);
        for id in ids(text).into_iter().filter(|id| !id.is_call) {
            if let Some(new) = self.0.get(&id.key()) {
                renamed.extend([&text[done..id.range.start], new.as_bytes()].concat());
                done = id.range.end;
            }
        }
        [&renamed, &text[done..]].concat().into()
    }
}
