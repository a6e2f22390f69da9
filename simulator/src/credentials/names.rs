//! What a name says of its value. These are the project's only lists of secret names.

use super::values::{is_distinctive, is_placeholder, is_uuid, looks_random};

/// How strongly a name suggests a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// `password`: any value is one.
    Password,
    /// `token`, `client_secret`, `X-Api-Key`.
    Secret,
    /// `ClientToken` is Vault's credential, and AWS's idempotency key.
    SecretUnlessUuid,
    /// `key`, `auth`, `TOKEN_PROD`: also the name of ordinary data.
    Likely,
    /// `session_id`: a credential, or only a label for the logs.
    Session,
    /// `sig`, `code`: a credential in a URL or a header, and ordinary data in a body.
    Grant,
}

/// Every name that has a hint contains one of these.
pub const STEMS: [&str; 20] = [
    "assertion",
    "auth",
    "bearer",
    "code",
    "cookie",
    "credential",
    "hmac",
    "jwt",
    "key",
    "otp",
    "pass",
    "pin",
    "pw",
    "secret",
    "sess",
    "sid",
    "sig",
    "ticket",
    "token",
    "srf",
];

/// A name that ends in one of these describes a credential, and does not hold it.
const DESCRIPTIONS: &str = "algorithm at audience count dir domain email enabled endpoint expiration \
    expires expiry file format header host in issuer kind length method methods mode name names path \
    policy provider realm ref region required scheme scope scopes size sock source status stdin time \
    ttl type types uri url user username version";
/// A name that ends in one of these holds the credential in some form.
const FORMS: &str = "b64 base64 confirmation data hash hex plain raw string text value";
/// These make a key, a token or a code a credential, whatever else its name says.
const QUALIFIERS: &str = "access account admin api app application auth authorization client \
    consumer device encryption functions license master private recovery refresh secret security \
    service session shared signing subscription";
/// These make a key or a token a place in a list.
const POSITIONS: &str = "after backward before bookmark continuation continue cursor delta \
    evaluated forward from marker next offset page pagination paging prev previous resume scroll \
    since skip start starting sync until";
/// These make a key or a token something else that is public.
const PUBLIC: &str = "cache dedup deduplication foreign hash idempotence idempotency object \
    partition pub public range routing row socket sort surrogate websocket";

/// Whether a header, variable, option, query parameter or body member of this name may hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    hint(name).is_some_and(|hint| !matches!(hint, Hint::Session | Hint::Grant))
}

/// Whether any value of this name is a credential, however short or plain it is.
pub fn is_password_name(name: &str) -> bool {
    hint(name) == Some(Hint::Password)
}

pub fn hint(name: &str) -> Option<Hint> {
    let mut words = words(name);
    while words.len() > 1 && words.last().is_some_and(|last| is_in(FORMS, last)) {
        words.pop();
    }
    let (last, others) = words.split_last()?;
    if is_in(DESCRIPTIONS, last) || words[0] == "no" || name == "PWD" {
        return None;
    }
    let has = |list: &str| others.iter().any(|word| is_in(list, word));
    // The qualifier of `apikey` or `nexttoken` is part of the word.
    let is = |list: &str, stem: &str| {
        let prefix = last.strip_suffix(stem);
        prefix.is_some_and(|prefix| has(list) || is_in(list, prefix))
    };
    let is_public = |stem: &str| is(POSITIONS, stem) || is(PUBLIC, stem);
    match last.as_str() {
        "token" if others.first().is_some_and(|first| first == "client") => {
            Some(Hint::SecretUnlessUuid)
        }
        "key" if has("pub public") => None,
        _ if ["key", "token", "code"].iter().any(|s| is(QUALIFIERS, s)) => Some(Hint::Secret),
        _ if is_public("key") || is_public("token") => None,
        "id" if has("access") && has("key") => Some(Hint::Secret),
        "id" if has("secret") => Some(Hint::Likely),
        "id" => has("session").then_some(Hint::Session),
        "verifier" if has("code") => Some(Hint::Secret),
        _ => of_word(last).or_else(|| {
            let mut hints = others.iter().filter_map(|word| of_word(word));
            let is_named = hints.any(|hint| !matches!(hint, Hint::Session | Hint::Grant));
            (is_named && !has(POSITIONS) && !is_in(POSITIONS, last)).then_some(Hint::Likely)
        }),
    }
}

fn of_word(word: &str) -> Option<Hint> {
    let ends_with = |list: &str| list.split(' ').any(|ending| word.ends_with(ending));
    if ends_with("passcode passphrase passwd password") {
        Some(Hint::Password)
    } else if ends_with("credential credentials secret secrets token")
        || is_in(
            "apikey authorization bearer jwt otp pass pin pw pwd totp",
            word,
        )
    {
        Some(Hint::Secret)
    } else if is_in("assertion auth cookie csrf key keys tokens xsrf", word) {
        Some(Hint::Likely)
    } else if ends_with("sessid session sessionid") || word == "sid" {
        Some(Hint::Session)
    } else {
        is_in("code hmac sig signature ticket", word).then_some(Hint::Grant)
    }
}

impl Hint {
    /// `is_metadata` says that the value is in a URL, a form or a header.
    pub fn admits(self, value: &str, is_metadata: bool) -> bool {
        let is_opaque = || {
            let has_digit = value.contains(|c: char| c.is_ascii_digit());
            let is_ending = |it: &str| it.len() <= 4 && it.bytes().all(|b| b.is_ascii_lowercase());
            let is_file = value
                .rsplit_once('.')
                .is_some_and(|(_, ending)| is_ending(ending));
            let is_long = value.len() >= 16 && looks_random(value);
            let is_word = !value.contains(char::is_whitespace) && !is_file;
            is_word && (is_long || (is_metadata && has_digit && value.len() >= 12))
        };
        !is_placeholder(value)
            && match self {
                Self::Password => true,
                Self::Secret => value.len() >= 4,
                Self::SecretUnlessUuid => is_distinctive(value) && !is_uuid(value),
                Self::Likely | Self::Session => is_opaque(),
                Self::Grant => is_metadata && is_opaque(),
            }
    }
}

/// Whether a word of a name says that its value is a place in a list, as `cursor` does.
pub fn is_position(word: &str) -> bool {
    is_in(POSITIONS, word.strip_suffix("token").unwrap_or(word))
}

/// The words of `X-CSRFToken` or `next_page2`, in lower case and without their numbers.
pub fn words(name: &str) -> Vec<String> {
    let bytes = name.as_bytes();
    let mut words = vec![String::new()];
    for (at, byte) in bytes.iter().enumerate() {
        let follows_lower = at > 0 && !bytes[at - 1].is_ascii_uppercase();
        let leads_lower = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let is_hump = byte.is_ascii_uppercase() && (follows_lower || leads_lower);
        if is_hump || !byte.is_ascii_alphanumeric() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| byte.is_ascii_alphanumeric()) {
            word.push(byte.to_ascii_lowercase().into());
        }
    }
    for word in words.iter_mut().filter(|word| !word.ends_with("64")) {
        word.truncate(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    }
    words.retain(|word| !word.is_empty());
    words
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
