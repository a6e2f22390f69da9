//! Bounded capture of one output stream. JSON readers see every byte as it arrives, however few are kept.

use std::time::Instant;

use clivet_simulator::is_runtime_notice;
use sha2::{Digest, Sha256};

use crate::framing::Reader;
use crate::observation::{Stream, Wants};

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

pub struct Capture {
    wants: Wants,
    readers: Vec<Reader>,
    stream: Stream,
    hasher: Option<Sha256>,
    closed: bool,
}

impl Capture {
    pub fn new(wants: Wants) -> Self {
        let readers = wants
            .readings
            .iter()
            .map(|(format, schemas)| Reader::new(*format, schemas.clone()))
            .collect();
        Self {
            wants,
            readers,
            stream: Stream::default(),
            hasher: None,
            closed: false,
        }
    }

    /// Later bytes are thrown away.
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
        if self.wants.has_notices && lines().any(is_runtime_notice) {
            return lines()
                .filter(|line| !is_runtime_notice(line))
                .for_each(|line| self.take(line));
        }
        self.take(bytes);
    }

    fn take(&mut self, bytes: &[u8]) {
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
        if self.wants.whole && !rest.is_empty() {
            let so_far = || Sha256::new_with_prefix(&stream.head);
            self.hasher.get_or_insert_with(so_far).update(rest);
        }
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
        self.stream.digest = self.hasher.map(|hasher| hasher.finalize().into());
        let readings = self.wants.readings.into_iter().zip(self.readers);
        self.stream.readings = readings
            .map(|((format, schemas), reader)| (format, schemas, reader.finish(cut_by_us)))
            .collect();
        self.stream
    }
}
