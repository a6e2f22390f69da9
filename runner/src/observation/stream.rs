//! One output stream: what is wanted of it, and what it held.

use std::sync::Arc;
use std::time::Instant;

use clivet_suites::Schema;

use crate::framing::{Format, Reading};

/// What the judges will want of a stream, which has to be known before it starts.
#[derive(Clone, Default)]
pub struct Wants {
    pub readings: Vec<(Format, Vec<Arc<Schema>>)>,
    pub whole: bool,
    /// Every allowed exit demands one of `readings`, so when all are spoiled the step has failed.
    pub decisive: bool,
    /// Its length alone never ends the program.
    pub endless: bool,
    /// A runtime may announce the proxy variables that clivet set. Those lines are not the program's output.
    pub has_notices: bool,
}

impl Wants {
    /// Rules with the same format share one reader.
    pub fn read_as(&mut self, format: Format, schema: Option<&Arc<Schema>>) {
        let known = self.readings.iter().position(|(other, _)| *other == format);
        let index = known.unwrap_or_else(|| {
            self.readings.push((format, Vec::new()));
            self.readings.len() - 1
        });
        let schemas = &mut self.readings[index].1;
        let new = schema.filter(|new| !schemas.iter().any(|old| Arc::ptr_eq(old, new)));
        schemas.extend(new.cloned());
    }
}

/// A stream as it was observed.
#[derive(Clone, Default)]
pub struct Stream {
    pub head: Vec<u8>,
    /// The last bytes, when `head` is not all.
    pub tail: Vec<u8>,
    /// The SHA-256 of all of it, when it was wanted whole and is too long for that.
    pub digest: Option<[u8; 32]>,
    pub length: u64,
    pub line_feeds: u64,
    /// It was clivet that ended it, so its end proves nothing.
    pub cut_by_us: bool,
    /// A process that outlived the program still held it open when clivet stopped reading.
    pub left_open: bool,
    /// When each read came, and the length after it.
    pub arrivals: Vec<(Instant, u64)>,
    pub readings: Vec<(Format, Vec<Arc<Schema>>, Reading)>,
}

impl Stream {
    pub fn whole(&self) -> Option<&[u8]> {
        (self.head.len() as u64 == self.length).then_some(&self.head)
    }

    /// The last bytes that were kept.
    pub fn end(&self) -> &[u8] {
        if self.tail.is_empty() {
            &self.head
        } else {
            &self.tail
        }
    }

    /// Whether `text` is among the bytes that were kept.
    pub fn holds(&self, text: &str) -> bool {
        let is_in = |bytes: &Vec<u8>| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        is_in(&self.head) || is_in(&self.tail)
    }

    pub fn last_byte(&self) -> Option<u8> {
        self.end().last().copied()
    }

    /// When the byte at `offset` arrived.
    pub fn arrival_of(&self, offset: usize) -> Option<Instant> {
        let read = self
            .arrivals
            .partition_point(|&(_, length)| length <= offset as u64);
        self.arrivals.get(read).map(|&(at, _)| at)
    }
}
