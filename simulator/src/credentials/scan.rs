//! Finds credentials in text of any format: by the name beside them, or by their own shape.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use percent_encoding::percent_decode;
use regex::bytes::{Regex, RegexBuilder};

use super::escapes::views;
use super::names::{Hint, STEMS, hint};
use super::values::{
    TOKEN_PREFIXES, is_distinctive, is_placeholder, is_token_as_user, looks_random,
};

/// A longer run of name characters is data.
const LONGEST_NAME: usize = 80;

/// A credential in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// Where in the text it is, with its escapes.
    pub range: Range<usize>,
    /// With its escapes removed.
    pub value: String,
    /// False for what may as well be a label or a setting, such as a session's id.
    pub is_sure: bool,
}

/// How a value is written beside its name.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// In quotes, as in JSON.
    Quoted,
    /// In a query or a form.
    Form,
    /// In an XML element or a part of a multipart body.
    Verbatim,
    /// `name: value` in YAML, a script or prose, where only an unusual value counts.
    Loose,
}

/// The credentials in a URL, JSON, a form, XML, YAML, a script or prose, also where one is nested in another.
/// They are in order, and do not overlap.
pub fn in_text(text: &[u8]) -> Vec<Found> {
    let mut found = Vec::new();
    views(text, |view| {
        let all = by_name(view.bytes).into_iter().chain(by_shape(view.bytes));
        found.extend(all.map(|found| Found {
            range: view.original(found.range),
            ..found
        }));
    });
    apart(found)
}

/// Of those that overlap, keeps the first and longest.
pub fn apart(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|found| (found.range.start, usize::MAX - found.range.end));
    found.dedup_by(|next, kept| next.range.start < kept.range.end);
    found
}

fn by_name(text: &[u8]) -> Vec<Found> {
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        let builder = builder.ascii_case_insensitive(true);
        builder.build(STEMS).expect("the stems are few")
    });
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let form_length = text
        .iter()
        .take_while(|byte| !b" \n\"';<?".contains(byte))
        .count();
    let mut hints = HashMap::new();
    let (mut found, mut done) = (Vec::new(), 0);
    for stem in FINDER.find_iter(text) {
        if stem.start() < done {
            continue;
        }
        let before = text[done..stem.start()].iter().rev().take_while(in_name);
        let start = stem.start() - before.count();
        let end = stem.end() + text[stem.end()..].iter().take_while(in_name).count();
        done = end;
        if end - start > LONGEST_NAME || !text.get(end).is_some_and(|b| b"\"'=:]> ".contains(b)) {
            continue;
        }
        let name = str::from_utf8(&text[start..end]).unwrap_or_default();
        let Some(hint) = *hints.entry(name).or_insert_with(|| hint(name)) else {
            continue;
        };
        for (range, syntax) in values_of(text, start..end, start < form_length) {
            let Some(credential) = admitted(text, range, syntax, hint) else {
                continue;
            };
            done = credential.range.end;
            found.push(credential);
        }
    }
    found
}

