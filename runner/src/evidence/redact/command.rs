//! Finds the secrets in a command line, in the spellings that programs take.

use std::path::Path;

use clivet_simulator::credentials::{self, is_secret_name, looks_random};
use clivet_suites::placeholder;

use super::mask::{SHORTEST, Secret};

/// These options take `user:password`, in curl, HTTPie and container tools.
const LOGIN_OPTIONS: [&str; 8] = ["U", "a", "auth", "creds", "login", "u", "user", "userpwd"];
/// After one of these words, `-p`, `-a` and `-w` take a password.
const LOGIN_COMMANDS: [&str; 8] = [
    "ldap",
    "login",
    "mariadb",
    "mongo",
    "mysql",
    "redis-cli",
    "sshpass",
    "valkey-cli",
];

/// The secret that a variable or an option holds, if its name says that it holds one.
pub fn named(name: &str, value: &str) -> Option<Secret> {
    let is_switch =
        value.parse::<bool>().is_ok() || ["0", "1", "no", "off", "on", "yes"].contains(&value);
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || "_{(".contains(c)));
    if !is_secret_name(name) || is_switch || is_variable || placeholder::whole(value).is_some() {
        return None;
    }
    if value.len() >= SHORTEST {
        let kind = if credentials::is_credential(name, value) {
            Secret::Anywhere
        } else {
            Secret::Possible
        };
        return Some(kind(value.into()));
    }
    credentials::is_password_name(name).then(|| Secret::AsValue(value.into()))
}

pub fn in_command(words: &[String]) -> Vec<Secret> {
    let inside = words.iter().flat_map(|word| in_text(word));
    inside.chain(in_options(words)).collect()
}

/// The secrets inside one text, which may be a URL, a header, a body, a file or a script for a shell.
pub fn in_text(text: &str) -> Vec<Secret> {
    let found = credentials::in_text(text.as_bytes()).into_iter();
    let found = found.filter(|found| found.is_sure).map(|found| {
        // A password that is also the user's name, as `postgres` often is, is a common word.
        let is_common =
            !credentials::is_distinctive(&found.value) && text.matches(&found.value).count() > 1;
        if is_common || found.value.len() < SHORTEST {
            Secret::AsValue(found.value.into())
        } else {
            Secret::Anywhere(found.value.into())
        }
    });
    let mut secrets: Vec<_> = found.chain(in_word(text)).collect();
    if text.contains(char::is_whitespace) {
        for line in text.split(['\n', ';']) {
            let plain = || line.split_whitespace().map(str::to_owned).collect();
            let words = shlex::split(line).unwrap_or_else(plain);
            // A script's `sort_keys=True` is no variable of a shell.
            let shell = words
                .iter()
                .filter(|word| !word.starts_with(char::is_lowercase) || !word.contains('='));
            secrets.extend(shell.flat_map(|word| in_word(word)));
            secrets.extend(in_options(&words));
        }
    }
    secrets.retain(|secret| placeholder::whole(secret.text()).is_none());
    secrets
}

/// A word that is `NAME=value`, or a header.
fn in_word(word: &str) -> Vec<Secret> {
    let is_name = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    let unquoted = |value: &str| value.trim_matches(['"', '\'']).to_owned();
    let assigned = word.split_once('=').filter(|(name, _)| is_name(name));
    // `key=title` seldom holds a secret.
    let own = assigned.filter(|(name, value)| {
        !["key", "keys"].contains(name) && !value.contains(char::is_whitespace)
    });
    let own = own.and_then(|(name, value)| named(name, &unquoted(value)));
    let header = assigned.map_or(word, |(_, value)| value);
    let header = header.strip_prefix("-H").unwrap_or(header).split_once(':');
    let is_header = |name: &str| name.contains('-') || name.len() >= "cookie".len();
    let header =
        header.filter(|(name, value)| is_name(name) && is_header(name) && !value.starts_with("//"));
    let header = header.map(|(name, value)| in_header(name, value.lines().next().unwrap_or("")));
    own.into_iter()
        .chain(header.into_iter().flatten())
        .collect()
}

fn in_header(name: &str, value: &str) -> Vec<Secret> {
    let found = credentials::in_header(&name.to_ascii_lowercase(), value.trim().as_bytes());
    let values = found.into_iter().flat_map(|found| {
        credentials::basic_secret(&found.value)
            .into_iter()
            .chain([found.value])
    });
    values.filter_map(|value| named("secret", &value)).collect()
}

fn in_options(words: &[String]) -> Vec<Secret> {
    let (mut secrets, mut is_login) = (Vec::new(), false);
    for (index, word) in words.iter().enumerate() {
        let program = word.rsplit('/').next().unwrap_or(word);
        is_login |= LOGIN_COMMANDS.iter().any(|name| program.starts_with(name));
        let next = words.get(index + 1).filter(|next| !next.starts_with('-'));
        for (name, value) in readings(word, next.map(String::as_str)) {
            let is_password = match name {
                "p" if looks_random(value) => !Path::new(value).exists(),
                "a" | "p" | "w" => is_login && value.parse::<u16>().is_err(),
                _ => false,
            };
            let last = name.rsplit('-').next().unwrap_or(name);
            secrets.extend(named(if is_password { "password" } else { name }, value));
            secrets.extend(
                LOGIN_OPTIONS
                    .contains(&last)
                    .then(|| in_login(value))
                    .flatten(),
            );
            if ["b", "cookie"].contains(&name) {
                secrets.extend(in_header("cookie", value));
            }
        }
    }
    secrets
}

/// Each name and value that a word could give: `--name=value`, `-name value`, `-uvalue` and `-su value`.
fn readings<'a>(word: &'a str, next: Option<&'a str>) -> Vec<(&'a str, &'a str)> {
    let Some(option) = word.strip_prefix('-') else {
        return Vec::new();
    };
    let name = option.trim_start_matches('-');
    let mut readings = Vec::from_iter(name.split_once('=').or(next.map(|next| (name, next))));
    if name == option && option.len() > 1 && option.is_char_boundary(1) {
        readings.push(option.split_at(1));
        let is_bundle = option.len() <= 5 && option.bytes().all(|byte| byte.is_ascii_alphabetic());
        readings.extend(
            next.filter(|_| is_bundle)
                .map(|next| (&option[option.len() - 1..], next)),
        );
    }
    readings
}

/// `user:password`, or `TOKEN:`. Docker's `-u 1000:1000` is neither.
fn in_login(login: &str) -> Option<Secret> {
    let (user, password) = login.split_once(':')?;
    if password.starts_with("//") || password.parse::<u16>().is_ok() && user.parse::<u16>().is_ok()
    {
        return None;
    }
    match (user, password) {
        _ if user == password => Some(Secret::AsValue(password.into())),
        (token, "" | "X" | "x" | "x-oauth-basic") if token.len() >= 8 => named("token", token),
        _ => named("password", password),
    }
}
