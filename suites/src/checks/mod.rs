//! Named checks: what a step can ask for that the assertion language cannot say.
//!
//! A new one is a file here with its [`Parameters`], a line in the list below, and a folder under
//! `runner/src/checks`.

pub mod audit;
pub mod backoff;
pub mod catalog;
pub mod live;
pub mod pacing;
pub mod paging;
mod parameters;
pub mod same_values;
pub mod sweep;

use std::ops::Deref;

use schemars::{Schema, SchemaGenerator};
use serde::de::MapAccess;

pub use self::parameters::{Kind, Parameters};

macro_rules! named_checks {
    ($($key:literal => $module:ident::$name:ident,)*) => {
        /// A named check with its parameters.
        #[derive(Clone, Debug)]
        pub enum Check {
            $($name($module::$name),)*
        }

        impl Check {
            pub(crate) const KEYS: &[&str] = &[$($key),*];

            /// The key of a step that gives it.
            pub fn key(&self) -> &'static str {
                match self { $(Self::$name(_) => $key,)* }
            }

            /// Reads the value of `key` from a step's table, if it is the key of a check.
            pub(crate) fn read<'de, A: MapAccess<'de>>(key: &str, step: &mut A) -> Result<Option<Self>, A::Error> {
                Ok(match key {
                    $($key => Some(Self::$name(step.next_value()?)),)*
                    _ => None,
                })
            }

            pub(crate) fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
                vec![$(($key, generator.subschema_for::<Option<$module::$name>>())),*]
            }
        }

        impl Deref for Check {
            type Target = dyn Parameters;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$name(parameters) => parameters,)* }
            }
        }
    };
}

named_checks! {
    "live" => live::Live,
    "audit" => audit::Audit,
    "backoff" => backoff::Backoff,
    "pacing" => pacing::Pacing,
    "paging" => paging::Paging,
    "catalog" => catalog::Catalog,
    "sweep" => sweep::Sweep,
    "same-values" => same_values::SameValues,
}
