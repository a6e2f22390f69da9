//! Holds parsed values to a schema.

use std::{sync::Arc, thread};

use clivet_suites::Schema;
use jsonschema::{ValidationError, Validator};

use super::{
    Flaw,
    flaws::LONGEST_QUOTE,
    tape::{Node, Tape},
    window::Window,
};

const KEPT_MISMATCHES: usize = 5;

/// Listing every mismatch of a longer text could take far more memory than the text does.
const LONGEST_LISTED: usize = 1 << 20;

/// The validator recurses, so a text deeper than this gets a thread with a stack to match.
const DEEPEST_ON_OWN_STACK: usize = 32;
const DEEP_STACK: usize = 256 << 20;

/// How the values of one stream have matched one schema.
pub struct Conformance {
    schema: Arc<Schema>,
    validator: Arc<Validator<Tape>>,
    kept: Vec<Flaw>,
    failed_records: u64,
    /// How many mismatches the first value that failed has.
    first_mismatches: usize,
}

impl Conformance {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            validator: schema.validator_for(),
            schema,
            kept: Vec::new(),
            failed_records: 0,
            first_mismatches: 0,
        }
    }

    /// Checks the text that fills the window. `record` is its number in a stream of lines.
    pub fn check(&mut self, tape: &Tape, window: &Window, record: Option<u64>) {
        let text = str::from_utf8(window.bytes).expect("the scanner accepted this text");
        let mut check = || self.check_node(tape.root(text), window, record);
        if tape.depth <= DEEPEST_ON_OWN_STACK {
            return check();
        }
        thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(DEEP_STACK);
            let spawned = builder.spawn_scoped(scope, check);
            spawned.expect("a thread can be started");
        });
    }

    fn check_node(&mut self, root: Node, window: &Window, record: Option<u64>) {
        let validator = &self.validator;
        if validator.is_valid(root) {
            return;
        }
        self.failed_records += 1;
        let room = KEPT_MISMATCHES - self.kept.len();
        if room == 0 {
            return;
        }
        let errors: Vec<_> = if window.bytes.len() <= LONGEST_LISTED {
            validator.iter_errors(root).collect()
        } else {
            validator.validate(root).err().into_iter().collect()
        };
        if self.failed_records == 1 {
            self.first_mismatches = errors.len();
        }
        let flaws = errors.iter().take(room);
        let flaws = flaws.map(|error| mismatch(error, self.schema.name(), root, window, record));
        self.kept.extend(flaws);
    }

    pub fn finish(mut self) -> Vec<Flaw> {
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
    window.flaw("schema", message, start, start..window.base + span.end)
}
