//! Tells a value that the server handed out, such as a cursor or an id, from one that the client made up.

use std::{borrow::Cow, hash::BuildHasher};

use hashbrown::HashMap;
use percent_encoding::percent_decode;

use super::entry::Recorded;

/// A shorter word turns up in an answer by chance.
const SHORTEST: usize = 4;
/// Of a longer body, this much is read at each end, where cursors are.
const EDGE: usize = 1 << 20;

/// For each word of a recording, whether an answer had it before any request did.
pub struct Origins(HashMap<u64, bool>);

impl Origins {
    pub fn of(entries: &[Recorded]) -> Self {
        let mut origins = Self(HashMap::new());
        for Recorded {
            request, response, ..
        } in entries
        {
            for text in [
                request.path.as_bytes(),
                request.query.as_bytes(),
                &request.body,
            ] {
                origins.note(text, false);
            }
            for value in response.headers.values() {
                origins.note(value.as_bytes(), true);
            }
            origins.note(&response.body, true);
        }
        origins
    }

    pub fn is_from_server(&self, value: &str) -> bool {
        let longest = words(value.as_bytes()).max_by_key(|word| word.len());
        longest.is_some_and(|word| self.0.get(&self.key(word)) == Some(&true))
    }

    fn key(&self, word: &[u8]) -> u64 {
        self.0.hasher().hash_one(word)
    }

    fn note(&mut self, text: &[u8], is_answer: bool) {
        let (head, rest) = text.split_at(text.len().min(EDGE));
        for edge in [head, &rest[rest.len().saturating_sub(EDGE)..]] {
            for word in words(&Cow::from(percent_decode(edge))) {
                self.0.entry(self.key(word)).or_insert(is_answer);
            }
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_:.".contains(byte));
    let trimmed = words.filter_map(|word| {
        let start = word.iter().position(u8::is_ascii_alphanumeric)?;
        Some(&word[start..=word.iter().rposition(u8::is_ascii_alphanumeric)?])
    });
    trimmed.filter(|word| word.len() >= SHORTEST)
}
