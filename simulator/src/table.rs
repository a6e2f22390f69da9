//! What the tables of a script share: optional keys, a setter for each, and a check on loading.

use std::{fmt, marker::PhantomData};

use serde::de::{self, MapAccess, value::MapAccessDeserializer};

/// A table whose keys must make sense together.
pub(crate) trait Checked: Sized {
    fn unchecked<'de, D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    fn check(&self) -> Result<(), String>;
}

/// Checks a table while its reader still knows where it is, so that a refusal carries its line.
pub(crate) struct Checker<T>(pub PhantomData<T>);

impl<'de, T: Checked> de::Visitor<'de> for Checker<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        let table = T::unchecked(MapAccessDeserializer::new(map))?;
        table.check().map_err(de::Error::custom)?;
        Ok(table)
    }
}

/// Declares a table of optional keys. `key: Stored = Given` also gives it a setter that takes a
/// `Given`. The type supplies `fn refusal(&self) -> Result<(), String>`.
macro_rules! table {
    (
        $(#[$meta:meta])*
        $name:ident $(($(#[$first_meta:meta])* $first:ident: $first_type:ty))? {
            $($(#[doc = $doc:literal])* $(#[serde($rename:meta)])? $key:ident: $stored:ty = $given:ty,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(remote = "Self", rename_all = "kebab-case", deny_unknown_fields)]
        #[schemars(!remote)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$first_meta])* pub $first: $first_type,)?
            $(
                $(#[doc = $doc])*
                $(#[serde($rename)])?
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $key: Option<$stored>,
            )*
        }

        impl $name {
            $(
                $(#[doc = $doc])*
                pub fn $key(mut self, value: $given) -> Self {
                    self.$key = Some(value.into());
                    self
                }
            )*
        }

        impl $crate::table::Checked for $name {
            fn unchecked<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::deserialize(deserializer)
            }

            fn check(&self) -> Result<(), String> {
                self.refusal()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map($crate::table::Checker(std::marker::PhantomData))
            }
        }
    };
}

pub(crate) use table;

/// The names of the keys that are given.
pub(crate) fn given<'a>(keys: &[(&'a str, bool)]) -> Vec<&'a str> {
    keys.iter()
        .filter(|(_, given)| *given)
        .map(|(key, _)| *key)
        .collect()
}

/// Refuses more than one of `keys`.
pub(crate) fn at_most_one(keys: &[(&str, bool)]) -> Result<(), String> {
    match given(keys)[..] {
        [first, second, ..] => Err(format!(
            "`{first}` and `{second}` exclude each other; keep one"
        )),
        _ => Ok(()),
    }
}

/// Refuses a count of zero, with which a rule could never apply.
pub(crate) fn positive(key: &str, count: Option<u64>) -> Result<(), String> {
    match count {
        Some(0) => Err(format!("`{key}` must be at least 1")),
        _ => Ok(()),
    }
}

pub(crate) fn final_status(status: Option<u16>) -> Result<(), String> {
    match status {
        Some(status @ (..200 | 600..)) => {
            Err(format!("`status` must be from 200 to 599, not {status}"))
        }
        _ => Ok(()),
    }
}

/// Refuses a code that RFC 6455 does not allow in a close frame.
pub(crate) fn close_code(code: Option<u16>) -> Result<(), String> {
    match code {
        None | Some(1000..=1003 | 1007..=1014 | 3000..=4999) => Ok(()),
        Some(code) => Err(format!(
            "`close-code` must be 1000 to 1003, 1007 to 1014 or 3000 to 4999, not {code}"
        )),
    }
}
