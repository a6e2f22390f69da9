//! Bounded capture of one output stream. JSON readers see every byte as it arrives, however few are kept.

use std::sync::Arc;
use std::time::Instant;

use clivet_suites::Schema;

use crate::json::{Layout, Reader, Reading};

const MIB: usize = 1 << 20;
/// Kept of a stream that is wanted only as evidence.
const HEAD: usize = MIB;
/// Kept of a stream that assertions select from, while it is good JSON or when it is plain text.
const WHOLE_JSON: usize = 256 * MIB;
const WHOLE_TEXT: usize = 32 * MIB;
const TAIL: usize = 16 << 10;
/// A stream that has already failed is not read beyond this.
const SPOILED_FLOOD: u64 = 16 << 20;
const FLOOD: u64 = 256 << 20;
const MOST_ARRIVALS: usize = 10_000;

/// What the judges will want of a stream, which has to be known before it starts.
#[derive(Clone, Default)]
pub struct Wants {
    pub readings: Vec<(Layout, Vec<Arc<Schema>>)>,
    pub whole: bool,
    /// Every allowed exit demands one of `readings`, so when all are spoiled the step has failed.
    pub decisive: bool,
    /// Its length alone never ends the program.
    pub endless: bool,
}

impl Wants {
    /// Rules with the same layout share one reader.
    pub fn read_as(&mut self, layout: Layout, schema: Option<&Arc<Schema>>) {
        let known = self.readings.iter().position(|(other, _)| *other == layout);
        let index = known.unwrap_or_else(|| {
            self.readings.push((layout, Vec::new()));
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
    pub length: u64,
    pub line_feeds: u64,
    /// It was clivet that ended it, so its end proves nothing.
    pub cut_by_us: bool,
    /// When each read came, and the length after it.
    pub arrivals: Vec<(Instant, u64)>,
    pub readings: Vec<(Layout, Vec<Arc<Schema>>, Reading)>,
}

impl Stream {
    pub fn whole(&self) -> Option<&[u8]> {
        (self.head.len() as u64 == self.length).then_some(&self.head)
    }

    pub fn last_byte(&self) -> Option<u8> {
        self.tail.last().or(self.head.last()).copied()
    }

    /// When the byte at `offset` arrived.
    pub fn arrival_of(&self, offset: usize) -> Option<Instant> {
        let read = self
            .arrivals
            .partition_point(|&(_, length)| length <= offset as u64);
        self.arrivals.get(read).map(|&(at, _)| at)
    }
}

pub struct Capture {
    wants: Wants,
    readers: Vec<Reader>,
    stream: Stream,
    closed: bool,
}

impl Capture {
    pub fn new(wants: Wants) -> Self {
        let readers = wants
            .readings
            .iter()
            .map(|(layout, schemas)| Reader::new(*layout, schemas.clone()))
            .collect();
        Self {
            wants,
            readers,
            stream: Stream::default(),
            closed: false,
        }
    }

    /// Later bytes are thrown away.
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        if self.closed {
            return;
        }
        self.readers
            .iter_mut()
            .for_each(|reader| reader.feed(bytes));
        let limit = match (self.wants.whole, self.is_good_json()) {
            (false, _) => HEAD,
            (true, true) => WHOLE_JSON,
            (true, false) => WHOLE_TEXT,
        };
        let stream = &mut self.stream;
        let room = if stream.tail.is_empty() {
            limit.saturating_sub(stream.head.len())
        } else {
            0
        };
        let (kept, rest) = bytes.split_at(room.min(bytes.len()));
        stream.head.extend_from_slice(kept);
        stream
            .tail
            .extend_from_slice(&rest[rest.len().saturating_sub(TAIL)..]);
        stream.tail.drain(..stream.tail.len().saturating_sub(TAIL));
        stream.length += bytes.len() as u64;
        stream.line_feeds += memchr::memchr_iter(b'\n', bytes).count() as u64;
        if stream.arrivals.len() == MOST_ARRIVALS {
            stream.arrivals.pop();
        }
        stream.arrivals.push((Instant::now(), stream.length));
    }

    fn is_good_json(&self) -> bool {
        self.readers
            .iter()
            .any(|reader| !reader.spoiled() && !reader.past_limit())
    }

    /// JSON is due, and its first line or its document is not finished.
    pub fn awaits_json(&self) -> bool {
        let is_open = |reader: &Reader| reader.is_unfinished_document() && !reader.spoiled();
        let unfinished = self.stream.line_feeds == 0 || self.readers.iter().any(is_open);
        self.wants.decisive && unfinished && self.is_good_json()
    }

    /// More output could change no verdict.
    pub fn is_flood(&self) -> bool {
        let limit = if self.wants.decisive {
            SPOILED_FLOOD
        } else {
            FLOOD
        };
        self.stream.length > limit && !self.wants.endless && !self.is_good_json()
    }

    pub fn finish(mut self, cut_by_us: bool) -> Stream {
        self.stream.cut_by_us = cut_by_us;
        let readings = self.wants.readings.into_iter().zip(self.readers);
        self.stream.readings = readings
            .map(|((layout, schemas), reader)| (layout, schemas, reader.finish(cut_by_us)))
            .collect();
        self.stream
    }
}
