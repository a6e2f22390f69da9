//! How a run ended, and what it printed on the way.

use std::sync::LazyLock;

use clivet_suites::Rule;
use clivet_suites::checks::audit::STACK_TRACE;
use regex::Regex;

use super::{Conduct, Standard, Tested};
use crate::checks::audit::result::Format;
use crate::judge::Breach;
use crate::observation::Ending;

static TRACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(STACK_TRACE).expect("a test compiles this pattern"));

pub fn judge(standard: &Standard, run: &Conduct) -> Vec<Tested> {
    let crash = matches!(run.ending, Ending::Signal(_)).then(|| {
        Breach::new(Rule::Crash, format!("it was ended by {}", run.ending))
            .versus("an exit", run.ending)
    });
    let mut tested = vec![(Rule::Crash, crash)];
    tested.extend(standard.within.map(|limit| {
        let breach = (run.took > limit).then(|| {
            let seen = format!("still running after {:.1}s", run.took.as_secs_f64());
            Breach::new(
                Rule::TooSlow,
                format!("it had not ended {limit:?} after its first request"),
            )
            .versus("an exit", seen)
        });
        (Rule::TooSlow, breach)
    }));
    tested.extend(secret_printed(standard, run));
    if let Ending::Exit(code @ 1..) = run.ending {
        let stdout = &run.product.stdout;
        let trace = [&run.stderr, &stdout.text]
            .into_iter()
            .find_map(|text| TRACE.find(text));
        let trace = trace.map(|found| {
            Breach::new(
                Rule::StackTrace,
                "it ended in an uncaught exception or a panic",
            )
            .versus("a message", found.as_str().trim())
        });
        let is_silent = run.stderr.trim().is_empty() && stdout.format == Format::Empty;
        let silent = is_silent.then(|| {
            Breach::new(
                Rule::SilentFailure,
                format!("it exited with {code} and printed nothing"),
            )
        });
        tested.extend([(Rule::StackTrace, trace), (Rule::SilentFailure, silent)]);
        tested.extend(broken_output(standard, run));
    }
    tested
}

fn secret_printed(standard: &Standard, run: &Conduct) -> Option<Tested> {
    if run.credentials.is_empty() || standard.prints_credentials {
        return None;
    }
    let breach = run.leaked_on.map(|name| {
        Breach::new(
            Rule::SecretPrinted,
            format!("it printed its credential on {name}"),
        )
    });
    Some((Rule::SecretPrinted, breach))
}

fn broken_output(standard: &Standard, run: &Conduct) -> Option<Tested> {
    let (healthy, stdout) = (&standard.baseline.product().stdout, &run.product.stdout);
    let is_one_value = || healthy.text.trim().lines().nth(1).is_none();
    let (fits, due) = match healthy.format {
        Format::Empty | Format::Text | Format::Binary => return None,
        Format::Lines => (
            stdout.format == Format::Lines || stdout.text.ends_with('\n'),
            "whole lines",
        ),
        Format::JsonLines if !is_one_value() => (
            stdout.format == Format::JsonLines,
            "a JSON value on each line",
        ),
        Format::Document | Format::JsonLines => (stdout.format.is_json(), "JSON"),
    };
    let breach = (!fits && stdout.format != Format::Empty).then(|| {
        let end = stdout
            .text
            .floor_char_boundary(stdout.text.len().saturating_sub(200));
        Breach::new(
            Rule::BrokenOutput,
            format!("it failed, and left stdout neither empty nor {due}"),
        )
        .versus(format!("nothing, or {due}"), &stdout.text[end..])
    });
    Some((Rule::BrokenOutput, breach))
}
