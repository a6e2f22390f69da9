//! Parts the keys of named checks from a step's other keys. Serde's `flatten` would lose the line
//! of a mistake, and let a misspelt key pass.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use crate::checks::Check;
use crate::error::unknown;

/// Wraps a deserializer, then its visitor, and then the table that is visited.
pub struct WithoutChecks<'c, T> {
    inner: T,
    checks: &'c mut Vec<Check>,
    fields: &'static [&'static str],
}

impl<'c, T> WithoutChecks<'c, T> {
    pub fn new(inner: T, checks: &'c mut Vec<Check>) -> Self {
        Self {
            inner,
            checks,
            fields: &[],
        }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for WithoutChecks<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(WithoutChecks {
            inner: visitor,
            checks: self.checks,
            fields,
        })
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for WithoutChecks<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, which is a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(WithoutChecks {
            inner: table,
            checks: self.checks,
            fields: self.fields,
        })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for WithoutChecks<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.inner.next_key_seed(KnownKey(self.fields))? {
            match Check::read(&key, &mut self.inner)? {
                Some(check) => self.checks.push(check),
                None => return seed.deserialize(key.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}

/// One of these fields, or the key of a check. Refusing others here points the error at the key.
struct KnownKey(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for KnownKey {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let (key, known) = (
            String::deserialize(deserializer)?,
            self.0.iter().chain(Check::KEYS),
        );
        match known.clone().any(|known| *known == key) {
            true => Ok(key),
            false => Err(D::Error::custom(unknown("key", &key, known))),
        }
    }
}

/// Stands for the keys of named checks in a step's schema.
pub struct CheckKeys;

impl JsonSchema for CheckKeys {
    fn schema_name() -> Cow<'static, str> {
        "CheckKeys".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        let properties: serde_json::Value = Check::schemas(generator).into_iter().collect();
        json_schema!({ "type": "object", "properties": properties })
    }
}
