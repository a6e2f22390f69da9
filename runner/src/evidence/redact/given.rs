//! Tells which of the values in a target, a command and the environment are secrets.

use std::env;
use std::ffi::OsString;

use clivet_suites::{Arguments, Target};

use super::{SHORTEST_BY_NAME, SHORTEST_PASSED};
use crate::options::Options;

pub fn secrets(target: &Target, options: &Options, command: &[OsString]) -> Vec<String> {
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
    let inherited = inherited
        .filter(|(name, _)| options.in_place || passed(name) || target.secret_env.contains(name));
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
            own_steps().flat_map(|step| step.program.iter().flatten().chain(&step.run).cloned()),
        );
    let words: Vec<String> = words.collect();
    let variables: Vec<_> = inherited.chain(written).collect();
    let inside = words.iter().chain(variables.iter().map(|(_, value)| value));
    let inside: Vec<_> = inside.flat_map(|text| named_inside(text)).collect();
    let mut secrets = Vec::new();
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
            secrets.push(value);
        }
    }
    secrets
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

/// The values that one text gives a name.
fn named_inside(text: &str) -> Vec<(String, String)> {
    let named = assignments(text)
        .chain(headers(text))
        .chain(url_passwords(text));
    let unquoted = named.map(|(name, value)| (name, value.trim_matches(['"', '\''])));
    let is_variable = |value: &str| {
        let name = value.strip_prefix('$').unwrap_or_default();
        name.starts_with(|c: char| c.is_alphabetic() || "_{(".contains(c))
    };
    unquoted
        .filter(|(_, value)| !is_variable(value))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// A word that is `name=value`, a script's `NAME=value` and `--name=value`, and a URL's query.
/// A script's `sort_keys=True` is none of those, and a word such as `key=title` seldom holds a secret.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let whole = text
        .split_once('=')
        .filter(|_| !text.contains(char::is_whitespace));
    let whole = whole.filter(|(name, _)| !["key", "keys"].contains(name));
    let in_script = text
        .split([' ', '\n', ';'])
        .filter_map(|word| word.split_once('='));
    let in_script =
        in_script.filter(|(name, _)| name.starts_with("--") || !name.contains(char::is_lowercase));
    let queries = text
        .split('?')
        .skip(1)
        .filter_map(|rest| rest.split([' ', '"', '\'']).next());
    let in_query = queries
        .flat_map(|query| query.split('&'))
        .filter_map(|part| part.split_once('='));
    let all = whole.into_iter().chain(in_script).chain(in_query);
    all.filter(|(name, _)| name.chars().all(is_name_character))
}

/// Also gives the token of `Bearer TOKEN` alone, as it may be printed so.
fn headers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_header = |name: &str| {
        let mut plain = ["authorization", "cookie"].into_iter();
        plain.any(|plain| plain.eq_ignore_ascii_case(name))
            || (name.contains('-') && looks_secret(name))
    };
    let found = text.match_indices(':').filter_map(move |(colon, _)| {
        let name = text[..colon]
            .rsplit(|c| !is_name_character(c))
            .next()
            .filter(|name| is_header(name))?;
        let value = text[colon + 1..].split(['"', '\'', '\n']).next()?.trim();
        Some([(name, value), (name, value.rsplit(' ').next()?)])
    });
    found.flatten()
}

fn url_passwords(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("://").skip(1).filter_map(|rest| {
        let (login, _) = rest.split(['/', ' ']).next()?.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        // One such as `postgres` is a common word too, so it is masked only where it is a password.
        Some(("password", if user == password { login } else { password }))
    })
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
