//! A parsed text as a flat list of tokens that point into it, so that parsing copies nothing.

use std::{borrow::Cow, iter::from_fn, mem::take, ops::Range};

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
    Some(Tape::default().parse(str::from_utf8(bytes).ok()?)?.value())
}

#[derive(Default)]
pub struct Tape {
    /// In the order of the text: a container, then its items, or its keys and values in turn.
    tokens: Vec<Token>,
    open: Vec<usize>,
    scanner: Scanner,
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
    /// Takes the place of the text that was parsed before.
    pub fn parse<'a>(&'a mut self, text: &'a str) -> Option<Node<'a>> {
        u32::try_from(text.len()).ok()?;
        self.tokens.clear();
        self.open.clear();
        let mut scanner = take(&mut self.scanner);
        scanner.restart(0);
        scanner.scan(&Window::of(text.as_bytes()), self).ok()?;
        let whole = scanner.end(self) && scanner.deepest <= NESTING_LIMIT;
        self.scanner = scanner;
        let tokens = &self.tokens;
        whole.then_some(Node { text, tokens })
    }
}

impl Sink for Tape {
    fn open(&mut self, kind: Kind, at: usize) {
        self.open.push(self.tokens.len());
        self.scalar(kind, at..at);
    }

    fn close(&mut self, end: usize) {
        if let Some(index) = self.open.pop() {
            self.tokens[index].size = (self.tokens.len() - index) as u32;
            self.tokens[index].end = end as u32;
        }
    }

    fn key(&mut self, kind: Kind, span: Range<usize>, _window: &Window) {
        self.scalar(kind, span);
    }

    #[inline]
    fn scalar(&mut self, kind: Kind, span: Range<usize>) {
        self.tokens.push(Token {
            kind,
            start: span.start as u32,
            end: span.end as u32,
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

    #[inline(always)]
    pub fn string(self) -> Cow<'a, str> {
        let span = self.span();
        match self.kind() {
            Kind::EscapedString => {
                Cow::Owned(without_surrogates(unescape(self.source().as_bytes())))
            }
            _ => Cow::Borrowed(&self.text[span.start + 1..span.end - 1]),
        }
    }

    pub fn number(self) -> Number {
        let source = self.source();
        if let Ok(natural) = source.parse::<u64>() {
            return natural.into();
        }
        // The same parser reads a schema's bounds, so that equal digits give equal numbers.
        source.parse().unwrap_or_else(|_| {
            let float: f64 = source.parse().expect("the scanner accepted this number");
            Number::from_f64(float.clamp(f64::MIN, f64::MAX)).expect("it is finite")
        })
    }

    /// Each number in it, at any depth, as it was written.
    pub fn numbers(self) -> impl Iterator<Item = &'a str> {
        let numbers = self
            .tokens
            .iter()
            .filter(|token| token.kind == Kind::Number);
        numbers.map(move |token| &self.text[token.start as usize..token.end as usize])
    }

    /// Where something that it holds lies in it, in less room than the node takes.
    pub fn offset_of(self, inner: Self) -> u32 {
        let bytes = inner.tokens.as_ptr().addr() - self.tokens.as_ptr().addr();
        (bytes / size_of::<Token>()) as u32
    }

    pub fn at_offset(self, offset: u32) -> Self {
        let tokens = &self.tokens[offset as usize..];
        let tokens = &tokens[..tokens[0].size as usize];
        Self { tokens, ..self }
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

    /// The value of an object's first key with this name.
    #[inline]
    pub fn member(self, name: &str) -> Option<Self> {
        let mut members = self.members();
        loop {
            let (key, value) = members.next_nodes()?;
            // Most keys are ruled out by their length, without reading them.
            let fits = key.span().len() == name.len() + 2 || key.kind() == Kind::EscapedString;
            if fits && key.string() == name {
                return Some(value);
            }
        }
    }

    /// The value that a JSON pointer names.
    pub fn at(self, pointer: &str) -> Option<Self> {
        pointer.split('/').skip(1).try_fold(self, |node, step| {
            let step = step.replace("~1", "/").replace("~0", "~");
            match node.kind() {
                Kind::Array => node.items().nth(step.parse().ok()?),
                _ => node.member(&step),
            }
        })
    }

    /// Built from the last token to the first, so that depth takes no stack.
    pub fn value(self) -> Value {
        let mut built = Vec::new();
        for (index, token) in self.tokens.iter().enumerate().rev() {
            let node = self.at_offset(index as u32);
            let mut held = built.drain(built.len() - node.items().count()..).rev();
            let value = match token.kind {
                Kind::Null => Value::Null,
                Kind::True => Value::Bool(true),
                Kind::False => Value::Bool(false),
                Kind::Number => Value::Number(node.number()),
                Kind::String | Kind::EscapedString => Value::String(node.string().into_owned()),
                Kind::Array => held.by_ref().collect(),
                Kind::Object => Value::from_iter(from_fn(|| match held.next()? {
                    Value::String(key) => Some((key, held.next()?)),
                    _ => None,
                })),
            };
            drop(held);
            built.push(value);
        }
        built.pop().unwrap_or_default()
    }
}

pub struct Items<'a> {
    text: &'a str,
    rest: &'a [Token],
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Node<'a>> {
        let tokens;
        (tokens, self.rest) = self.rest.split_at(self.rest.first()?.size as usize);
        let text = self.text;
        Some(Node { text, tokens })
    }
}

pub struct Members<'a>(Items<'a>);

impl<'a> Members<'a> {
    #[inline(always)]
    fn next_nodes(&mut self) -> Option<(Node<'a>, Node<'a>)> {
        let Items { text, rest } = self.0;
        let [_, value, ..] = rest else { return None };
        let (key, rest) = rest.split_at(1);
        let tokens;
        (tokens, self.0.rest) = rest.split_at(value.size as usize);
        Some((Node { text, tokens: key }, Node { text, tokens }))
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Node<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.next_nodes()?;
        Some((key.string(), value))
    }
}
