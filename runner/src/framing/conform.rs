//! Holds parsed values to a schema.

use std::sync::Arc;

use clivet_suites::{Rule, Schema};
use jsonschema::{
    ValidationError, Validator,
    error::ValidationErrorKind::{AdditionalItems, BacktrackLimitExceeded, UnevaluatedItems},
};

use super::{
    Flaw,
    instance::with_few_errors,
    tape::{Node, Tape},
    window::{LONGEST_QUOTE, Window},
};

const KEPT_MISMATCHES: usize = 5;

/// Past the first few, a mismatch is kept only if it breaks another keyword, so that a known one hides none.
const KEPT_KEYWORDS: usize = 25;

/// How the values of one stream have matched one schema.
pub struct Conformance {
    schema: Arc<Schema>,
    validator: Arc<Validator<Tape>>,
    kept: Vec<Flaw>,
    failed_records: u64,
    /// How many mismatches the first value that failed has.
    first_mismatches: usize,
    /// Why some value could not be judged, which is no fault of the value.
    limit: Option<String>,
}

impl Conformance {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            validator: schema.validator_for(),
            schema,
            kept: Vec::new(),
            failed_records: 0,
            first_mismatches: 0,
            limit: None,
        }
    }

    /// Checks the text that fills the window. `record` is its number in a stream of lines.
    pub fn check(&mut self, root: Node, window: &Window, record: Option<u64>) {
        let schema = &self.schema;
        if schema.has_numbers()
            && let Some(number) = root.numbers().find(|number| schema.may_misjudge(number))
        {
            let number = if number.len() > LONGEST_QUOTE {
                "a number"
            } else {
                number
            };
            let name = schema.name();
            self.limit.get_or_insert_with(|| {
                format!(
                    "{number} cannot be held to {name} exactly, as that takes more than 64 bits"
                )
            });
            return;
        }
        if self.validator.is_valid(root) {
            return;
        }
        let errors = errors(&self.validator, root);
        if errors.is_empty() {
            let name = schema.name();
            self.limit.get_or_insert_with(|| {
                format!("a pattern in {name} needs more backtracking than the regex engine allows")
            });
            return;
        }
        self.failed_records += 1;
        if self.failed_records == 1 {
            self.first_mismatches = errors.len();
        }
        for error in &errors {
            let keyword = error.evaluation_path().as_str();
            let is_new = || {
                self.kept
                    .iter()
                    .all(|flaw| flaw.symptom.as_deref() != Some(keyword))
            };
            if self.kept.len() < KEPT_MISMATCHES || (self.kept.len() < KEPT_KEYWORDS && is_new()) {
                self.kept.push(Flaw {
                    symptom: Some(keyword.to_owned()),
                    ..mismatch(error, schema.name(), root, window, record)
                });
            }
        }
    }

    pub fn limit(&self) -> Option<String> {
        self.limit.clone()
    }

    pub fn into_flaws(mut self) -> Vec<Flaw> {
        self.kept.sort_by_key(|flaw| flaw.offset);
        if let Some(first) = self.kept.first_mut() {
            if self.failed_records > 1 {
                first.message += &format!(" ({} records do not match)", self.failed_records);
            } else if self.first_mismatches > 1 {
                first.message += &format!(" (one of {} mismatches)", self.first_mismatches);
            }
        }
        self.kept
    }
}

/// Every mismatch, or the first of very many. The regex engine giving up is none.
fn errors<'a>(validator: &'a Validator<Tape>, root: Node<'a>) -> Vec<ValidationError<'a>> {
    let (mut errors, whole) = with_few_errors(|| validator.iter_errors(root).collect::<Vec<_>>());
    if !whole {
        errors = Vec::from_iter(with_few_errors(|| validator.validate(root)).0.err());
    }
    errors.retain(|error| !matches!(error.kind(), BacktrackLimitExceeded { .. }));
    errors
}

fn mismatch(
    error: &ValidationError,
    schema: &str,
    root: Node,
    window: &Window,
    record: Option<u64>,
) -> Flaw {
    let pointer = error.instance_path().as_str();
    let span = root.at(pointer).unwrap_or(root).span();
    let place = match (record, pointer) {
        (None, "") => "the document".to_owned(),
        (None, _) => pointer.to_owned(),
        (Some(record), "") => format!("record {record}"),
        (Some(record), _) => format!("{pointer} of record {record}"),
    };
    let reason = match (error.kind(), span.len()) {
        (AdditionalItems { .. } | UnevaluatedItems { .. }, _) => {
            "the array has items that are not allowed".to_owned()
        }
        (_, ..=LONGEST_QUOTE) => error.to_string(),
        _ => error.masked_with("the value").to_string(),
    };
    let message = format!("{place} does not match {schema}: {reason}");
    let start = window.base + span.start;
    window.flaw(Rule::Schema, message, start, start..window.base + span.end)
}
