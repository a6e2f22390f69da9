//! Values that a step takes from its observation, for later placeholders.

use clivet_suites::assertion::Selection;
use clivet_suites::placeholder::as_text;
use clivet_suites::step::Capture;
use clivet_suites::{List, Step};
use regex::Regex;
use serde_json::Value;

use super::session::Session;
use super::tally::Stop;
use crate::observation::Run;

impl Session<'_> {
    /// What the paths select from the latest observation. `purpose` leads the message if that is unreadable.
    pub(super) fn select(&self, paths: &List<String>, purpose: &str) -> Result<Vec<Value>, Stop> {
        let selection = self.scope.selection(&Selection {
            select: paths.clone(),
            keys: false,
            count: false,
        })?;
        let selected = self.view.select(&selection);
        selected.map_err(|why| Stop::Unreadable(format!("{purpose}: {}", why.0)))
    }

    pub(super) fn capture(&mut self, step: &Step) -> Result<(), Stop> {
        for (name, capture) in &step.capture {
            let value = self.captured(name, &capture.long())?;
            self.scope.values.insert(name.clone(), value);
        }
        Ok(())
    }

    /// Comes before judging, because the output of a step that fails is shown.
    pub(super) fn hide_secret_captures(&mut self, step: &Step, run: &Run) {
        for (name, capture) in &step.capture {
            let capture = capture.long();
            let texts = match capture.secret.then(|| self.captured(name, &capture)) {
                None | Some(Ok(Value::Null | Value::Bool(_))) => continue,
                Some(Ok(Value::Array(found))) if capture.pattern.is_some() => {
                    found.iter().map(as_text).collect()
                }
                Some(Ok(value)) => vec![as_text(&value)],
                Some(Err(_)) => self.found_in_broken_output(&capture, run),
            };
            texts.iter().for_each(|text| self.secrets.add(text));
        }
    }

    fn captured(&self, name: &str, capture: &Capture) -> Result<Value, Stop> {
        let purpose = format!("`{name}` could not be captured");
        let selected = self.select(&capture.select, &purpose)?;
        let value = match &capture.pattern {
            Some(pattern) => found_in(&selected, &self.scope.text(pattern)?).map(Value::from),
            None => (selected.into_iter().next())
                .ok_or_else(|| format!("`{}` selects nothing", capture.select.join("` then `"))),
        };
        value.map_err(|why| Stop::Unreadable(format!("{purpose}: {why}")))
    }

    /// By the capture's pattern, or else by the last member that its path names.
    fn found_in_broken_output(&self, capture: &Capture, run: &Run) -> Vec<String> {
        let of_member = || {
            let path = self.scope.path(capture.select.last()?).ok()?;
            let mut names = path.rsplit(['.', '[', ']', '\'', '"']);
            let member = regex::escape(names.find(|name| name.contains(char::is_alphabetic))?);
            // A string or a number, long enough not to be all over the report.
            Some(format!(
                r#""{member}"\s*:\s*"?((?:[^"\\\s,}}\]]|\\.){{6,}})"#
            ))
        };
        let pattern = match &capture.pattern {
            Some(pattern) => self.scope.text(pattern).ok(),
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
