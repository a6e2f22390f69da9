//! Lets jsonschema validate a tape in place. Building a `Value` would cost more than all the rest.

use std::{borrow::Cow, sync::OnceLock};

use jsonschema::{
    JsonType,
    json::{self, NodeIdentity, cmp},
};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value};

use super::{
    scan::Kind,
    tape::{Items, Members, Node, Tape, value},
};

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
    type Number = Number;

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

    fn as_number(&self) -> Option<Number> {
        self.is_number().then(|| self.number())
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
        match expected {
            Value::String(expected) => self.as_string().is_some_and(|seen| seen == *expected),
            _ => {
                self.json_type() == JsonType::from(expected) && cmp::equal(&self.value(), expected)
            }
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(self.value())
    }

    fn lazy_value(&self) -> LazyInstance<'a> {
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
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.items().count() / 2
    }

    fn get(&self, key: &String) -> Option<Self> {
        self.member(key)
    }

    fn members(&self) -> Members<'a> {
        Node::members(*self)
    }
}

impl<'a> json::Array<'a, Tape> for Node<'a> {
    type Node = Self;
    type ElementsIter = Items<'a>;

    fn len(&self) -> usize {
        self.items().count()
    }

    fn elements(&self) -> Items<'a> {
        self.items()
    }
}
