//! Decides which values of a request may differ from the recorded ones.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use super::fields::{Field, Part};
use crate::credentials::{in_text, is_credential, is_position, is_uuid, looks_random, words};

/// Stands for any value that may differ.
pub const ANY: &str = "\0";
const ANY_TIME: &str = "\u{1}";

const TIME: &str = concat!(
    r"[12][0-9]{3}-?[01][0-9]-?[0-3][0-9][T ][0-9]{2}:?[0-9]{2}(?::?[0-9]{2}(?:\.[0-9]+)?)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?",
    r"|[12][0-9]{9}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?(?-u:\b)",
    r"|[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} GMT",
);
/// A name that has one of these words is for a value that is new in each request.
const NONCES: [&str; 13] = [
    "cachebust",
    "cachebuster",
    "correlation",
    "hmac",
    "idempotence",
    "idempotency",
    "jti",
    "nonce",
    "rand",
    "salt",
    "sig",
    "signature",
    "traceparent",
];
/// As are these, before `id`.
const NONCE_IDS: [&str; 6] = ["invocation", "mutation", "req", "request", "span", "trace"];
const CLOCKS: [&str; 7] = ["date", "epoch", "expires", "now", "t", "time", "timestamp"];
/// A name that ends in one of these says which thing is meant.
const IDENTIFIERS: [&str; 10] = [
    "action", "digest", "id", "ids", "method", "number", "oid", "ref", "sha", "uuid",
];

/// What is known of a field, from its name and its value.
pub struct Reading<'a> {
    field: &'a Field,
    /// The words of its own name, without those of the objects around it.
    words: Vec<String>,
    /// It says which page is meant.
    is_position: bool,
}

impl<'a> Reading<'a> {
    pub fn of(field: &'a Field) -> Self {
        let name = if field.part == Part::Path {
            ""
        } else {
            &field.name
        };
        let mut names = name.rsplit('.').map(words);
        Self {
            field,
            words: names.find(|words| !words.is_empty()).unwrap_or_default(),
            is_position: matches!(field.part, Part::Header | Part::Binary)
                || words(name).iter().any(|w| is_position(w)),
        }
    }

    /// Whether its name says that it is a nonce, a signature or the time of sending.
    pub fn is_nonce(&self) -> bool {
        let value = &self.field.value;
        if self.is_position || self.field.part == Part::Path || value.is_empty() {
            return false;
        }
        let is_number = || value.parse::<f64>().is_ok();
        match self.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [.., kind, "id"] if NONCE_IDS.contains(&kind) => true,
            [.., "timestamp" | "ts"] if is_number() => true,
            [] => self.field.name == "_" || is_time(value),
            [.., last] if CLOCKS.contains(&last) || last == "ts" => is_time(value),
            ref words => words.iter().any(|word| NONCES.contains(word)),
        }
    }

    pub fn is_credential(&self) -> bool {
        self.field.part != Part::Path && is_credential(&self.words.join("_"), &self.field.value)
    }

    /// Whether its name is one, such as `token` or `key`, that cursors have too.
    pub fn has_bare_name(&self) -> bool {
        matches!(&self.words[..], [word] if word != "password")
    }

    pub fn is_position(&self) -> bool {
        self.is_position
    }

    /// Its value, without the credentials, times and random words that the client may have made up.
    pub fn blurred(&self, verb: &str, is_from_server: impl Fn(&str) -> bool) -> Cow<'a, str> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            let uuid = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
            let pattern = format!(r"{uuid}|({TIME})|0\.[0-9]{{8,}}|[0-9A-Za-z]{{8,}}");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let value = &*self.field.value;
        let last = self.words.last().map_or("", String::as_str);
        if self.field.part == Part::Path || (IDENTIFIERS.contains(&last) && !self.is_position) {
            // A client names what it creates, but it does not make up what it reads or deletes.
            let is_new = ["POST", "PUT"].contains(&verb) && is_uuid(value);
            return if is_new && !is_from_server(value) {
                ANY
            } else {
                value
            }
            .into();
        }
        if is_token(value) {
            let stays = self.is_position || is_from_server(value);
            return if stays { value } else { ANY }.into();
        }
        let mut value = value.to_owned();
        for found in in_text(value.as_bytes()).into_iter().rev() {
            if !is_from_server(&found.value) {
                value.replace_range(found.range, ANY);
            }
        }
        let blurred = WORD.replace_all(&value, |found: &Captures| {
            let word = &found[0];
            let is_number = word.len() >= 9 && word.parse::<f64>().is_ok();
            let blurred = if found.get(1).is_some() {
                // An answer may tell the time too, so only a cursor is asked where it came from.
                (!self.is_position || !is_from_server(word)).then_some(ANY_TIME)
            } else {
                let is_random = is_number || looks_random(word);
                (is_random && !self.is_position && !is_from_server(word)).then_some(ANY)
            };
            blurred.unwrap_or(word).to_owned()
        });
        blurred.into_owned().into()
    }
}

pub fn is_time(value: &str) -> bool {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^(?:{TIME})$")).expect("the pattern is valid"));
    WHOLE.is_match(value)
}

/// Random bytes in base64, whose punctuation falls anywhere.
fn is_token(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_base64 = !has(|byte| !byte.is_ascii_alphanumeric() && !b"+/-_=.".contains(byte));
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    value.len() >= 16 && is_base64 && is_mixed && looks_random(value)
}
