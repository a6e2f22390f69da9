//! The part of a stream that is still in memory, and the excerpts that flaws show of it.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};

use clivet_suites::Rule;

use super::Flaw;

/// The longest value or pointer that a message quotes.
pub const LONGEST_QUOTE: usize = 200;

/// How far to either side of a flaw its excerpt and its diagnosis look.
pub const REACH: usize = 1024;

/// The most that is marked, which leaves context after the mark.
const LONGEST_MARK: usize = 200;

/// Consecutive bytes of a stream. Positions count from the start of the stream.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub bytes: &'a [u8],
    /// The position of the first byte.
    pub base: usize,
    /// The line that the first byte is on.
    pub line: u64,
}

impl<'a> Window<'a> {
    /// A whole text.
    pub fn of(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            base: 0,
            line: 1,
        }
    }

    pub fn end(&self) -> usize {
        self.base + self.bytes.len()
    }

    pub fn get(&self, span: Range<usize>) -> &'a [u8] {
        &self.bytes[span.start - self.base..span.end - self.base]
    }

    /// The line around a position, without its line feed, as far as it is within reach.
    pub fn line_around(&self, at: usize) -> Range<usize> {
        let start = at.saturating_sub(REACH).max(self.base);
        let end = (at + REACH).min(self.end());
        memrchr(b'\n', self.get(start..at)).map_or(start, |found| start + found + 1)
            ..memchr(b'\n', self.get(at..end)).map_or(end, |found| at + found)
    }

    pub fn line_number(&self, at: usize) -> u64 {
        self.line + memchr_iter(b'\n', self.get(self.base..at)).count() as u64
    }

    /// A flaw that shows the line around `at`, and marks as much of `marked` as is on it.
    pub fn flaw(&self, rule: Rule, message: String, at: usize, marked: Range<usize>) -> Flaw {
        let line = self.line_around(at);
        let start = marked.start.clamp(line.start, line.end);
        let end = marked.end.clamp(start, line.end.min(start + LONGEST_MARK));
        Flaw {
            rule,
            message,
            symptom: None,
            offset: start as u64,
            line: self.line_number(at),
            context: self.get(line.clone()).to_vec(),
            marked: start - line.start..end - line.start,
        }
    }
}
