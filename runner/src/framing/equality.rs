//! Equality of parsed values as JSON Schema defines it, exact and without building a `Value`.

use std::hash::BuildHasher;

use clivet_suites::Decimal;
use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};
use jsonschema::json::cmp;
use serde_json::Value;

use super::{scan::Kind, tape::Node};

pub fn equals(node: Node, expected: &Value) -> bool {
    match (node.kind(), expected) {
        (Kind::String | Kind::EscapedString, Value::String(text)) => node.string() == *text,
        (Kind::Array, Value::Array(items)) => {
            node.items().count() == items.len()
                && node.items().zip(items).all(|(own, item)| equals(own, item))
        }
        (Kind::Object, Value::Object(members)) => {
            node.members().count() == members.len()
                && node
                    .members()
                    .all(|(key, own)| members.get(&*key).is_some_and(|member| equals(own, member)))
        }
        (Kind::Array | Kind::Object | Kind::String | Kind::EscapedString, _) => false,
        _ => cmp::equal(&node.value(), expected),
    }
}

pub fn has_unique_items(array: Node) -> bool {
    let hasher = DefaultHashBuilder::default();
    let hash_at = |offset: &u32| hash(array.at_offset(*offset), &hasher);
    let mut seen = HashTable::new();
    array.items().all(|item| {
        let is_same = |offset: &u32| are_equal(array.at_offset(*offset), item);
        let Entry::Vacant(place) = seen.entry(hash(item, &hasher), is_same, hash_at) else {
            return false;
        };
        place.insert(array.offset_of(item));
        true
    })
}

fn hash(node: Node, hasher: &DefaultHashBuilder) -> u64 {
    match node.kind() {
        Kind::String | Kind::EscapedString => hasher.hash_one(node.string()),
        Kind::Number => hasher.hash_one(Decimal::of(node.source())),
        Kind::Array => node
            .items()
            .fold(1, |all, item| hasher.hash_one((all, hash(item, hasher)))),
        // A sum, because the order of members makes no difference.
        Kind::Object => node.members().fold(2, |all: u64, (key, member)| {
            all.wrapping_add(hasher.hash_one((key, hash(member, hasher))))
        }),
        Kind::Null | Kind::True | Kind::False => hasher.hash_one(node.source()),
    }
}

fn are_equal(a: Node, b: Node) -> bool {
    match (a.kind(), b.kind()) {
        (Kind::String | Kind::EscapedString, Kind::String | Kind::EscapedString) => {
            a.string() == b.string()
        }
        (Kind::Number, Kind::Number) => Decimal::of(a.source()) == Decimal::of(b.source()),
        (Kind::Array, Kind::Array) => {
            a.items().count() == b.items().count()
                && a.items().zip(b.items()).all(|(a, b)| are_equal(a, b))
        }
        (Kind::Object, Kind::Object) => {
            let [a, b] = [a, b].map(|object| {
                let mut members: Vec<_> = object.members().collect();
                members.sort_by(|x, y| x.0.cmp(&y.0));
                members
            });
            a.len() == b.len()
                && a.iter()
                    .zip(&b)
                    .all(|(a, b)| a.0 == b.0 && are_equal(a.1, b.1))
        }
        (a, b) => a == b,
    }
}
