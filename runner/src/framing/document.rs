//! Frames a stream as one JSON document. Only a schema needs it held whole.

use std::mem::take;

use memchr::memrchr;

use clivet_suites::Rule;

use super::{
    DOCUMENT_LIMIT, NESTING_LIMIT,
    diagnose::unfinished,
    flaws::Findings,
    keys::Keys,
    scan::{Expect, Scanner},
    window::{REACH, Window},
};

/// Scanned bytes are dropped in steps of at least this size.
const DROP_STEP: usize = 64 << 10;

#[derive(Default)]
pub struct Document {
    held: Vec<u8>,
    dropped_bytes: usize,
    dropped_lines: u64,
    scanner: Scanner,
    keys: Keys,
}

impl Document {
    pub fn feed(&mut self, bytes: &[u8], findings: &mut Findings) {
        for piece in bytes.chunks(DROP_STEP) {
            if findings.spoiled || findings.limit.is_some() {
                return;
            }
            let start = self.window().end();
            let room = DOCUMENT_LIMIT - start;
            self.held.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.len() > room {
                if self.scan_to(DOCUMENT_LIMIT, findings) {
                    findings.too_long("the JSON document", DOCUMENT_LIMIT);
                }
                return;
            }
            // Stay far enough behind that all which a flaw's excerpt shows has arrived.
            let line_end = memrchr(b'\n', piece).map_or(0, |found| start + found + 1);
            let end = line_end.max(self.window().end().saturating_sub(REACH));
            if end > self.scanner.at
                && self.scan_to(end, findings)
                && !findings.validation.has_schemas()
            {
                self.drop_scanned();
            }
        }
    }

    pub fn finish(mut self, cut_by_us: bool, findings: &mut Findings) {
        let end = self.window().end();
        if findings.spoiled || findings.limit.is_some() || !self.scan_to(end, findings) {
            return;
        }
        let whole = self.has_ended() || (!cut_by_us && self.scanner.end(&mut self.keys));
        let window = self.window();
        if !whole && !cut_by_us {
            let (rule, message) = match self.scanner.value_start {
                None => (
                    Rule::NoOutput,
                    "there is no JSON value; an empty result needs one too, such as [] or null"
                        .to_owned(),
                ),
                Some(_) => (
                    Rule::Truncated,
                    format!(
                        "the output ends {}; finish the value on every path, and flush before exiting",
                        unfinished(&self.scanner)
                    ),
                ),
            };
            let at = end - usize::from(self.held.ends_with(b"\n"));
            findings.spoil(rule, || window.flaw(rule, message, at, at..at));
        } else if self.scanner.deepest > NESTING_LIMIT {
            findings.too_deep();
        } else if whole {
            findings.records = 1;
            if findings.validation.has_schemas() {
                findings
                    .validation
                    .add_document(self.held, self.scanner.deepest);
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.scanner.expect == Expect::Nothing
    }

    fn window(&self) -> Window<'_> {
        Window {
            bytes: &self.held,
            base: self.dropped_bytes,
            line: self.dropped_lines + 1,
        }
    }

    /// Tells whether the text is sound so far.
    fn scan_to(&mut self, end: usize, findings: &mut Findings) -> bool {
        let (mut scanner, mut keys) = (take(&mut self.scanner), take(&mut self.keys));
        let window = self.window();
        let bytes = window.get(window.base..end);
        let outcome = scanner.scan(&Window { bytes, ..window }, &mut keys);
        keys.report(&window, &mut findings.flaws);
        if let Err(halt) = outcome {
            findings.halted(halt, &scanner, &window);
        }
        (self.scanner, self.keys) = (scanner, keys);
        outcome.is_ok()
    }

    fn drop_scanned(&mut self) {
        let needed = match self.scanner.expect {
            Expect::RestOfKey => self.scanner.token_start,
            _ => self.scanner.at,
        };
        let keep_from = needed.saturating_sub(2 * REACH);
        if keep_from >= self.dropped_bytes + DROP_STEP {
            self.dropped_lines = self.window().line_number(keep_from) - 1;
            self.held.drain(..keep_from - self.dropped_bytes);
            self.dropped_bytes = keep_from;
        }
    }
}
