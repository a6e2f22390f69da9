//! JSON's grammar (RFC 8259), checked in a way that can pause at any byte.

use std::ops::Range;

use super::{
    NESTING_LIMIT,
    text::{NumberPart, ends_run, is_space, plain_prefix},
    window::Window,
};

/// Past the nesting limit only the grammar is checked, and past this depth not even that.
const DEEPEST_SCAN: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    EscapedString,
    Array,
    Object,
}

/// Hears of each token that is within the nesting limit. The spans of strings include their quotes.
pub trait Sink {
    fn open(&mut self, _kind: Kind, _at: usize) {}
    fn close(&mut self, _end: usize) {}
    fn key(&mut self, _kind: Kind, _span: Range<usize>, _window: &Window) {}
    fn scalar(&mut self, _kind: Kind, _span: Range<usize>) {}
}

impl Sink for () {}

/// What the grammar allows next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Expect {
    #[default]
    Value,
    ItemOrClose,
    KeyOrClose,
    Key,
    Colon,
    CommaOrBracket,
    CommaOrBrace,
    Nothing,
    RestOfKey,
    RestOfString,
    RestOfNumber,
}

/// Why scanning cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// The byte at the scanner's position breaks the grammar.
    Invalid,
    TooDeep,
}

#[derive(Default)]
pub struct Scanner {
    /// The position of the next byte to read.
    pub at: usize,
    pub expect: Expect,
    /// Where the top-level value starts.
    pub value_start: Option<usize>,
    /// Where the latest string or number starts.
    pub token_start: usize,
    /// The greatest depth reached.
    pub deepest: usize,
    escaped: bool,
    number: NumberPart,
    /// For each open container, what is expected after a value in it.
    open: Vec<Expect>,
}

impl Scanner {
    /// Gets ready for a new text that starts at this position.
    pub fn restart(&mut self, at: usize) {
        self.open.clear();
        (self.at, self.expect) = (at, Expect::Value);
        (self.value_start, self.deepest) = (None, 0);
    }

    /// How many arrays and objects are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Ends the text, and tells whether it was one whole value.
    pub fn end(&mut self, sink: &mut impl Sink) -> bool {
        if self.expect == Expect::RestOfNumber && self.number.may_end() {
            self.expect = self.scalar(Kind::Number, self.token_start..self.at, sink);
        }
        self.expect == Expect::Nothing
    }