/// Where the values lie that the text gives to a name.
fn values_of(text: &[u8], name: Range<usize>, is_form: bool) -> Vec<(Range<usize>, Syntax)> {
    const STRING: &str = r#"(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)')"#;
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        let direct = r#"\s*(?::|=>?)\s*(?:\[\s*|\{\s*"value"\s*:\s*)?"#;
        let beside = r#"[,\s]+["']?(?i:value|content)["']?\s*[:=]\s*"#;
        pattern(&format!(
            r#"^["'](?:{direct}|{beside})(?:{STRING}|([0-9]{{4,}})[\s,}}\]])"#
        ))
    });
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r#"^["']\s*,\s*{STRING}"#)));
    static PART: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^"\r\n(?:[\w-]+:[^\r\n]*\r\n){0,4}\r\n([^\r\n]*)\r\n--"#));
    static ELEMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?: [^<>]*)?>\s*(?:<!\[CDATA\[)?([^<]*?)(?:\]\]>)?\s*</"));
    static PAIR: LazyLock<Regex> = LazyLock::new(|| pattern(r##"^\]?=([^&"'<>#\\\s]+)"##));
    static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"^[ \t]*[:=][ \t]*(?:{STRING}|(?:(?i:basic|bearer|token) )?([^\s"'`,;&<>(){{}}\[\]\\]+)(?:[^(\[\w]|$))"#
        ))
    });
    // A form that was typed by hand may hold what would end a URL.
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\]?=([^&\s"'][^&\s]*)"#));
    let value = |regex: &Regex, from: usize| {
        let captures = regex.captures(&text[from..])?;
        let value = captures.iter().skip(1).flatten().next()?;
        Some(from + value.start()..from + value.end())
    };
    let before = text[..name.start].last();
    let is_pair = before.is_none_or(|byte| b"?&#[;".contains(byte));
    let is_tag = before.is_some_and(|byte| b"<:".contains(byte));
    let syntaxes = [
        (true, &MEMBER, Syntax::Quoted),
        (true, &PART, Syntax::Verbatim),
        (is_tag, &ELEMENT, Syntax::Verbatim),
        (is_pair && is_form, &FIELD, Syntax::Form),
        (is_pair, &PAIR, Syntax::Form),
        (true, &LOOSE, Syntax::Loose),
    ];
    let mut possible = syntaxes.into_iter().filter(|(applies, ..)| *applies);
    let first = possible.find_map(|(_, regex, syntax)| Some((value(regex, name.end)?, syntax)));
    let is_list = first
        .as_ref()
        .is_some_and(|(first, _)| text[name.end..first.start].contains(&b'['));
    let next = |(last, syntax): &(Range<usize>, Syntax)| {
        Some((is_list.then(|| value(&ITEM, last.end))??, *syntax))
    };
    std::iter::successors(first, next).collect()
}

fn admitted(text: &[u8], mut range: Range<usize>, syntax: Syntax, hint: Hint) -> Option<Found> {
    static SCHEME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i:basic|bearer|token)(?: |\+|%20)"));
    range.start += SCHEME.find(&text[range.clone()]).map_or(0, |s| s.len());
    let raw = str::from_utf8(&text[range.clone()]).ok()?;
    let is_quoted = text[..range.start]
        .last()
        .is_some_and(|b| b"\"'".contains(b));
    let value = match syntax {
        Syntax::Form => percent_decode(raw.as_bytes()).decode_utf8_lossy().into(),
        Syntax::Verbatim => raw.to_owned(),
        Syntax::Quoted | Syntax::Loose => {
            serde_json::from_str(&format!("\"{raw}\"")).unwrap_or_else(|_| raw.to_owned())
        }
    };
    // As in YAML and `.env` files, and unlike `token = self.token` in a program.
    let is_setting = !text[..range.start].ends_with(b"= ")
        && !value.contains('.')
        && text
            .get(range.end)
            .is_none_or(|byte| b"\r\n".contains(byte));
    let is_unusual =
        || is_distinctive(&value) && (is_quoted || is_setting || has_digit(value.as_bytes()));
    let counts =
        hint.admits(&value, syntax == Syntax::Form) && (syntax != Syntax::Loose || is_unusual());
    counts.then_some(Found {
        range,
        value,
        is_sure: hint != Hint::Session,
    })
}

fn by_shape(text: &[u8]) -> Vec<Found> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            concat!(
                r"\b(eyJ[\w-]{{8,}}\.[\w-]{{2,}}\.[\w-]*(?:\.[\w-]+\.[\w-]+)?)",
                r"|\b((?:{})[\w-]{{20,}})",
                r"|\b(A[KS]IA[A-Z0-9]{{16}})\b",
                r"|\bBearer ([\w.~+/-]{{16,}}=*)",
                r"|/bot([0-9]{{6,}}:[\w-]{{30,}})",
                r"|/(?:services/T\w+/B\w+|api/webhooks/[0-9]+)/([\w-]{{20,}})",
                r"|PRIVATE KEY-----\r?\n([\w+/=\s:,-]{{16,}}?)\r?\n-----END",
            ),
            TOKEN_PREFIXES
        ))
    });
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"://([^\s/?#:@"'<>\\]*)(?::([^\s/?#"<>\\]*))?@"#));
    // Compiling a pattern takes longer than a whole `check`, and most texts need neither.
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte));
    let has_token = words.any(|word| {
        word.len() >= 16 && is_unlike_words(word) || word.starts_with(b"eyJ") || word == b"Bearer"
    });
    let tokens = has_token.then(|| TOKEN.captures_iter(text));
    let logins = text.contains(&b'@').then(|| LOGIN.captures_iter(text));
    let tokens = tokens.into_iter().flatten().filter_map(|captures| {
        let token = captures.iter().skip(1).flatten().next()?;
        is_unlike_words(token.as_bytes()).then_some(token)
    });
    let logins = logins.into_iter().flatten().filter_map(|captures| {
        let user = captures.get(1)?;
        let name = String::from_utf8_lossy(user.as_bytes());
        let password = captures.get(2).filter(|password| {
            !is_token_as_user(&name, &String::from_utf8_lossy(password.as_bytes()))
        });
        let is_token = name.len() >= 12 && (has_digit(user.as_bytes()) || looks_random(&name));
        password.or(is_token.then_some(user))
    });
    let found = tokens.chain(logins).map(|found| Found {
        range: found.range(),
        value: percent_decode(found.as_bytes()).decode_utf8_lossy().into(),
        is_sure: true,
    });
    found
        .filter(|found| !is_placeholder(&found.value))
        .collect()
}

/// Words such as `sk-learn-is-a-library` have the shape of a token too.
fn is_unlike_words(token: &[u8]) -> bool {
    has_digit(token) || token[4..].iter().any(u8::is_ascii_uppercase)
}

fn has_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
}

/// Classes are ASCII, and a negated one matches any byte.
pub(super) fn pattern(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).unicode(false).build();
    built.expect("the pattern is valid")
}
