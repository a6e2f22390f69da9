//! Holds parsed values to a schema.

use std::sync::Arc;

use clivet_suites::{Rule, Schema};
use jsonschema::{ValidationError, Validator, error::ValidationErrorKind::BacktrackLimitExceeded};

use super::{
    Flaw,
    flaws::LONGEST_QUOTE,
    tape::{Node, Tape},
    window::Window,
};

const KEPT_MISMATCHES: usize = 5;

/// Listing every mismatch of a longer text could take far more memory than the text does.
const LONGEST_LISTED: usize = 1 << 20;

/// How the values of one stream have matched one schema.
pub struct Conformance {
    schema: Arc<Schema>,
    validator: Arc<Validator<Tape>>,
    kept: Vec<Flaw>,
    failed_records: u64,
    /// How many mismatches the first value that failed has.
    first_mismatches: usize,
    /// Whether the regex engine gave up on some value, which is no fault of the value.
    undecided: bool,
}

impl Conformance {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            validator: schema.validator_for(),
            schema,
            kept: Vec::new(),
            failed_records: 0,
            first_mismatches: 0,
            undecided: false,
        }
    }

    /// Checks the text that fills the window. `record` is its number in a stream of lines.
    pub fn check(&mut self, root: Node, window: &Window, record: Option<u64>) {
        let validator = &self.validator;
        let room = KEPT_MISMATCHES - self.kept.len();
        let mut errors: Vec<_> = if window.bytes.len() > LONGEST_LISTED {
            let Err(first) = validator.validate(root) else {
                return;
            };
            vec![first]
        } else if validator.is_valid(root) {
            return;
        } else if room > 0 {
            validator.iter_errors(root).collect()
        } else {
            Vec::new()
        };
        errors.retain(|error| !matches!(error.kind(), BacktrackLimitExceeded { .. }));
        if errors.is_empty() && room > 0 {
            self.undecided = true;
            return;
        }
        self.failed_records += 1;
        if self.failed_records == 1 {
            self.first_mismatches = errors.len();
        }
        let flaws = errors.iter().take(room);
        let flaws = flaws.map(|error| mismatch(error, self.schema.name(), root, window, record));
        self.kept.extend(flaws);
    }

    pub fn limit(&self) -> Option<String> {
        let name = self.schema.name();
        let limit =
            || format!("a pattern in {name} needs more backtracking than the regex engine allows");
        self.undecided.then(limit)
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
    let reason = match span.len() {
        ..=LONGEST_QUOTE => error.to_string(),
        _ => error.masked_with("the value").to_string(),
    };
    let message = format!("{place} does not match {schema}: {reason}");
    let start = window.base + span.start;
    window.flaw(Rule::Schema, message, start, start..window.base + span.end)
}
