//! The fixed members of a step's observation. A path that misspells one would select nothing,
//! and `absent` would then pass.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::unknown;

pub const MEMBERS: [&str; 16] = [
    "exit",
    "signal",
    "stdout",
    "stderr",
    "either",
    "text",
    "output",
    "files",
    "device",
    "steps",
    "leftovers",
    "duration_ms",
    "argv",
    "catalog",
    "sweep",
    "swept",
];
pub const DEVICE_MEMBERS: [&str; 9] = [
    "connections",
    "upgrades",
    "requests",
    "calls",
    "writes",
    "notifications",
    "faults",
    "states",
    "pairings",
];
const STREAMS: [&str; 2] = ["stdout", "stderr"];
const OUTPUT_MEMBERS: [&str; 6] = [
    "bytes",
    "lines",
    "sample",
    "bursts",
    "in_blocks",
    "left_open",
];

/// What an item of a list under `device` can have.
const EVENT_MEMBERS: [&str; 31] = [
    "at_ms",
    "conn",
    "event",
    "exchange",
    "verb",
    "scheme",
    "host",
    "path",
    "query",
    "headers",
    "body",
    "body_base64",
    "json",
    "write",
    "answered_ms",
    "status",
    "seq",
    "method",
    "id",
    "params",
    "encrypted",
    "result",
    "error",
    "rule",
    "on",
    "action",
    "layer",
    "media",
    "name",
    "auth_token",
    "pairing_key",
];

/// The chains of member names that a JSONPath starts with, each up to its first wildcard, filter,
/// index or placeholder. There are several for a union such as `$['exit','signal']`.
pub fn leading_names(path: &str) -> Vec<Vec<&str>> {
    let mut names = Vec::new();
    let mut rest = path.trim_start().strip_prefix('$').unwrap_or_default();
    while let Some((choices, after)) = next_names(rest) {
        if let [name] = choices[..] {
            names.push(name);
            rest = after;
        } else {
            return choices
                .into_iter()
                .map(|name| [&names[..], &[name]].concat())
                .collect();
        }
    }
    vec![names]
}

fn next_names(path: &str) -> Option<(Vec<&str>, &str)> {
    let (names, rest) = if let Some(dotted) = path.strip_prefix('.') {
        let (name, rest) =
            dotted.split_at(dotted.find(['.', '[', '*', ' ']).unwrap_or(dotted.len()));
        (vec![name], rest)
    } else {
        let (inside, rest) = path.strip_prefix('[')?.split_once(']')?;
        let quotes = ['\'', '"'];
        let names = inside
            .split(',')
            .map(|name| name.trim().strip_prefix(quotes)?.strip_suffix(quotes));
        (names.collect::<Option<_>>()?, rest)
    };
    names
        .iter()
        .all(|name| !name.is_empty() && !name.contains('{'))
        .then_some((names, rest))
}

pub(crate) fn check_members(path: &str, earlier_steps: &[String]) -> Result<(), String> {
    leading_names(path)
        .iter()
        .try_for_each(|names| check_chain(names, earlier_steps))?;
    static OF_EVENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\$(?:\.steps\.[^.\[]+)?\.device\.[a-z]+\[(?:\? *@|[^\[\]]*\])\.(\w+)")
            .expect("a test matches it")
    });
    // Compiling the pattern takes a tenth of a whole `check`.
    if !path.contains(".device.") {
        return Ok(());
    }
    let mut names = OF_EVENT
        .captures_iter(path)
        .map(|found| found[1].to_owned());
    match names.find(|name| !EVENT_MEMBERS.contains(&name.as_str())) {
        Some(name) => Err(unknown(
            "member of an item of `device`",
            &name,
            EVENT_MEMBERS,
        )),
        None => Ok(()),
    }
}

fn check_chain(names: &[&str], earlier_steps: &[String]) -> Result<(), String> {
    let among = |kind: &str, name: &str, known: &[&str]| {
        if known.contains(&name) {
            Ok(())
        } else {
            Err(unknown(kind, name, known))
        }
    };
    let within_step = match names[..] {
        ["steps", step, ..] if !earlier_steps.iter().any(|earlier| earlier == step) => {
            return Err(unknown("earlier step", step, earlier_steps));
        }
        ["steps", _, ..] => &names[2..],
        _ => names,
    };
    match within_step {
        ["device", name, ..] => among("member of `device`", name, &DEVICE_MEMBERS),
        ["output", stream, name, ..] if STREAMS.contains(stream) => {
            among("member of a stream's `output`", name, &OUTPUT_MEMBERS)
        }
        [member @ ("text" | "output"), name, ..] => {
            among(&format!("member of `{member}`"), name, &STREAMS)
        }
        [name, ..] => among("member of the observation", name, &MEMBERS),
        [] => Ok(()),
    }
}
