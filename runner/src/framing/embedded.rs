//! Finds JSON objects among lines of other text.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::{
    scan::{Kind, Scanner, Sink},
    window::Window,
};

/// Each outermost JSON object, compact or indented, that starts a line and ends one.
pub fn embedded_objects(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut finder = Finder {
        bytes,
        open: Vec::new(),
        found: Vec::new(),
    };
    let mut scanner = Scanner::default();
    let mut start = 0;
    while let Some(&first) = bytes.get(start) {
        if first == b'{' {
            scanner.restart(start);
            finder.open.clear();
            if scanner.scan(&Window::of(bytes), &mut finder).is_ok() {
                break;
            }
            // The finder has seen all objects before the halt, so only its line is read again.
            if let Some(line_end) = memrchr(b'\n', &bytes[start..scanner.at]) {
                start += line_end + 1;
                continue;
            }
        }
        start = memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |end| start + end + 1);
    }
    finder.found
}

struct Finder<'a> {
    bytes: &'a [u8],
    open: Vec<usize>,
    found: Vec<Range<usize>>,
}

impl Sink for Finder<'_> {
    fn open(&mut self, _kind: Kind, at: usize) {
        self.open.push(at);
    }

    fn close(&mut self, end: usize) {
        let Some(start) = self.open.pop() else { return };
        let starts_line = matches!(self.bytes[..=start], [b'{'] | [.., b'\n', b'{']);
        let mut after = self.bytes[end..].iter();
        if starts_line && matches!(after.find(|b| !b" \t\r".contains(b)), None | Some(b'\n')) {
            let outside = self.found.partition_point(|found| found.start < start);
            self.found.truncate(outside);
            self.found.push(start..end);
        }
    }
}
