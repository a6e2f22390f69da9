//! Makes a value that a client will take for a credential, and that tells nothing of the real one but its length and kind.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use regex::bytes::Regex;

use super::scan::{in_text, pattern};
use super::values::{TOKEN_PREFIXES, base64_text, is_token_as_user, is_uuid, looks_random};

const MARK: &str = "standin";
const HEX_MARK: &str = "5ca1ab1e";
/// The first second of the year 2100.
const FAR_FUTURE: &[u8; 10] = b"4102444800";
/// A shorter value is likely a password, and where its dots are is part of the secret.
const SHORTEST_STRUCTURED: usize = 24;

/// A stand-in of the same length, so that lengths in binary formats still hold. `number` tells it from the others.
pub fn stand_in(value: &str, number: usize) -> String {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("^(?:{TOKEN_PREFIXES}|A[KS]IA)")));
    if let Some(token) = jwt(value, number) {
        return token;
    }
    if let Some(text) = base64_text(value) {
        return STANDARD.encode(login(&text, number));
    }
    if is_uuid(value) {
        return format!("{HEX_MARK}-0000-4000-8000-{number:012x}");
    }
    if value.len() < SHORTEST_STRUCTURED {
        return filler(value, number);
    }
    let (prefix, rest) = value.split_at(PREFIX.find(value.as_bytes()).map_or(0, |p| p.end()));
    let lines = rest.split_inclusive('\n').map(|line| {
        if line.starts_with("-----") {
            return line.to_owned();
        }
        let parts = line.split_inclusive([':', '.', '|']).map(|part| {
            let core = part.trim_end_matches([':', '.', '|', '=', '\r', '\n']);
            filler(core, number) + &part[core.len()..]
        });
        parts.collect()
    });
    prefix.to_owned() + &lines.collect::<String>()
}

pub fn is_stand_in(value: &str) -> bool {
    stand_in_mark(value.as_bytes()).is_some()
}

/// The word by which a stand-in in this text is known.
pub fn stand_in_mark(text: &[u8]) -> Option<&'static str> {
    [MARK, HEX_MARK]
        .into_iter()
        .find(|mark| memchr::memmem::find(text, mark.as_bytes()).is_some())
}

/// Clients split `user:password`, and may show the user.
fn login(text: &str, number: usize) -> String {
    match text.split_once(':') {
        Some((user, password)) if is_token_as_user(user, password) => {
            format!("{}:{password}", filler(user, number))
        }
        Some((user, password)) if !looks_random(user) => {
            format!("{user}:{}", filler(password, number))
        }
        Some((user, password)) => [user, password].map(|part| filler(part, number)).join(":"),
        None => filler(text, number),
    }
}

/// Clients read a token's claims, so those stay. Without its signature the token opens nothing.
fn jwt(value: &str, number: usize) -> Option<String> {
    static EXPIRY: LazyLock<Regex> = LazyLock::new(|| pattern(r#""exp"\s*:\s*([0-9]{10})\b"#));
    let [header, claims, signature] = value.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    if !header.starts_with("eyJ") || signature.is_empty() {
        return None;
    }
    let mut claims = URL_SAFE_NO_PAD.decode(claims).ok()?;
    for found in in_text(&claims) {
        let hidden = filler(
            &String::from_utf8_lossy(&claims[found.range.clone()]),
            number,
        );
        claims.splice(found.range, hidden.into_bytes());
    }
    // A token that was good when it was recorded must still be good when it is replayed.
    let now = jiff::Timestamp::now().as_second().to_string();
    let expiry = EXPIRY.captures(&claims).and_then(|found| found.get(1));
    let expiry = expiry.filter(|expiry| expiry.as_bytes() > now.as_bytes());
    if let Some(range) = expiry.map(|expiry| expiry.range()) {
        claims[range].copy_from_slice(FAR_FUTURE);
    }
    let claims = URL_SAFE_NO_PAD.encode(claims);
    Some(format!("{header}.{claims}.{}", filler(signature, number)))
}

/// Digits for digits and hex for hex. Anything else gets letters that are also valid base64.
fn filler(value: &str, number: usize) -> String {
    let length = value.len();
    let marked = if value.bytes().all(|byte| byte.is_ascii_digit()) {
        let digits = number.to_string();
        let zeros = length.saturating_sub(digits.len() + 1);
        format!("9{}{digits}", "0".repeat(zeros))
    } else if length >= 16 && value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        format!(
            "{HEX_MARK}{number:0width$x}",
            width = (length - 8).min(1024)
        )
    } else {
        format!("{MARK}{number}")
    };
    let shown = &marked[marked.len().saturating_sub(length)..];
    shown.to_owned() + &"A".repeat(length - shown.len())
}
