//! Fields of the output that were removed, retyped or added.

use std::collections::BTreeMap;

use super::Sighting;
use crate::CaseReport;

type Fields = BTreeMap<String, Vec<String>>;

/// What a report holds in place of the fields of an output that has too many to note.
pub fn too_large() -> Fields {
    Fields::from([("*".to_owned(), vec![TOO_LARGE.to_owned()])])
}

const TOO_LARGE: &str = "too large";

fn is_too_large(fields: &Fields) -> bool {
    fields.get("*").is_some_and(|types| types == &[TOO_LARGE])
}

/// Whether any step of a case has fields to compare.
pub(super) fn has_fields(case: &CaseReport) -> bool {
    let mut steps = case.steps.iter();
    steps.any(|step| !step.fields.is_empty() && !is_too_large(&step.fields))
}

/// Compares the steps that both releases ran, and ended the same way.
pub(super) fn compare(old: &CaseReport, new: &CaseReport) -> Vec<Sighting> {
    let mut found = Vec::new();
    // Only a finding cuts a case short. Otherwise the steps were generated, and may not line up.
    if old.steps.len() != new.steps.len() && old.findings.is_empty() && new.findings.is_empty() {
        return found;
    }
    for (before, after) in old.steps.iter().zip(&new.steps) {
        if before.ending != after.ending {
            // A success and a failure print different things, and later steps build on this one.
            let message = format!(
                "a step went from {} to {}, so its fields are not compared",
                before.ending, after.ending
            );
            if !before.fields.is_empty() {
                found.push(("ending-changed", new.id.clone(), message));
            }
            break;
        }
        let [was_large, is_large] = [before, after].map(|step| is_too_large(&step.fields));
        if !was_large && !before.fields.is_empty() && (is_large || after.fields.is_empty()) {
            let message = "the output is no longer JSON of a size that can be compared";
            found.push(("fields-uncompared", String::new(), message.to_owned()));
            continue;
        }
        if was_large || is_large {
            let message = "the output is over 1 MiB or 2,000 paths, so its fields are not compared";
            found.push(("fields-too-large", String::new(), message.to_owned()));
            continue;
        }
        if before.fields == after.fields {
            continue;
        }
        for path in only_in(&before.fields, &after.fields) {
            found.push(("field-removed", path.clone(), format!("{path} was removed")));
        }
        for path in only_in(&after.fields, &before.fields) {
            found.push(("field-added", path.clone(), format!("{path} was added")));
        }
        for (path, was) in &before.fields {
            let (was, is) = (
                known_types(was),
                after.fields.get(path).map(|is| known_types(is)),
            );
            if !was.is_empty() && is.as_ref().is_some_and(Vec::is_empty) {
                let message = format!("{path} was {}, and is now only null", was.join(" or "));
                found.push(("field-null", path.clone(), message));
            }
            if let Some(is) = is.filter(|is| !was.is_empty() && is.iter().any(|t| !was.contains(t)))
            {
                let message = format!(
                    "{path} went from {} to {}",
                    was.join(" or "),
                    is.join(" or ")
                );
                found.push(("field-retyped", path.clone(), message));
            }
        }
    }
    found
}

/// A null says nothing of what a field holds when it is set.
fn known_types(types: &[String]) -> Vec<&str> {
    types
        .iter()
        .map(String::as_str)
        .filter(|name| *name != "null")
        .collect()
}

/// The keys of `one` that `other` lacks although it shows the object they belong to.
///
/// So what lies under a null, an empty list, a retyped field or a missing field is not listed.
fn only_in<'a>(one: &'a Fields, other: &'a Fields) -> impl Iterator<Item = &'a String> {
    one.keys().filter(move |path| {
        if other.contains_key(*path) || path.ends_with("[]") || path.ends_with(".*") {
            return false;
        }
        // A key may have dots of its own, so the parent is the longest path that is on record.
        let mut prefixes = path.rmatch_indices('.').map(|(dot, _)| &path[..dot]);
        let parent = prefixes.find(|prefix| is_object(one, prefix));
        parent.is_some_and(|parent| is_object(other, parent))
    })
}

fn is_object(fields: &Fields, path: &str) -> bool {
    fields
        .get(path)
        .is_some_and(|types| types.iter().any(|name| name == "object"))
}
