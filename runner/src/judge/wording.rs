//! Says in words what an assertion selects, and what was wrong with it.

use clivet_suites::assertion::{Operator, SelectTest};

/// A longer value is left to the lines under the headline.
const LONGEST_QUOTE: usize = 60;
const NOTHING: &str = "nothing";

/// Each member of the observation, a longer path before any that it starts with.
const MEMBERS: &[(&str, &str)] = &[
    (".exit", "the exit code"),
    (".signal", "the signal that ended the program"),
    (".duration_ms", "the run's duration in ms"),
    (".leftovers", "whether it left a process running"),
    (".argv", "the command line"),
    (".text.stdout", "stdout"),
    (".text.stderr", "stderr"),
    (".text", "the output"),
    (".stdout", "stdout"),
    (".stderr", "stderr"),
    (".either", "the output"),
    (".files", "the files that it left"),
    (".catalog", "its list of commands"),
    (".device.connections", "its connections"),
    (".device.upgrades", "its WebSocket upgrades"),
    (".device.requests", "its requests"),
    (".device.calls", "its calls"),
    (".device.writes", "its writes"),
    (".device", "what the simulator saw"),
];

/// `$.stdout.rows[0]` is "`.rows[0]` in stdout".
pub fn subject(path: &str) -> String {
    let rest = path.trim_start_matches('$');
    if let Some(named) = rest.strip_prefix(".steps.") {
        let (step, within) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
        return format!("{} of the step `{step}`", subject(within));
    }
    let of_member = |(member, words): &(&str, &'static str)| {
        let below = rest.strip_prefix(member)?;
        (below.is_empty() || below.starts_with(['.', '['])).then_some((below, *words))
    };
    match MEMBERS
        .iter()
        .find_map(of_member)
        .unwrap_or((rest, "the run"))
    {
        ("" | "[*]" | ".*", whole) => whole.to_owned(),
        (below, whole) => format!("`{below}` in {whole}"),
    }
}

/// What happened at `path`. `due` is the operand in words, or the part of it that failed.
pub fn headline(test: &SelectTest, path: &str, due: &str, seen: &str) -> String {
    let subject = subject(path);
    let is_short = |text: &str| text.chars().count() <= LONGEST_QUOTE;
    let quoted = |otherwise: &str| {
        let lead_ins = [
            "not ",
            "one that is ",
            "containing ",
            "free of ",
            "matching ",
        ];
        let text = lead_ins
            .iter()
            .fold(due, |text, words| text.trim_start_matches(words));
        if is_short(text) { text } else { otherwise }.to_owned()
    };
    match (&test.operator, test.not) {
        (Operator::Equals(_), false) if seen == NOTHING => format!("{subject} is missing"),
        (Operator::Equals(_), false) if due == NOTHING => {
            format!("{subject} is there, and must not be")
        }
        (Operator::Equals(_), false) if is_short(seen) => format!(
            "{subject} is {seen}, not {}",
            quoted("the value that is due")
        ),
        (Operator::Equals(_), false) => format!("{subject} differs from what is due"),
        (Operator::Equals(_), true) => format!(
            "{subject} is {}, and must not be",
            quoted("the forbidden value")
        ),
        (Operator::Schema(_), false) if is_short(seen) && !test.some => {
            format!("{subject} does not fit its schema: {seen}")
        }
        (Operator::Schema(_), false) => format!("{subject} does not fit its schema"),
        (Operator::Schema(_), true) => format!("{subject} fits a schema that it must not"),
        (Operator::Contains(_), false) | (Operator::Lacks(_), true) => format!(
            "{} is missing from {subject}",
            quoted("a value that is due")
        ),
        (Operator::Contains(_), true) | (Operator::Lacks(_), false) => format!(
            "{} appears in {subject}, and must not",
            quoted("a forbidden value")
        ),
        (Operator::Matches(_), false) => {
            format!("{subject} does not match {}", quoted("its pattern"))
        }
        (Operator::Matches(_), true) => format!(
            "{subject} matches {}, and must not",
            quoted("a forbidden pattern")
        ),
        (Operator::Count { .. }, false) => format!("the count of {subject} is {seen}, not {due}"),
        (Operator::Count { .. }, true) => format!(
            "the count of {subject} is {}, and must not be",
            quoted("in range")
        ),
        (Operator::SameSet(_), false) => {
            format!("the members of {subject} are not those that are due")
        }
        (Operator::SameSet(_), true) => {
            format!("the members of {subject} are the same, and must differ")
        }
        (Operator::Ordered(_), _) => format!("the order of {subject} is wrong"),
        (Operator::Absent, false) => format!("{subject} is there, and must not be"),
        (Operator::Absent, true) => format!("{subject} is missing"),
    }
}
