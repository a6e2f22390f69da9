//! Finds known values in text, however they are spelled there.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::escapes::views;

/// A shorter piece of base64 or hex would match by chance.
const SHORTEST_ENCODED: usize = 6;

/// Searches for any number of values in one pass. It finds a value as it is, in base64 or hex, and
/// with any of its characters escaped as in a URL, JSON, XML or a JSON pointer.
pub struct Finder {
    automaton: AhoCorasick,
    /// For each pattern, its value and which of that value's spellings it is.
    origins: Vec<(usize, usize)>,
}

/// One place where a value is spelled.
pub struct Hit {
    pub range: Range<usize>,
    /// The value's position among those given to [`Finder::new`].
    pub value: usize,
    pub(crate) spelling: usize,
}

impl Finder {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut patterns, mut origins) = (Vec::<String>::new(), Vec::new());
        for (index, value) in values.into_iter().enumerate() {
            let first = patterns.len();
            for (spelling, text) in spellings(value).into_iter().enumerate() {
                let shortest = if spelling == 0 { 1 } else { SHORTEST_ENCODED };
                if text.len() >= shortest && !patterns[first..].contains(&text) {
                    patterns.push(text);
                    origins.push((index, spelling));
                }
            }
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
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
            hits.extend(self.automaton.find_iter(view.bytes).map(|found| {
                let (value, spelling) = self.origins[found.pattern().as_usize()];
                Hit {
                    range: view.original(found.range()),
                    value,
                    spelling,
                }
            }));
        });
        hits.sort_by_key(|hit| (hit.range.start, usize::MAX - hit.range.end));
        hits.dedup_by_key(|hit| hit.range.clone());
        hits
    }
}

/// The forms of a value that are not mere escapes. The list has the same order for every value.
pub fn spellings(value: &str) -> Vec<String> {
    let mut forms = vec![
        value.to_owned(),
        value.replace(' ', "+"),
        value.replace('~', "~0").replace('/', "~1"),
        hex::encode(value),
        hex::encode_upper(value),
    ];
    for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
        forms.push(engine.encode(value));
        // Inside a longer text it can start at three places. These are the characters that encode it alone.
        for shift in 0..3 {
            let shifted = [&[0; 2][..shift], value.as_bytes()].concat();
            let own = (shift * 8).div_ceil(6)..shifted.len() * 8 / 6;
            forms.push(engine.encode(&shifted).get(own).unwrap_or("").to_owned());
        }
    }
    forms
}
