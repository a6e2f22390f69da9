//! Finds secrets in evidence, whole or cut, and masks them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use clivet_simulator::credentials::Finder;
use memchr::memmem;

const MASK: &str = "[redacted]";
/// Masking a shorter secret everywhere would give it away, and garble the rest.
pub const SHORTEST: usize = 4;
/// A shorter line of a key that has several is not masked by itself.
const SHORTEST_LINE: usize = 8;
/// Excerpts and streams are cut before they get here, so of a secret this long only a part may be left.
const LONG: usize = 256;
const PIECE: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Secret {
    Anywhere(Arc<str>),
    /// It may be a setting. It is masked anywhere, but a recording keeps it.
    Possible(Arc<str>),
    /// It is also a common word, so it is masked only after `=` or `:`.
    AsValue(Arc<str>),
}

impl Secret {
    pub fn text(&self) -> &str {
        let (Self::Anywhere(text) | Self::Possible(text) | Self::AsValue(text)) = self;
        text
    }
}

pub struct Mask {
    /// Sorted.
    anywhere: Vec<Arc<str>>,
    finder: Finder,
    as_values: BTreeSet<Arc<str>>,
    /// For each piece of a long secret, that secret and where in it the piece starts.
    pieces: HashMap<[u8; PIECE], (Arc<str>, usize)>,
    longest: usize,
}

impl Mask {
    pub fn new(secrets: impl Iterator<Item = Secret>) -> Self {
        let (mut anywhere, mut as_values) = (BTreeSet::new(), BTreeSet::new());
        for secret in secrets.filter(|secret| !secret.text().is_empty()) {
            match secret {
                Secret::Anywhere(text) | Secret::Possible(text) => {
                    let lines = text.lines().map(str::trim);
                    anywhere.extend(
                        lines
                            .filter(|line| line.len() >= SHORTEST_LINE)
                            .map(Arc::from),
                    );
                    anywhere.insert(text)
                }
                Secret::AsValue(text) => as_values.insert(text),
            };
        }
        let mut pieces = HashMap::new();
        for text in anywhere
            .iter()
            .filter(|text| text.len() >= LONG && !is_folders(text))
        {
            let chunks = text
                .as_bytes()
                .as_chunks()
                .0
                .iter()
                .zip((0..).step_by(PIECE));
            pieces.extend(chunks.map(|(piece, offset)| (*piece, (Arc::clone(text), offset))));
        }
        Self {
            finder: Finder::new(anywhere.iter().map(|text| &**text)),
            longest: anywhere
                .iter()
                .chain(&as_values)
                .map(|text| text.len())
                .max()
                .unwrap_or(0),
            anywhere: anywhere.into_iter().collect(),
            as_values,
            pieces,
        }
    }

    pub fn window(&self, bytes: &[u8], window: Range<usize>) -> String {
        let reach = self.longest * 8;
        let from = window.start.saturating_sub(reach);
        let near = &bytes[from..bytes.len().min(window.end + reach)];
        let whole = self.finder.find(near).into_iter().map(|hit| hit.range);
        let mut hidden: Vec<_> = (whole.chain(self.values(near)))
            .chain(self.quoted_starts(near))
            .chain(self.fragments(near))
            .collect();
        hidden.sort_by_key(|place| place.start);
        let (mut shown, mut done) = (String::new(), window.start);
        for place in hidden {
            let (start, end) = (place.start + from, (place.end + from).min(window.end));
            if end > done && start < window.end {
                shown += &readable(&bytes[done..start.max(done)]);
                shown += if shown.ends_with(MASK) { "" } else { MASK };
                done = end;
            }
        }
        shown + &readable(&bytes[done..window.end])
    }

    fn values(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let is_value = |place: &Range<usize>| {
            let before = &bytes[..place.start];
            let name = before
                .strip_suffix(b"\"")
                .unwrap_or(before)
                .trim_ascii_end();
            // An option's value is a word of its own.
            let is_word = place.len() == bytes.len() && place.len() < SHORTEST;
            let ends = !bytes.get(place.end).is_some_and(u8::is_ascii_alphanumeric);
            is_word || (ends && matches!(name.last(), Some(b'=' | b':')))
        };
        let places = self.as_values.iter().flat_map(|text| {
            memmem::find_iter(bytes, text.as_bytes()).map(|start| start..start + text.len())
        });
        places.filter(is_value)
    }

    /// A message may quote only the start of a long text.
    fn quoted_starts(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let starts_a_secret = |quoted: &Range<usize>| {
            let quoted = &bytes[quoted.clone()];
            let next = self
                .anywhere
                .partition_point(|text| text.as_bytes() < quoted);
            self.anywhere
                .get(next)
                .is_some_and(|text| text.as_bytes().starts_with(quoted))
        };
        let cuts = ["…", "..."]
            .into_iter()
            .flat_map(|it| memmem::find_iter(bytes, it));
        cuts.filter_map(move |cut| {
            let lengths = SHORTEST..=cut.min(self.longest).min(LONG);
            lengths
                .map(|length| cut - length..cut)
                .rfind(starts_a_secret)
        })
    }

    fn fragments(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let (mut fragments, mut at) = (Vec::new(), 0);
        while let Some(piece) = bytes[at..]
            .first_chunk()
            .filter(|_| !self.pieces.is_empty())
        {
            let Some((secret, offset)) = self.pieces.get::<[u8; PIECE]>(piece) else {
                at += 1;
                continue;
            };
            let (head, rest) = secret.as_bytes().split_at(*offset);
            let is_same = |(ours, its): &(&u8, &u8)| ours == its;
            let before = bytes[..at].iter().rev().zip(head.iter().rev());
            let start = at - before.take_while(is_same).count();
            at += bytes[at..].iter().zip(rest).take_while(is_same).count();
            fragments.push(start..at);
        }
        fragments
    }
}

/// A passed list of folders shares its parts with the program's own path.
fn is_folders(text: &str) -> bool {
    text.contains(':') && text.split(':').all(|part| part.starts_with('/'))
}

/// A byte that is not UTF-8 may be the very evidence, so it is written out and not replaced.
fn readable(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
