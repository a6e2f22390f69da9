//! Names the cause of a break in the grammar. It only ever chooses among flaws: the text is
//! invalid whatever is decided here.

use std::ops::Range;

use clivet_suites::Rule;

use super::{
    scan::{Expect, Scanner},
    window::Window,
};

const ESC: u8 = 0x1B;

pub struct Cause {
    pub rule: Rule,
    pub advice: &'static str,
    pub marked: Range<usize>,
}

/// The line on which a scanner stopped. Positions count from its start.
struct Scene<'a> {
    line: &'a [u8],
    at: usize,
    /// Where the top-level value starts, if it does so on this line.
    value_start: Option<usize>,
    expect: Expect,
    depth: usize,
}

pub fn diagnose(scanner: &Scanner, window: &Window) -> Cause {
    let line = window.line_around(scanner.at);
    let value_start = scanner.value_start;
    let scene = Scene {
        line: window.get(line.clone()),
        at: scanner.at - line.start,
        value_start: value_start.and_then(|start| start.checked_sub(line.start)),
        expect: scanner.expect,
        depth: scanner.depth(),
    };
    let (rule, advice, marked) = scene
        .encoding()
        .or_else(|| scene.string())
        .or_else(|| scene.prose())
        .or_else(|| scene.number())
        .unwrap_or_else(|| scene.syntax());
    Cause {
        rule,
        advice,
        marked: line.start + marked.start..line.start + marked.end,
    }
}

/// Says what is left open in a text that ends too soon.
pub fn unfinished(scanner: &Scanner) -> String {
    let levels = match scanner.depth() {
        0 => String::new(),
        1 => " with 1 bracket still open".to_owned(),
        depth => format!(" with {depth} brackets still open"),
    };
    match scanner.expect {
        Expect::RestOfKey | Expect::RestOfString => format!("inside a string{levels}"),
        _ => format!("inside a value{levels}"),
    }
}

