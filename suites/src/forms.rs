//! Keys that have a short and a long form. Serde's `untagged` would lose the line and cause of a mistake.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The long form is a table, or with `LIST` a list; anything else is the short form.
#[derive(Clone, Debug)]
pub enum Form<Short, Long, const LIST: bool = false> {
    Short(Short),
    Long(Long),
}

struct FormVisitor<S, L, const LIST: bool>(PhantomData<(S, L)>);

macro_rules! scalars_are_short {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E: Error>(self, value: $kind) -> Result<Self::Value, E> {
            S::deserialize(value.into_deserializer()).map(Form::Short)
        }
    )*};
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>, const LIST: bool> Visitor<'de>
    for FormVisitor<S, L, LIST>
{
    type Value = Form<S, L, LIST>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a TOML value")
    }

    scalars_are_short!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Form::read(SeqAccessDeserializer::new(list), LIST)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        Form::read(MapAccessDeserializer::new(table), !LIST)
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>, const LIST: bool> Form<S, L, LIST> {
    fn read<D: Deserializer<'de>>(from: D, long: bool) -> Result<Self, D::Error> {
        if long {
            L::deserialize(from).map(Self::Long)
        } else {
            S::deserialize(from).map(Self::Short)
        }
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>, const LIST: bool> Deserialize<'de>
    for Form<S, L, LIST>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

impl<S: JsonSchema, L: JsonSchema, const LIST: bool> JsonSchema for Form<S, L, LIST> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("{}_or_{}", S::schema_name(), L::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<S>(), generator.subschema_for::<L>()] })
    }
}

impl<S: Clone, L: Clone + From<S>> Form<S, L> {
    pub fn long(&self) -> L {
        match self {
            Self::Short(short) => short.clone().into(),
            Self::Long(long) => long.clone(),
        }
    }
}

/// One item, or a list of them.
pub type List<T> = Form<T, Vec<T>, true>;

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Short(one) => std::slice::from_ref(one),
            Self::Long(many) => many,
        }
    }
}
