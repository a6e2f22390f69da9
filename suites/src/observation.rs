//! The fixed members of a step's observation. A path that misspells one would select nothing,
//! and `absent` would then pass.

use crate::error::unknown;

pub const MEMBERS: [&str; 12] = [
    "exit",
    "signal",
    "stdout",
    "stderr",
    "either",
    "text",
    "files",
    "device",
    "steps",
    "leftovers",
    "duration_ms",
    "argv",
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
const TEXT_MEMBERS: [&str; 2] = ["stdout", "stderr"];

/// The member names that a JSONPath starts with, up to its first wildcard, filter, index or placeholder.
pub fn leading_names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut rest = path.trim_start().strip_prefix('$').unwrap_or_default();
    while let Some((name, after)) =
        next_name(rest).filter(|(name, _)| !name.is_empty() && !name.contains(['{', '\'']))
    {
        names.push(name);
        rest = after;
    }
    names
}

fn next_name(path: &str) -> Option<(&str, &str)> {
    if let Some(dotted) = path.strip_prefix('.') {
        return Some(dotted.split_at(dotted.find(['.', '[', '*', ' ']).unwrap_or(dotted.len())));
    }
    let single = path
        .strip_prefix("['")
        .and_then(|quoted| quoted.split_once("']"));
    single.or_else(|| path.strip_prefix("[\"")?.split_once("\"]"))
}

pub(crate) fn check_members(path: &str, earlier_steps: &[String]) -> Result<(), String> {
    let names = leading_names(path);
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
        _ => &names[..],
    };
    match within_step {
        ["device", name, ..] => among("member of `device`", name, &DEVICE_MEMBERS),
        ["text", name, ..] => among("member of `text`", name, &TEXT_MEMBERS),
        [name, ..] => among("member of the observation", name, &MEMBERS),
        [] => Ok(()),
    }
}
