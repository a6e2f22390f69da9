//! Frames a stream as JSON Lines: one object on each line.

use std::mem::take;

use memchr::memchr;

use clivet_suites::Rule;

use super::{
    Flaw, NESTING_LIMIT, RECORD_LIMIT,
    diagnose::unfinished,
    flaws::Findings,
    keys::Keys,
    scan::{Expect, Halt, Scanner},
    window::Window,
};

#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// Whether the current line is over the limit, and so is being skipped.
    skipping: bool,
    line_start: usize,
    position: usize,
    lines_ended: u64,
    scanner: Scanner,
    keys: Keys,
    open: Option<OpenRecord>,
}

/// What ends the bytes of a line that is being judged.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// A line feed.
    Line,
    /// The program's own end.
    Stream,
    /// clivet, which ended the program.
    Cut,
    Limit,
}

/// A record that its first line left unfinished. The next lines tell whether it is spread over
/// them or was cut off, and either way that is one flaw.
struct OpenRecord {
    scanner: Scanner,
    truncated: Flaw,
    continued: bool,
}

impl Lines {
    pub fn feed(&mut self, mut bytes: &[u8], findings: &mut Findings) {
        while let Some(length) = memchr(b'\n', bytes) {
            let line = &bytes[..length];
            if self.partial.is_empty() && !self.skipping && length <= RECORD_LIMIT {
                self.judge(line, Ending::Line, findings);
            } else {
                self.hold(line, findings);
                self.judge_held(Ending::Line, findings);
            }
            self.position += length + 1;
            (self.line_start, self.skipping) = (self.position, false);
            self.lines_ended += 1;
            bytes = &bytes[length + 1..];
        }
        self.hold(bytes, findings);
        self.position += bytes.len();
    }

    pub fn finish(mut self, cut_by_us: bool, findings: &mut Findings) {
        if !self.partial.is_empty() {
            let ending = if cut_by_us {
                Ending::Cut
            } else {
                Ending::Stream
            };
            self.judge_held(ending, findings);
        }
        if let Some(open) = self.open {
            let spread = open.continued || cut_by_us;
            open.report(spread, findings);
        }
    }

    fn hold(&mut self, bytes: &[u8], findings: &mut Findings) {
        if self.skipping {
            return;
        }
        let room = RECORD_LIMIT - self.partial.len();
        self.partial.extend(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room {
            self.judge_held(Ending::Limit, findings);
            self.skipping = true;
        }
    }

    fn judge_held(&mut self, ending: Ending, findings: &mut Findings) {
        if !self.skipping {
            let line = take(&mut self.partial);
            self.judge(&line, ending, findings);
        }
    }

    fn judge(&mut self, line: &[u8], ending: Ending, findings: &mut Findings) {
        if self.open.is_some() && self.continues_open_record(line, findings) {
            return;
        }
        let window = Window {
            bytes: line,
            base: self.line_start,
            line: self.lines_ended + 1,
        };
        self.scanner.restart(window.base);
        self.keys.restart();
        let outcome = self.scanner.scan(&window, &mut self.keys);
        self.keys.report(&window, &mut findings.flaws);
        match (outcome, ending) {
            // The CR of a CRLF is no more a part of an unfinished string than the LF is.
            (Err(Halt::Invalid), Ending::Line)
                if window.get(self.scanner.at..window.end()) == b"\r" =>
            {
                self.left_open(&window, ending, findings);
            }
            (Err(halt), _) => findings.halted(halt, &self.scanner, &window),
            (Ok(()), Ending::Limit) => findings.too_long("a JSONL record", RECORD_LIMIT),
            (Ok(()), Ending::Cut) if self.scanner.expect != Expect::Nothing => {}
            (Ok(()), _) if self.scanner.end(&mut self.keys) => self.accept(&window, findings),
            (Ok(()), _) => self.left_open(&window, ending, findings),
        }
    }

    fn accept(&mut self, window: &Window, findings: &mut Findings) {
        let start = self.scanner.value_start.unwrap_or(window.base);
        if window.get(start..start + 1) != b"{" {
            const RULE: Rule = Rule::NotAnObject;
            let message = "this line is JSON but not an object; print one object on each line";
            let flaw = || window.flaw(RULE, message.into(), start, start..window.end());
            findings.flaws.add(RULE, flaw);
        }
        if self.scanner.deepest > NESTING_LIMIT {
            return findings.too_deep();
        }
        findings.records += 1;
        if findings.validation.has_schemas() {
            let depth = self.scanner.deepest;
            findings
                .validation
                .add_record(window, findings.records, depth);
        }
    }

    /// Handles a line that breaks no rule of grammar, but holds no whole value.
    fn left_open(&mut self, window: &Window, ending: Ending, findings: &mut Findings) {
        let end = window.end();
        if self.scanner.value_start.is_none() {
            const RULE: Rule = Rule::BlankLine;
            let message = "a blank line is not a record; with nothing to say, print nothing";
            let flaw = || window.flaw(RULE, message.into(), end, window.base..end);
            return findings.flaws.add(RULE, flaw);
        }
        if self.scanner.depth() == 0 && ending == Ending::Line {
            return findings.halted(Halt::Invalid, &self.scanner, window);
        }
        let message = format!(
            "the record ends {}; write each record whole, and flush before exiting",
            unfinished(&self.scanner)
        );
        findings.spoiled = true;
        self.open = Some(OpenRecord {
            scanner: take(&mut self.scanner),
            truncated: window.flaw(Rule::Truncated, message, end, end..end),
            continued: false,
        });
    }

    fn continues_open_record(&mut self, line: &[u8], findings: &mut Findings) -> bool {
        let Some(mut open) = self.open.take() else {
            return false;
        };
        let window = Window {
            base: open.scanner.at,
            ..Window::of(line.trim_ascii_end())
        };
        let fits = open.scanner.scan(&window, &mut ()).is_ok();
        let closed = open.scanner.expect == Expect::Nothing;
        if fits && !closed {
            open.continued |= !window.bytes.is_empty();
            self.open = Some(open);
        } else {
            open.report(closed, findings);
        }
        fits || closed
    }
}

impl OpenRecord {
    fn report(self, spread: bool, findings: &mut Findings) {
        let mut flaw = self.truncated;
        if spread {
            flaw.rule = Rule::MultiLineRecord;
            flaw.message = "the record goes on past the end of its line; print each object on one line, with no indentation and no array around them".into();
        }
        findings.spoil(flaw.rule, || flaw);
    }
}
