//! Judges raw bytes as one JSON document or as JSON Lines, while they arrive.

mod conform;
mod diagnose;
mod document;
mod embedded;
mod equality;
mod flaws;
mod instance;
mod keys;
mod lines;
mod scan;
mod tape;
mod text;
mod validation;
mod window;

#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc};

use clivet_suites::{Rule, Schema};

pub use embedded::embedded_objects;
pub use tape::value;

const DOCUMENT_LIMIT: usize = 256 << 20;
const RECORD_LIMIT: usize = 16 << 20;
const NESTING_LIMIT: usize = 1_000;

/// How a stream is divided into JSON values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Exactly one value.
    Document,
    /// One object on each line.
    Lines,
}

/// All that was found in one stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// In stream order. Only the first few of each rule are kept; the first gives the total.
    pub flaws: Vec<Flaw>,
    /// One list for each schema that the reader was given.
    pub schema_flaws: Vec<Vec<Flaw>>,
    /// Whether every value parsed.
    pub readable: bool,
    /// How many values parsed.
    pub records: u64,
    /// The limit that kept a value from being judged, in words.
    pub limit: Option<String>,
}

/// One thing wrong with a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub rule: Rule,
    /// Quotes the program's values whole or not at all, so that a secret can still be redacted.
    pub message: String,
    /// What tells it from other flaws of its rule in every run: the place of a schema's keyword.
    pub symptom: Option<String>,
    /// Of the first marked byte, from 0.
    pub offset: u64,
    /// From 1.
    pub line: u64,
    /// The part of the line that surrounds the flaw.
    pub context: Vec<u8>,
    /// The offending bytes within `context`.
    pub marked: Range<usize>,
}

impl Flaw {
    /// Marks the line of a text from `offset` on.
    pub fn at(bytes: &[u8], offset: usize, rule: Rule, message: &str) -> Self {
        window::Window::of(bytes).flaw(rule, message.into(), offset, offset..bytes.len())
    }
}

/// Reads one stream. Where its chunks are cut makes no difference to the reading.
pub struct Reader {
    framer: Framer,
    findings: flaws::Findings,
}

enum Framer {
    Document(Box<document::Document>),
    Lines(Box<lines::Lines>),
}

impl Reader {
    pub fn new(format: Format, schemas: Vec<Arc<Schema>>) -> Self {
        let framer = match format {
            Format::Document => Framer::Document(Box::default()),
            Format::Lines => Framer::Lines(Box::default()),
        };
        let findings = flaws::Findings::new(schemas);
        Self { framer, findings }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        match &mut self.framer {
            Framer::Document(document) => document.feed(bytes, &mut self.findings),
            Framer::Lines(lines) => lines.feed(bytes, &mut self.findings),
        }
    }

    /// Whether a flaw of syntax is certain, whatever follows. May lag until the line ends.
    pub fn spoiled(&self) -> bool {
        self.findings.spoiled
    }

    /// Whether a document has yet to end.
    pub fn is_unfinished_document(&self) -> bool {
        matches!(&self.framer, Framer::Document(document) if !document.has_ended())
    }

    /// Whether a value has outgrown a limit, so that waiting for its end is of no use.
    pub fn past_limit(&self) -> bool {
        self.findings.limit.is_some()
    }

    /// With `cut_by_us`, clivet ended the program, so an unfinished tail or no output is no flaw.
    pub fn finish(mut self, cut_by_us: bool) -> Reading {
        let whole = match self.framer {
            Framer::Document(document) => {
                document.finish(cut_by_us, &mut self.findings);
                self.findings.records == 1
            }
            Framer::Lines(lines) => {
                lines.finish(cut_by_us, &mut self.findings);
                true
            }
        };
        self.findings.into_reading(whole)
    }
}
