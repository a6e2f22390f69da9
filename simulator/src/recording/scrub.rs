//! Replaces credentials by stand-ins. One credential gets one stand-in everywhere, so a token that a login hands out still comes back.

use std::{collections::HashMap, ops::Range, sync::Arc};

use bytes::Bytes;
use hyper::{
    HeaderMap,
    header::{CONTENT_LENGTH, HOST, HeaderValue},
};

use super::entry::Recorded;
use crate::credentials::{
    Finder, Found, apart, basic_secret, in_header, in_text, is_distinctive, is_stand_in,
    looks_random, overlay, spellings, stand_in,
};

/// A header whose name has one of these words vouches for the body, and clients check it.
const CHECKSUMS: [&str; 5] = ["checksum", "crc32", "digest", "hash", "md5"];

pub fn scrub(entries: &[Recorded], known: &[String]) -> (Vec<Recorded>, Vec<(String, String)>) {
    let mut stand_ins = StandIns::default();
    let mut entries = entries.to_vec();
    let known: Vec<&str> = known
        .iter()
        .map(String::as_str)
        .filter(|it| is_distinctive(it))
        .collect();
    let finder = Finder::new(known.iter().copied());
    // First each is replaced where it is known for a credential, and then wherever else it turns up.
    for entry in &mut entries {
        rewrite(entry, |header, text| {
            let mut found = header.map_or_else(|| in_text(text), |name| in_header(name, text));
            // A known secret may be longer than what its place shows, as a password with a space is.
            let plain = finder
                .find(text)
                .into_iter()
                .filter(|hit| hit.spelling == Some(0));
            found.extend(plain.map(|hit| Found {
                range: hit.range,
                value: known[hit.value].to_owned(),
                is_sure: true,
            }));
            stand_ins.replace(text, apart(found))
        });
    }
    for secret in known {
        stand_ins.of(secret, true);
    }
    let pairs = stand_ins.distinctive();
    let finder = Finder::new(pairs.iter().map(|(secret, _)| &**secret));
    for entry in &mut entries {
        rewrite(entry, |_, text| {
            let edits = finder.find(text).into_iter().map(|hit| {
                let (secret, stand_in) = &pairs[hit.value];
                let spelled = |value| spellings(value).into_iter().nth(hit.spelling?);
                let (old, new) = spelled(secret)
                    .zip(spelled(stand_in))
                    .unwrap_or_else(|| blotted(&text[hit.range.clone()]));
                (hit.range, old, new)
            });
            edited(text, edits)
        });
    }
    (entries, pairs)
}

#[derive(Default)]
struct StandIns {
    /// In order of appearance, so that recording again gives the same file.
    all: Vec<StandIn>,
    by_secret: HashMap<String, usize>,
}

struct StandIn {
    secret: String,
    text: String,
    /// A password such as `admin` is replaced only where it is a password.
    goes_everywhere: bool,
}

impl StandIns {
    fn of(&mut self, secret: &str, is_sure: bool) -> String {
        if is_stand_in(secret) {
            return secret.to_owned();
        }
        let index = *self.by_secret.entry(secret.to_owned()).or_insert_with(|| {
            self.all.push(StandIn {
                secret: secret.to_owned(),
                text: stand_in(secret, self.all.len() + 1),
                goes_everywhere: false,
            });
            self.all.len() - 1
        });
        let stand_in = &mut self.all[index];
        stand_in.goes_everywhere |= is_distinctive(secret) && (is_sure || looks_random(secret));
        stand_in.text.clone()
    }

    fn replace(&mut self, text: &[u8], found: Vec<Found>) -> Option<Vec<u8>> {
        let edits = found.into_iter().map(|found| {
            let stand_in = self.of(&found.value, found.is_sure);
            if let Some(password) = basic_secret(&found.value) {
                self.of(&password, found.is_sure);
            }
            (found.range, found.value.into(), stand_in.into())
        });
        edited(text, edits)
    }

    fn distinctive(self) -> Vec<(String, String)> {
        let all = self.all.into_iter().filter(|it| it.goes_everywhere);
        all.map(|it| (it.secret, it.text)).collect()
    }
}

/// A text as it is, and with every letter and digit overwritten. A list of bytes stays a list.
fn blotted(text: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let blot = |byte: &u8| {
        if byte.is_ascii_alphanumeric() {
            b'1'
        } else {
            *byte
        }
    };
    (text.to_vec(), text.iter().map(blot).collect())
}

/// Each edit is a range, the value that it spells, and the new value. Gives nothing if there are none.
fn edited(
    text: &[u8],
    edits: impl Iterator<Item = (Range<usize>, Vec<u8>, Vec<u8>)>,
) -> Option<Vec<u8>> {
    let (mut result, mut done) = (Vec::new(), 0);
    for (range, old, new) in edits {
        if range.start >= done && old != new {
            result.extend(&text[done..range.start]);
            done = range.end;
            result.extend(overlay(&text[range], &old, &new));
        }
    }
    (done > 0).then(|| [&result, &text[done..]].concat())
}

/// Offers `edit` each text of an entry, with the header's name if it is a header's value.
fn rewrite(entry: &mut Recorded, mut edit: impl FnMut(Option<&str>, &[u8]) -> Option<Vec<u8>>) {
    let request = Arc::make_mut(&mut entry.request);
    if let Some(target) = edit(None, request.target().as_bytes()) {
        let target = String::from_utf8_lossy(&target);
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        (request.path, request.query) = (path.to_owned(), query.to_owned());
    }
    rewrite_message(&mut request.headers, &mut request.body, &mut edit);
    let response = Arc::make_mut(&mut entry.response);
    rewrite_message(&mut response.headers, &mut response.body, &mut edit);
    rewrite_message(&mut response.trailers, &mut Bytes::new(), &mut edit);
    for message in &mut entry.messages {
        rewrite_message(&mut HeaderMap::new(), &mut message.data, &mut edit);
    }
}

fn rewrite_message(
    headers: &mut HeaderMap,
    body: &mut Bytes,
    edit: &mut impl FnMut(Option<&str>, &[u8]) -> Option<Vec<u8>>,
) {
    for (name, value) in headers.iter_mut().filter(|(name, _)| *name != HOST) {
        if let Some(text) = edit(Some(name.as_str()), value.as_bytes()) {
            *value = HeaderValue::from_bytes(&text).unwrap_or(HeaderValue::from_static(""));
        }
    }
    let Some(text) = edit(None, body) else { return };
    *body = text.into();
    if let Some(length) = headers.get_mut(CONTENT_LENGTH) {
        *length = body.len().into();
    }
    let names = headers.keys().cloned();
    let stale = names.filter(|name| {
        name.as_str()
            .split('-')
            .any(|word| CHECKSUMS.contains(&word))
    });
    for name in stale.collect::<Vec<_>>() {
        headers.remove(name);
    }
}
