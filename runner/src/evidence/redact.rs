//! Keeps the user's secrets out of reports. Judges see everything first; evidence is shortened last.

mod given;

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clivet_suites::Target;
use regex::bytes::Regex;

use crate::judge::encodings;
use crate::options::Options;

const MASK: &str = "[redacted]";
/// A passed value that is shorter is a setting, such as `1` or `prod`.
const SHORTEST_PASSED: usize = 8;
/// Masking a shorter one everywhere would give it away, and garble the rest.
const SHORTEST_BY_NAME: usize = 4;

#[derive(Clone, Default)]
pub struct Secrets(Vec<Arc<Secret>>);

struct Secret {
    text: String,
    /// Built on first use, as a passing run shows no evidence.
    finder: OnceLock<Regex>,
    /// Where in the text each piece starts.
    pieces: OnceLock<HashMap<Vec<u8>, usize>>,
}

impl Secrets {
    pub fn of(target: &Target, options: &Options, command: &[OsString]) -> Self {
        let mut secrets = Self::default();
        for text in given::secrets(target, options, command) {
            secrets.add(&text);
        }
        secrets
    }

    /// A program may print one line of a key that has several.
    pub fn add(&mut self, text: &str) {
        let lines = text
            .lines()
            .map(str::trim)
            .filter(|line| *line != text && line.len() >= SHORTEST_PASSED);
        let parts = lines.chain([text]).filter(|part| !part.is_empty());
        self.0.extend(parts.map(|part| {
            Arc::new(Secret {
                text: part.to_owned(),
                finder: OnceLock::new(),
                pieces: OnceLock::new(),
            })
        }));
    }

    pub fn hide(&self, text: &str) -> String {
        self.window(text.as_bytes(), 0..text.len())
    }

    /// Part of `bytes` as text. A secret that only reaches into it is masked too.
    pub fn window(&self, bytes: &[u8], window: Range<usize>) -> String {
        let reach = self
            .0
            .iter()
            .map(|secret| secret.text.len() * 8)
            .max()
            .unwrap_or_default();
        let from = window.start.saturating_sub(reach);
        let near = &bytes[from..bytes.len().min(window.end + reach)];
        let mut hidden: Vec<Range<usize>> = self
            .0
            .iter()
            .flat_map(|secret| secret.places(near))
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
}

impl Secret {
    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let finder = (bytes.len() >= self.text.len())
            .then(|| self.finder.get_or_init(|| encodings::finder(&self.text)));
        let found = finder
            .into_iter()
            .flat_map(|finder| finder.find_iter(bytes));
        let mut places: Vec<Range<usize>> = found.map(|found| found.range()).collect();
        // A message may quote only the start of a long text.
        let secret = self.text.as_bytes();
        for cut in ["…", "..."]
            .iter()
            .flat_map(|ellipsis| memchr::memmem::find_iter(bytes, ellipsis))
        {
            let quoted = (SHORTEST_BY_NAME..secret.len())
                .rfind(|&length| bytes[..cut].ends_with(&secret[..length]));
            places.extend(quoted.map(|length| cut - length..cut));
        }
        places.extend(self.fragments(bytes));
        places
    }

    /// Excerpts and streams are cut before they get here, so of a long secret only a part may be left.
    fn fragments(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        const LONG: usize = 256;
        const PIECE: usize = 16;
        let secret = self.text.as_bytes();
        // A passed list of folders shares its parts with the program's own path.
        let is_folders =
            self.text.contains(':') && self.text.split(':').all(|part| part.starts_with('/'));
        if secret.len() < LONG || is_folders {
            return Vec::new();
        }
        let pieces = self.pieces.get_or_init(|| {
            let pieces = secret.as_chunks::<PIECE>().0.iter();
            pieces.map(Vec::from).zip((0..).step_by(PIECE)).collect()
        });
        let (mut fragments, mut at) = (Vec::new(), 0);
        while let Some(piece) = bytes.get(at..at + PIECE) {
            let Some(&offset) = pieces.get(piece) else {
                at += 1;
                continue;
            };
            let is_same = |(ours, its): &(&u8, &u8)| ours == its;
            let before = bytes[..at].iter().rev().zip(secret[..offset].iter().rev());
            let after = bytes[at..].iter().zip(&secret[offset..]);
            let start = at - before.take_while(is_same).count();
            at += after.take_while(is_same).count();
            fragments.push(start..at);
        }
        fragments
    }
}

/// A byte that is not UTF-8 may be the very evidence, so it is written out and not replaced.
fn readable(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
