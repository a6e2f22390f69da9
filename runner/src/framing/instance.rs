//! Lets jsonschema validate a tape in place. Building a `Value` would cost more than all the rest.

use std::{borrow::Cow, cell::Cell, sync::OnceLock};

use clivet_suites::Decimal;
use jsonschema::{
    JsonType,
    json::{self, JsonNumber, NodeIdentity},
};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value};

use super::{
    equality,
    scan::Kind,
    tape::{Items, Members, Node, Tape, value},
    window::LONGEST_QUOTE,
};

thread_local! {
    /// How many more errors the validator may make on this thread.
    static ERRORS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs a validation in bounded memory, and tells whether it stayed within the bound.
///
/// jsonschema has no limit of its own, and even its first error holds every error of each branch of an
/// `anyOf`. So once it has made too many, arrays and objects show it nothing more. The first error is
/// settled by then; the later ones cannot be trusted.
pub fn with_few_errors<T>(validate: impl FnOnce() -> T) -> (T, bool) {
    const MOST_ERRORS: usize = 2_000;
    ERRORS_LEFT.set(MOST_ERRORS);
    let outcome = validate();
    (outcome, ERRORS_LEFT.replace(usize::MAX) > 0)
}

fn count_error() {
    ERRORS_LEFT.set(ERRORS_LEFT.get().saturating_sub(1));
}

/// An iterator that ends when [`with_few_errors`] has seen enough.
pub struct Bounded<I>(I);

impl<I: Iterator> Iterator for Bounded<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        if ERRORS_LEFT.get() == 0 {
            None
        } else {
            self.0.next()
        }
    }
}

/// A number, read no further than a keyword needs.
pub struct Digits<'a>(Node<'a>);

impl JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.source().parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.source().parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        let float: f64 = self.0.source().parse().ok()?;
        Some(float.clamp(f64::MIN, f64::MAX))
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.source().into()
    }

    fn to_number(&self) -> Cow<'_, Number> {
        Cow::Owned(self.0.number())
    }

    #[inline]
    fn is_integer(&self) -> bool {
        self.is_written_as_integer() || Decimal::of(self.0.source()).is_integer()
    }

    #[inline]
    fn is_written_as_integer(&self) -> bool {
        !self
            .0
            .source()
            .bytes()
            .any(|byte| matches!(byte, b'.' | b'e' | b'E'))
    }
}

impl json::Json for Tape {
    type Node<'a> = Node<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    // A lookup walks the object, so one pass over its members always beats several lookups.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(_: &mut (), string: &str, visit: impl FnOnce(Node<'_>) -> T) -> T {
        let text = Value::from(string).to_string();
        visit(
            Tape::default()
                .parse(&text)
                .expect("serde_json writes valid JSON"),
        )
    }
}

impl<'a> json::Node<'a, Tape> for Node<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Digits<'a>;

    fn as_object(&self) -> Option<Self> {
        (self.kind() == Kind::Object).then_some(*self)
    }

    fn as_array(&self) -> Option<Self> {
        (self.kind() == Kind::Array).then_some(*self)
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| self.string())
    }

    fn as_number(&self) -> Option<Digits<'a>> {
        self.is_number().then_some(Digits(*self))
    }

    fn as_boolean(&self) -> Option<bool> {
        (self.json_type() == JsonType::Boolean).then(|| self.kind() == Kind::True)
    }

    fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    fn is_number(&self) -> bool {
        self.kind() == Kind::Number
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.kind() {
            Kind::Null => JsonType::Null,
            Kind::True | Kind::False => JsonType::Boolean,
            Kind::Number => JsonType::Number,
            Kind::String | Kind::EscapedString => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        equality::equals(*self, expected)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        // `unevaluatedItems` lists each item that it refuses.
        count_error();
        Cow::Owned(self.value())
    }

    fn lazy_value(&self) -> LazyInstance<'a> {
        count_error();
        // `anyOf` builds the value of each of its errors, and no message quotes a long one.
        if self.span().len() > LONGEST_QUOTE {
            return LazyInstance::Ready(Cow::Owned(Value::Null));
        }
        LazyInstance::Deferred {
            bytes: self.source().as_bytes(),
            tag: 0,
            make: |source, _| value(source).expect("the scanner accepted this value"),
            cell: OnceLock::new(),
        }
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(self.source().as_ptr().addr()))
    }
}

impl<'a> json::Object<'a, Tape> for Node<'a> {
    type Node = Self;
    type MemberName = Cow<'a, str>;
    type MembersIter = Bounded<Members<'a>>;

    fn len(&self) -> usize {
        self.items().count() / 2
    }

    fn get(&self, key: &String) -> Option<Self> {
        self.member(key).filter(|_| ERRORS_LEFT.get() > 0)
    }

    fn members(&self) -> Self::MembersIter {
        Bounded(Node::members(*self))
    }
}

impl<'a> json::Array<'a, Tape> for Node<'a> {
    type Node = Self;
    type ElementsIter = Bounded<Items<'a>>;

    fn len(&self) -> usize {
        self.items().count()
    }

    fn elements(&self) -> Self::ElementsIter {
        Bounded(self.items())
    }

    fn is_unique(&self) -> bool {
        equality::has_unique_items(*self)
    }
}
