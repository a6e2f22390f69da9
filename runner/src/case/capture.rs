//! Values that a step takes from its observation, for later placeholders.

use clivet_suites::assertion::Selection;
use clivet_suites::placeholder::as_text;
use clivet_suites::step::Capture;
use clivet_suites::{List, Step};
use regex::Regex;
use serde_json::Value;

use super::scope::Scope;
use super::stop::Stop;
use crate::judge::{Unjudged, View};
use crate::observation::Run;

type Select = fn(&View, &Selection) -> Result<Vec<Value>, Unjudged>;

/// What the paths select from the latest observation. `purpose` leads the message if that is unreadable.
pub fn select(
    scope: &Scope,
    view: &View,
    paths: &List<String>,
    purpose: &str,
) -> Result<Vec<Value>, Stop> {
    select_by(View::select, scope, view, paths, purpose)
}

fn select_by(
    select: Select,
    scope: &Scope,
    view: &View,
    paths: &List<String>,
    purpose: &str,
) -> Result<Vec<Value>, Stop> {
    let selection = scope.selection(&Selection {
        select: paths.clone(),
        keys: false,
        count: false,
    })?;
    select(view, &selection).map_err(|why| Stop::Unreadable(format!("{purpose}: {}", why.0)))
}

pub fn capture(scope: &mut Scope, view: &View, step: &Step) -> Result<(), Stop> {
    for (name, capture) in &step.capture {
        let value = captured(View::select, scope, view, name, &capture.long())?;
        scope.values.insert(name.clone(), value);
    }
    Ok(())
}

/// The texts of a step's secret captures. They are looked for even when the step fails, since its output is then shown.
pub fn secrets(scope: &Scope, view: &View, step: &Step, run: &Run) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, capture) in &step.capture {
        let capture = capture.long();
        match capture
            .secret
            .then(|| captured(View::select_regardless, scope, view, name, &capture))
        {
            None | Some(Ok(Value::Null | Value::Bool(_))) => {}
            Some(Ok(Value::Array(found))) if capture.pattern.is_some() => {
                secrets.extend(found.iter().map(as_text))
            }
            Some(Ok(value)) => secrets.push(as_text(&value)),
            Some(Err(_)) => secrets.extend(found_in_broken_output(scope, &capture, run)),
        }
    }
    secrets
}

fn captured(
    select: Select,
    scope: &Scope,
    view: &View,
    name: &str,
    capture: &Capture,
) -> Result<Value, Stop> {
    let purpose = format!("`{name}` could not be captured");
    let selected = select_by(select, scope, view, &capture.select, &purpose)?;
    let value = match &capture.pattern {
        Some(pattern) => found_in(&selected, &scope.text(pattern)?).map(Value::from),
        None => (selected.into_iter().next())
            .ok_or_else(|| format!("`{}` selects nothing", capture.select.join("` then `"))),
    };
    value.map_err(|why| Stop::Unreadable(format!("{purpose}: {why}")))
}

/// By the capture's pattern, or else by the last member that its path names.
fn found_in_broken_output(scope: &Scope, capture: &Capture, run: &Run) -> Vec<String> {
    let of_member = || {
        let path = scope.path(capture.select.last()?).ok()?;
        let mut names = path.rsplit(['.', '[', ']', '\'', '"']);
        let member = regex::escape(names.find(|name| name.contains(char::is_alphabetic))?);
        // A string or a number, long enough not to be all over the report.
        Some(format!(
            r#""{member}"\s*:\s*"?((?:[^"\\\s,}}\]]|\\.){{6,}})"#
        ))
    };
    let pattern = match &capture.pattern {
        Some(pattern) => scope.text(pattern).ok(),
        None => of_member(),
    };
    let parts = [&run.stdout, &run.stderr].map(|stream| [&stream.head, &stream.tail]);
    let texts = parts.as_flattened().iter();
    let texts: Vec<Value> = texts
        .map(|part| String::from_utf8_lossy(part).into())
        .collect();
    let found = pattern.and_then(|pattern| found_in(&texts, &pattern).ok());
    found.unwrap_or_default()
}

/// Each different text that the pattern's first group finds.
fn found_in(values: &[Value], pattern: &str) -> Result<Vec<String>, String> {
    let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
    let mut found = Vec::new();
    for text in values.iter().map(as_text) {
        let groups = regex
            .captures_iter(&text)
            .filter_map(|groups| groups.get(1));
        found.extend(
            groups
                .filter(|group| !group.is_empty())
                .map(|group| group.as_str().to_owned()),
        );
    }
    found.sort();
    found.dedup();
    if found.is_empty() {
        return Err(format!("the first group of /{pattern}/ finds nothing"));
    }
    Ok(found)
}
