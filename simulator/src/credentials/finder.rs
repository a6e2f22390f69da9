//! Finds known values in text, however they are spelled there.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::dumps::dumps;
use super::escapes::views;

/// A shorter piece of base64 or hex would match by chance.
const SHORTEST_ENCODED: usize = 6;
/// A shorter value that reads as base64 is likelier a word than a key.
const SHORTEST_KEY: usize = 16;

/// Searches for any number of values in one pass.
///
/// It finds a value as it is, in base64, in hex and as a list of bytes, and with any of its characters
/// escaped as in a URL, JSON, XML or a JSON pointer. Where a value is itself base64, it finds its bytes too.
pub struct Finder {
    automaton: AhoCorasick,
    /// For each pattern, its value and which of that value's spellings it is.
    origins: Vec<(usize, usize)>,
}

/// One place where a value is spelled.
pub struct Hit {
    /// Where in the text it is, with its escapes.
    pub range: Range<usize>,
    /// The value's position among those given to [`Finder::new`].
    pub value: usize,
    /// There is none in a list of bytes.
    pub(crate) spelling: Option<usize>,
}

impl Finder {
    /// Prepares the search. An empty value is never found.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut patterns, mut origins) = (Vec::new(), Vec::new());
        for (index, value) in values.into_iter().enumerate() {
            let first = patterns.len();
            for (spelling, text) in spellings(value).into_iter().enumerate() {
                let shortest = SHORTEST_ENCODED.min(if spelling < 4 {
                    value.len()
                } else {
                    usize::MAX
                });
                if text.len() >= shortest.max(1) && !patterns[first..].contains(&text) {
                    patterns.push(text);
                    origins.push((index, spelling));
                }
            }
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(patterns)
            .expect("the values fit in memory");
        Self { automaton, origins }
    }

    /// In order of their start. Hits may overlap.
    pub fn find(&self, text: &[u8]) -> Vec<Hit> {
        let mut hits = Vec::new();
        if self.origins.is_empty() {
            return hits;
        }
        views(text, |view| {
            for found in self.automaton.find_iter(view.bytes) {
                let (value, spelling) = self.origins[found.pattern()];
                hits.push(Hit {
                    range: view.original(found.range()),
                    value,
                    spelling: Some(spelling),
                });
            }
            dumps(view.bytes, |bytes, places| {
                hits.extend(self.automaton.find_iter(bytes).map(|found| Hit {
                    range: view.original(places[found.start()].start..places[found.end() - 1].end),
                    value: self.origins[found.pattern()].0,
                    spelling: None,
                }));
            });
        });
        hits.sort_by_key(|hit| (hit.range.start, usize::MAX - hit.range.end));
        hits.dedup_by_key(|hit| hit.range.clone());
        hits
    }
}

/// The forms of a value that removing escapes does not give back. The list has the same order for every value.
pub fn spellings(value: &str) -> Vec<Vec<u8>> {
    // A text loses the escapes that are part of the value together with its own.
    let mut unescaped = Vec::new();
    views(value.as_bytes(), |view| unescaped = view.bytes.to_vec());
    let pointer = value.replace('~', "~0").replace('/', "~1");
    let mut forms = vec![
        value.into(),
        value.replace(' ', "+").into(),
        pointer.into(),
        unescaped,
    ];
    forms.extend(encodings(value.as_bytes()).map(String::into_bytes));
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Some(key) = STANDARD
        .decode(value)
        .ok()
        .filter(|key| key.len() >= SHORTEST_KEY && !is_hex)
    {
        forms.extend(encodings(&key).map(String::into_bytes));
        forms.push(key);
    }
    forms
}

fn encodings(bytes: &[u8]) -> impl Iterator<Item = String> {
    let base64 = [STANDARD_NO_PAD, URL_SAFE_NO_PAD]
        .into_iter()
        .flat_map(move |engine| {
            // Inside a longer text they can start at three places. These are the characters that encode them alone.
            let pieces = [0, 1, 2].map(|shift: usize| {
                let shifted = [&[0; 2][..shift], bytes].concat();
                let own = (shift * 8).div_ceil(6)..shifted.len() * 8 / 6;
                engine.encode(&shifted).get(own).unwrap_or("").to_owned()
            });
            pieces.into_iter().chain([engine.encode(bytes)])
        });
    base64.chain([hex::encode(bytes), hex::encode_upper(bytes)])
}
