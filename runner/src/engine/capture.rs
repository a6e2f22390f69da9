//! Values that a step takes from its observation, for later placeholders.

use clivet_suites::Step;
use clivet_suites::assertion::Selection;
use clivet_suites::placeholder::as_text;
use regex::Regex;
use serde_json::Value;

use super::session::Session;
use super::tally::Stop;

impl Session<'_> {
    pub(super) fn capture(&mut self, step: &Step) -> Result<(), Stop> {
        for (name, capture) in &step.capture {
            let capture = capture.long();
            let failed = |why| Stop::Inconclusive(format!("`{name}` could not be captured: {why}"));
            let selection = self.scope.selection(&Selection {
                select: capture.select,
                keys: false,
                count: false,
            })?;
            let selected = self.view.select(&selection).map_err(|why| failed(why.0))?;
            let paths = selection.select.join("` then `");
            let (value, texts) = match &capture.pattern {
                Some(pattern) => {
                    let texts = found_in(&selected, &self.scope.text(pattern)?).map_err(failed)?;
                    (texts.clone().into(), texts)
                }
                None => {
                    let first = selected.into_iter().next();
                    let first =
                        first.ok_or_else(|| failed(format!("`{paths}` selects nothing")))?;
                    let text = as_text(&first);
                    (first, vec![text])
                }
            };
            if capture.secret {
                texts.iter().for_each(|text| self.secrets.add(text));
            }
            self.scope.values.insert(name.clone(), value);
        }
        Ok(())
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
