//! Keeps the user's secrets out of reports. Judges see everything first; evidence is shortened last.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clivet_suites::{Arguments, Target};
use regex::bytes::Regex;

use crate::judge::encodings;
use crate::plan::Options;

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
        let bound: Vec<Arguments> = target
            .bind
            .values()
            .filter_map(|value| Arguments::read(value).ok())
            .collect();
        let own_steps = || target.setup.iter().chain(&target.teardown);
        let passed = |name: &String| target.pass_env.contains(name);
        let inherited = env::vars_os().map(|(name, value)| {
            (
                name.to_string_lossy().into_owned(),
                value.to_string_lossy().into_owned(),
            )
        });
        let inherited = inherited.filter(|(name, _)| {
            options.in_place || passed(name) || target.secret_env.contains(name)
        });
        let written = target
            .env
            .iter()
            .chain(bound.iter().flat_map(|bound| &bound.env))
            .chain(own_steps().flat_map(|step| &step.env));
        let written = written
            .map(|(name, value)| (name.clone(), value.clone()))
            .chain(options.env.iter().cloned());
        let words = command
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        let words = words
            .chain(bound.iter().flat_map(|bound| bound.args.clone()))
            .chain(
                own_steps()
                    .flat_map(|step| step.program.iter().flatten().chain(&step.run).cloned()),
            );
        let words: Vec<String> = words.collect();
        let variables: Vec<_> = inherited.chain(written).collect();
        let inside = words.iter().chain(variables.iter().map(|(_, value)| value));
        let inside: Vec<_> = inside.flat_map(|text| named_inside(text)).collect();
        let mut secrets = Self::default();
        for (name, value) in variables
            .into_iter()
            .chain(options_in(&words))
            .chain(inside)
        {
            let by_name = looks_secret(&name)
                && value.len() >= SHORTEST_BY_NAME
                && value.parse::<bool>().is_err();
            let planted = clivet_suites::placeholder::whole(&value).is_some();
            if target.secret_env.contains(&name)
                || (by_name && !planted)
                || (passed(&name) && value.len() >= SHORTEST_PASSED)
            {
                secrets.add(&value);
            }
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
        if secret.len() < LONG {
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

/// Each `--name value` and `--name=value` of a command.
fn options_in(words: &[String]) -> Vec<(String, String)> {
    let options = words.iter().enumerate().filter_map(|(index, word)| {
        let option = word.strip_prefix("--")?;
        let next = || {
            Some((
                option,
                words
                    .get(index + 1)
                    .filter(|value| !value.starts_with('-'))?
                    .as_str(),
            ))
        };
        option.split_once('=').or_else(next)
    });
    options
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// What one text names: `NAME=value`, a header, and a URL's password and query.
fn named_inside(text: &str) -> Vec<(String, String)> {
    let is_name = |name: &str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
    };
    let pairs = text
        .split([' ', '?', '&', ';'])
        .filter_map(|part| part.split_once('='));
    let header = text
        .split_once(':')
        .filter(|(_, value)| !value.starts_with("//"));
    let header = header.map(|(name, value)| (name, value.trim()));
    // The token of `Bearer TOKEN` may be printed alone.
    let token = header.and_then(|(name, value)| Some((name, value.rsplit_once(' ')?.1)));
    let authorities = text
        .split("://")
        .skip(1)
        .filter_map(|rest| rest.split(['/', ' ']).next());
    let passwords = authorities.filter_map(|host| host.rsplit_once('@')?.0.split_once(':'));
    let passwords = passwords.map(|(_, password)| ("password", password));
    let named = pairs.chain(header).chain(token).chain(passwords);
    named
        .filter(|(name, value)| is_name(name) && !value.starts_with('$'))
        .map(|(name, value)| (name.into(), value.trim_matches(['"', '\'']).into()))
        .collect()
}

fn looks_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "apikey",
        "credential",
        "credentials",
        "passphrase",
        "passwd",
        "password",
        "secret",
        "secrets",
        "token",
    ];
    const WORDS: [&str; 7] = [
        "auth",
        "authorization",
        "cookie",
        "key",
        "keys",
        "pass",
        "pin",
    ];
    const NOT_THE_VALUE: [&str; 6] = ["dir", "file", "path", "sock", "stdin", "mode"];
    let name = name.to_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
    words.iter().any(is_secret)
        && words[0] != "no"
        && !words
            .last()
            .is_some_and(|last| NOT_THE_VALUE.contains(last))
}

/// A byte that is not UTF-8 may be the very evidence, so it is written out and not replaced.
fn readable(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