type Verdict = (Rule, &'static str, Range<usize>);

impl Scene<'_> {
    fn rest(&self) -> &[u8] {
        &self.line[self.at..]
    }

    fn next_bytes(&self, count: usize) -> Range<usize> {
        self.at..self.at + count
    }

    fn in_string(&self) -> bool {
        matches!(self.expect, Expect::RestOfKey | Expect::RestOfString)
    }

    fn encoding(&self) -> Option<Verdict> {
        let rest = self.rest();
        let first = rest.utf8_chunks().next()?;
        Some(match rest {
            [0xEF, 0xBB, 0xBF, ..] => (
                Rule::Bom,
                "a byte order mark is not JSON; write UTF-8 without one",
                self.next_bytes(3),
            ),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] if self.value_start == Some(self.at) => (
                Rule::Bom,
                "the output starts with a UTF-16 byte order mark; write UTF-8 without one",
                self.next_bytes(2),
            ),
            [ESC, sequence @ ..] => (
                Rule::Colour,
                "a raw terminal escape is not JSON; turn colour off for machine output, and write an ESC that is data as \\u001b",
                self.next_bytes(
                    (sequence.iter().position(u8::is_ascii_alphabetic)).map_or(1, |end| end + 2),
                ),
            ),
            _ if first.valid().is_empty() => (
                Rule::InvalidUtf8,
                "these bytes are not UTF-8; convert the text, replace them with U+FFFD or encode them",
                self.next_bytes(first.invalid().len()),
            ),
            _ => return None,
        })
    }

    fn string(&self) -> Option<Verdict> {
        let (advice, length) = match self.rest() {
            _ if !self.in_string() => return None,
            [b'\\', b'u', ..] => ("\\u must be followed by four hexadecimal digits", 6),
            [b'\\', ..] => ("JSON has no such escape; write a backslash as \\\\", 2),
            [] | [b'\r'] => (
                "the line ends inside a string; close the string, or write the line break as \\n",
                0,
            ),
            _ => ("a control character in a string must be escaped", 1),
        };
        Some((Rule::InvalidJson, advice, self.next_bytes(length)))
    }

    /// Text that is meant for a person, even if it begins as a value would.
    fn prose(&self) -> Option<Verdict> {
        let to_end = |start: usize| start..self.line.trim_ascii_end().len().max(self.at + 1);
        let advice = if self.expect == Expect::Nothing && starts_values(self.rest()) {
            let glued = self.word().start < self.at && !b"[{\"".contains(&self.rest()[0]);
            if !glued {
                let advice = "a second JSON value follows the first; print one value, such as an array of them, or one object on each line as JSON Lines";
                return Some((Rule::ExtraDocument, advice, to_end(self.at)));
            }
            None
        } else {
            Some("text follows the JSON value; print messages on stderr, or put them inside it")
        };
        if let Some(start) = self.value_start
            && is_prose(self.line[start..].trim_ascii_end())
        {
            let advice =
                "this text is not JSON; print messages on stderr, or put them in a JSON value";
            return Some((Rule::StrayText, advice, to_end(start)));
        }
        if self.expect == Expect::Nothing && !self.is_lone_number() {
            return Some((Rule::StrayText, advice?, to_end(self.at)));
        }
        let interrupts = self.at == 0
            && self.depth > 0
            && self.line.first().is_some_and(u8::is_ascii_alphabetic)
            && self.line.contains(&b' ');
        let advice = "a line of text interrupts the JSON value; print messages on stderr";
        interrupts.then(|| (Rule::StrayText, advice, to_end(0)))
    }

    fn is_lone_number(&self) -> bool {
        self.value_start
            .is_some_and(|start| is_numeric(self.line[start..].trim_ascii_end()))
    }

    /// The bare word that the scanner stopped in or just after.
    fn word(&self) -> Range<usize> {
        let before = self.line[..self.at].iter().rev();
        self.at - before.take_while(|byte| is_word_byte(byte)).count()
            ..self.at + self.rest().iter().take_while(|b| is_word_byte(b)).count()
    }

    fn number(&self) -> Option<Verdict> {
        let word = self.word();
        let inside = word.start < self.at && self.at < word.end;
        let wanted = matches!(
            self.expect,
            Expect::Value | Expect::ItemOrClose | Expect::RestOfNumber
        );
        let text = &self.line[word.clone()];
        let advice = if is_not_finite(text) {
            "JSON has no NaN or infinity; print null or a string"
        } else {
            "this is not a JSON number; print plain decimal digits, as in 0, -1.5 or 2e10, or quote it"
        };
        ((inside || wanted) && is_numeric(text)).then_some((Rule::BadNumber, advice, word))
    }

    fn syntax(&self) -> Verdict {
        let advice = match (self.expect, self.rest()) {
            (_, [b'/', b'/' | b'*', ..] | [b'#', ..]) => "JSON has no comments",
            (_, [0, ..]) => "a NUL byte is not JSON; write UTF-8 text, with nothing to pad it",
            (_, [b'\'', ..]) => "JSON strings take double quotes",
            (Expect::Key, [b'}', ..]) | (Expect::Value, [b']', ..]) => {
                "a value is missing before this bracket; JSON allows no trailing comma"
            }
            (Expect::Key | Expect::KeyOrClose, _) => "expected a key in double quotes",
            (Expect::Colon, _) => "expected a colon after the key",
            (Expect::CommaOrBracket, _) => {
                "expected a comma or ]; is a comma missing, or a quote in a string not escaped?"
            }
            (Expect::CommaOrBrace, _) => {
                "expected a comma or }; is a comma missing, or a quote in a string not escaped?"
            }
            _ => "expected a value: an object, an array, a string, a number, true, false or null",
        };
        let marked = self.at..self.word().end.max(self.at + 1);
        (Rule::InvalidJson, advice, marked)
    }
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-._".contains(byte)
}

fn unsigned(word: &[u8]) -> &[u8] {
    match word {
        [b'+' | b'-', rest @ ..] => rest,
        _ => word,
    }
}

fn is_not_finite(word: &[u8]) -> bool {
    ["nan", "inf", "infinity"]
        .iter()
        .any(|name| unsigned(word).eq_ignore_ascii_case(name.as_bytes()))
}

/// Whether a word was probably meant as a number.
fn is_numeric(word: &[u8]) -> bool {
    let digits = matches!(unsigned(word), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    is_not_finite(word) || (digits && word.iter().all(is_word_byte))
}

/// Whether a line that is not one JSON value is better called text than broken JSON.
fn is_prose(line: &[u8]) -> bool {
    match line {
        [b'{', ..] => false,
        [b'[', rest @ ..] => {
            // A log line's tag, such as [INFO], [1/3] or [12:00:00], holds no JSON punctuation.
            let end = rest.iter().position(|byte| b"[]{\"'".contains(byte));
            let Some((tag, [b']', after @ ..])) = end.map(|end| rest.split_at(end)) else {
                return false;
            };
            !tag.is_empty() && after.iter().any(u8::is_ascii_alphanumeric)
        }
        // A version or a date is text, though it is all one word.
        _ => !is_numeric(line) || line[1..].iter().filter(|b| b"-.".contains(b)).count() > 1,
    }
}

/// Whether the rest of a line is JSON values, of which the last may be unfinished.
fn starts_values(rest: &[u8]) -> bool {
    let mut scanner = Scanner::default();
    let halted = scanner.scan(&Window::of(rest), &mut ()).is_err();
    match rest.get(scanner.at) {
        _ if !halted => scanner.depth() > 0 || scanner.end(&mut ()),
        Some(b'{' | b'[' | b'"') => scanner.expect == Expect::Nothing,
        _ => rest.starts_with(b"{\""),
    }
}