    /// Reads to the end of the window, or to the start of a word, escape or character that the
    /// window cuts. The next window must hold those bytes again, and all of an unfinished key.
    pub fn scan(&mut self, window: &Window, sink: &mut impl Sink) -> Result<(), Halt> {
        use Expect::*;
        let (bytes, base) = (window.bytes, window.base);
        let (mut at, mut expect) = (self.at - base, self.expect);
        if self.value_start.is_none() {
            let blank = bytes[at..].iter().position(|byte| !is_space(*byte));
            self.value_start = blank.map(|blank| self.at + blank);
        }
        let outcome = loop {
            match expect {
                RestOfKey | RestOfString => {
                    at += plain_prefix(&bytes[at..]);
                    if bytes.get(at) != Some(&b'"') {
                        let closed;
                        (at, closed) = self.unusual_string(bytes, at);
                        if closed != Ok(true) {
                            break closed.map(drop);
                        }
                    }
                    at += 1;
                    let span = self.token_start..base + at;
                    let kind = if self.escaped {
                        Kind::EscapedString
                    } else {
                        Kind::String
                    };
                    if expect == RestOfString {
                        expect = self.scalar(kind, span, sink);
                    } else {
                        if self.is_heard() {
                            sink.key(kind, span, window);
                        }
                        expect = Colon;
                        if bytes.get(at) == Some(&b':') {
                            (expect, at) = (Value, at + 1);
                        }
                    }
                }
                RestOfNumber => {
                    let mut part = self.number;
                    while let Some(next) = bytes.get(at).and_then(|byte| part.then(*byte)) {
                        (part, at) = (next, at + 1);
                    }
                    self.number = part;
                    if at == bytes.len() {
                        break Ok(());
                    } else if !part.may_end() {
                        break Err(Halt::Invalid);
                    }
                    expect = self.scalar(Kind::Number, self.token_start..base + at, sink);
                }
                _ => {}
            }
            if bytes.get(at) == Some(&b',') && matches!(expect, CommaOrBrace | CommaOrBracket) {
                expect = if expect == CommaOrBrace { Key } else { Value };
                at += 1;
            }
            while bytes.get(at).is_some_and(|byte| is_space(*byte)) {
                at += 1;
            }
            let Some(&byte) = bytes.get(at) else {
                break Ok(());
            };
            let here = base + at;
            expect = match (expect, byte) {
                (Colon, b':') | (CommaOrBracket, b',') => Value,
                (CommaOrBrace, b',') => Key,
                (Key | KeyOrClose, b'"') => self.begin(here, RestOfKey),
                (Value | ItemOrClose, b'"') => self.begin(here, RestOfString),
                (Value | ItemOrClose, b'-' | b'0'..=b'9') => {
                    self.number = NumberPart::Minus.then(byte).unwrap_or(NumberPart::Minus);
                    self.begin(here, RestOfNumber)
                }
                (Value | ItemOrClose, b'[' | b'{') if self.depth() == DEEPEST_SCAN => {
                    break Err(Halt::TooDeep);
                }
                (Value | ItemOrClose, b'[') => {
                    self.enter(Kind::Array, here, CommaOrBracket, sink);
                    ItemOrClose
                }
                (Value | ItemOrClose, b'{') => {
                    self.enter(Kind::Object, here, CommaOrBrace, sink);
                    KeyOrClose
                }
                (CommaOrBracket | ItemOrClose, b']') | (CommaOrBrace | KeyOrClose, b'}') => {
                    if self.is_heard() {
                        sink.close(here + 1);
                    }
                    self.open.pop();
                    self.after_value()
                }
                (Value | ItemOrClose, b't' | b'f' | b'n') => {
                    let (kind, word): (_, &[u8]) = match byte {
                        b't' => (Kind::True, b"true"),
                        b'f' => (Kind::False, b"false"),
                        _ => (Kind::Null, b"null"),
                    };
                    if !bytes[at..].starts_with(word) {
                        let cut = word.starts_with(&bytes[at..]);
                        break if cut { Ok(()) } else { Err(Halt::Invalid) };
                    }
                    at += word.len() - 1;
                    self.scalar(kind, here..here + word.len(), sink)
                }
                _ => break Err(Halt::Invalid),
            };
            at += 1;
        };
        (self.at, self.expect) = (base + at, expect);
        outcome
    }

    /// Reads on through escapes and characters beyond ASCII. Gives the index it stopped at, and
    /// whether that is of the closing quote.
    fn unusual_string(&mut self, bytes: &[u8], mut at: usize) -> (usize, Result<bool, Halt>) {
        let closed = loop {
            at += plain_prefix(&bytes[at..]);
            let rest = &bytes[at..];
            match rest {
                [b'"', ..] => break Ok(true),
                [] | [b'\\'] => break Ok(false),
                [b'\\', b'u', digits @ ..] => {
                    if !digits.iter().take(4).all(u8::is_ascii_hexdigit) {
                        break Err(Halt::Invalid);
                    } else if digits.len() < 4 {
                        break Ok(false);
                    }
                    (at, self.escaped) = (at + 6, true);
                }
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => {
                    (at, self.escaped) = (at + 2, true);
                }
                [0x80..=0xFF, ..] => {
                    let run = rest.iter().take_while(|byte| !ends_run(**byte)).count();
                    if let Err(error) = str::from_utf8(&rest[..run]) {
                        at += error.valid_up_to();
                        let cut = error.error_len().is_none() && run == rest.len();
                        break if cut { Ok(false) } else { Err(Halt::Invalid) };
                    }
                    at += run;
                }
                _ => break Err(Halt::Invalid),
            }
        };
        (at, closed)
    }

    fn begin(&mut self, at: usize, rest: Expect) -> Expect {
        (self.token_start, self.escaped) = (at, false);
        rest
    }

    fn enter(&mut self, kind: Kind, at: usize, after_value: Expect, sink: &mut impl Sink) {
        self.open.push(after_value);
        self.deepest = self.deepest.max(self.depth());
        if self.is_heard() {
            sink.open(kind, at);
        }
    }

    #[inline]
    fn scalar(&self, kind: Kind, span: Range<usize>, sink: &mut impl Sink) -> Expect {
        if self.is_heard() {
            sink.scalar(kind, span);
        }
        self.after_value()
    }

    fn after_value(&self) -> Expect {
        self.open.last().copied().unwrap_or(Expect::Nothing)
    }

    fn is_heard(&self) -> bool {
        self.deepest <= NESTING_LIMIT
    }
}
