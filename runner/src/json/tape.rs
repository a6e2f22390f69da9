//! A parsed text as a flat list of tokens that point into it, so that parsing copies nothing.

use std::{borrow::Cow, ops::Range};

use serde_json::{Number, Value};

use super::{
    NESTING_LIMIT,
    scan::{Kind, Scanner, Sink},
    text::{unescape, without_surrogates},
    window::Window,
};

/// One whole, valid JSON text as a value. It accepts what serde_json refuses though the grammar
/// allows it: a number out of range is clamped, a lone surrogate is U+FFFD, and nesting goes to
/// the limit.
pub fn value(bytes: &[u8]) -> Option<Value> {
    let tape = Tape::parse(bytes)?;
    Some(tape.root(str::from_utf8(bytes).ok()?).value())
}

#[derive(Default)]
pub struct Tape {
    /// In the order of the text: a container, then its items, or its keys and values in turn.
    tokens: Vec<Token>,
    open: Vec<usize>,
    /// The position of the text in its stream.
    base: usize,
    /// The greatest depth of nesting.
    pub depth: usize,
}

#[derive(Clone, Copy)]
struct Token {
    kind: Kind,
    start: u32,
    end: u32,
    /// How many tokens it takes up, with all that it holds.
    size: u32,
}

impl Tape {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        u32::try_from(bytes.len()).ok()?;
        let (mut scanner, mut tape) = (Scanner::default(), Self::default());
        scanner.scan(&Window::of(bytes), &mut tape).ok()?;
        (scanner.end(&mut tape) && scanner.deepest <= NESTING_LIMIT).then_some(tape)
    }

    /// Gets ready for a new text that starts at this position.
    pub fn restart(&mut self, base: usize) {
        self.tokens.clear();
        self.open.clear();
        (self.base, self.depth) = (base, 0);
    }

    pub fn root<'a>(&'a self, text: &'a str) -> Node<'a> {
        Node {
            text,
            tokens: &self.tokens,
        }
    }
}

impl Sink for Tape {
    fn open(&mut self, kind: Kind, at: usize) {
        self.open.push(self.tokens.len());
        self.depth = self.depth.max(self.open.len());
        self.scalar(kind, at..at);
    }

    fn close(&mut self, end: usize) {
        if let Some(index) = self.open.pop() {
            self.tokens[index].size = (self.tokens.len() - index) as u32;
            self.tokens[index].end = (end - self.base) as u32;
        }
    }

    fn key(&mut self, kind: Kind, span: Range<usize>, _window: &Window) {
        self.scalar(kind, span);
    }

    #[inline]
    fn scalar(&mut self, kind: Kind, span: Range<usize>) {
        self.tokens.push(Token {
            kind,
            start: (span.start - self.base) as u32,
            end: (span.end - self.base) as u32,
            size: 1,
        });
    }
}

/// One value of a parsed text.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: &'a str,
    /// Its own token, then those of all that it holds.
    tokens: &'a [Token],
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        self.tokens[0].kind
    }

    pub fn span(self) -> Range<usize> {
        self.tokens[0].start as usize..self.tokens[0].end as usize
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        &self.text[self.span()]
    }

    #[inline]
    pub fn string(self) -> Cow<'a, str> {
        let span = self.span();
        match self.kind() {
            Kind::EscapedString => without_surrogates(unescape(self.source().as_bytes())),
            _ => Cow::Borrowed(&self.text[span.start + 1..span.end - 1]),
        }
    }

    pub fn number(self) -> Number {
        let source = self.source();
        source.parse().unwrap_or_else(|_| {
            let float: f64 = source.parse().expect("the scanner accepted this number");
            Number::from_f64(float.clamp(f64::MIN, f64::MAX)).expect("it is finite")
        })
    }

    pub fn items(self) -> Items<'a> {
        Items {
            text: self.text,
            rest: &self.tokens[1..],
        }
    }

    pub fn members(self) -> Members<'a> {
        Members(self.items())
    }

    /// The value that a JSON pointer names.
    pub fn at(self, pointer: &str) -> Option<Self> {
        pointer.split('/').skip(1).try_fold(self, |node, step| {
            let step = step.replace("~1", "/").replace("~0", "~");
            match node.kind() {
                Kind::Array => node.items().nth(step.parse().ok()?),
                _ => Some(node.members().filter(|(key, _)| *key == step).last()?.1),
            }
        })
    }

    pub fn value(self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::True => Value::Bool(true),
            Kind::False => Value::Bool(false),
            Kind::Number => Value::Number(self.number()),
            Kind::String | Kind::EscapedString => Value::String(self.string().into_owned()),
            // Plain loops keep the stack small, however deep the nesting is.
            Kind::Array => {
                let mut items = Vec::new();
                for item in self.items() {
                    items.push(item.value());
                }
                Value::Array(items)
            }
            Kind::Object => {
                let mut members = serde_json::Map::new();
                for (key, member) in self.members() {
                    members.insert(key.into_owned(), member.value());
                }
                Value::Object(members)
            }
        }
    }
}

pub struct Items<'a> {
    text: &'a str,
    rest: &'a [Token],
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        let tokens;
        (tokens, self.rest) = self.rest.split_at(self.rest.first()?.size as usize);
        let text = self.text;
        Some(Node { text, tokens })
    }
}

pub struct Members<'a>(Items<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Node<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?.string(), self.0.next()?))
    }
}
