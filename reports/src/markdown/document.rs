//! Markdown under construction, which neither a program's text nor a large run can break.

use std::borrow::Borrow;

use crate::text::clipped;
use crate::words::code_spans;

/// GitHub drops a job summary of more than 1 MiB. This leaves room for the closing lines.
const MOST_BYTES: usize = 1_000_000;
const MOST_ROWS: usize = 200;
const CELL_CHARACTERS: usize = 300;

#[derive(Default)]
pub(super) struct Document {
    text: String,
    /// Something did not fit.
    abridged: bool,
}

impl Document {
    pub fn finish(mut self) -> String {
        if self.abridged {
            self.text += "\nSome parts are left out to fit a job summary. \
                The JSON and HTML reports have them.\n";
        }
        self.text
    }

    /// Adds a whole block, or nothing if it does not fit.
    pub fn paragraph(&mut self, text: &str) {
        if self.fits(text) {
            self.markup(text);
        }
    }

    /// Adds a short block of ours, which other blocks rely on.
    pub fn markup(&mut self, text: &str) {
        self.text.extend([text, "\n\n"]);
    }

    /// Text in a fence longer than any run of backticks in it.
    pub fn fenced(&mut self, text: &str) {
        let fence = backticks_around(text, 3);
        self.paragraph(&format!("{fence}text\n{}\n{fence}", text.trim_end()));
    }

    /// A table under a heading, or nothing when it has no rows.
    pub fn table<Row: AsRef<[String]>>(
        &mut self,
        heading: &str,
        columns: &[impl Borrow<str>],
        rows: impl ExactSizeIterator<Item = Row>,
    ) {
        let count = rows.len();
        let (names, rule) = (columns.join(" | "), "---|".repeat(columns.len()));
        let head = format!("### {heading}\n\n| {names} |\n|{rule}\n");
        if count == 0 || !self.fits(&head) {
            return;
        }
        self.text += &head;
        for row in rows.take(MOST_ROWS) {
            let line = format!("| {} |\n", row.as_ref().join(" | "));
            if !self.fits(&line) {
                break;
            }
            self.text += &line;
        }
        self.text.push('\n');
        if count > MOST_ROWS {
            let rest = count - MOST_ROWS;
            self.paragraph(&format!("The JSON and HTML reports have {rest} more."));
        }
    }

    fn fits(&mut self, text: &str) -> bool {
        let fits = self.text.len() + text.len() <= MOST_BYTES;
        self.abridged |= !fits;
        fits
    }
}

fn backticks_around(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Text that may come from the program. In a code span it makes no link, mention or image.
pub(super) fn code(text: &str) -> String {
    // Parsers disagree on whether `\\|` ends a cell, so no backslash is left before a bar.
    let text = clipped(text, CELL_CHARACTERS)
        .replace(r"\|", r"\ |")
        .replace('|', r"\|");
    let fence = backticks_around(&text, 1);
    format!("{fence} {text} {fence}")
}

/// Text from the suite, whose only markup is its code spans.
pub(super) fn sentence(text: &str) -> String {
    let text = clipped(text, CELL_CHARACTERS);
    let parts =
        code_spans(&text).map(|(part, is_code)| if is_code { code(part) } else { prose(part) });
    parts.collect()
}

/// Text from the suite or the target, with no markup left in it.
pub(super) fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in clipped(text, CELL_CHARACTERS).chars() {
        match character {
            '\\' => escaped.push_str("&#92;"),
            '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
