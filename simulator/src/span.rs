//! Lengths of time, written as text.

use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Longer than anyone waits, and short enough that sums of spans cannot overflow a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// A length of time such as `250ms` or `1.5s`. It is never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(Duration);

/// How far one thing lags another, such as `200ms`; or leads it, such as `-500ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skew {
    leads: bool,
    by: Span,
}

/// How long a launch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// It takes this long.
    After(Span),
    /// `run` is accepted and nothing ever starts.
    Never,
}

impl Span {
    /// As a `Duration`.
    pub fn get(self) -> Duration {
        self.0
    }
}

impl Skew {
    /// Ahead by this much.
    pub fn lead(by: impl Into<Span>) -> Self {
        let by = by.into();
        Self { leads: true, by }
    }

    /// Behind by this much.
    pub fn lag(by: impl Into<Span>) -> Self {
        let by = by.into();
        Self { leads: false, by }
    }

    pub(crate) fn stretched(self, factor: f64) -> Self {
        let by = self.by.0.mul_f64(factor).into();
        Self { by, ..self }
    }

    /// Moves a wait by this skew. Nothing happens before its cause, so the least is zero.
    pub(crate) fn shift(self, wait: Duration) -> Duration {
        if self.leads {
            wait.saturating_sub(self.by.0)
        } else {
            wait + self.by.0
        }
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration.min(LONGEST))
    }
}

impl From<Duration> for Launch {
    fn from(duration: Duration) -> Self {
        Self::After(duration.into())
    }
}

impl FromStr for Skew {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let signed: SignedDuration = text.parse().map_err(|_| {
            format!("{text:?} is not a duration; write one like \"250ms\" or \"1.5s\"")
        })?;
        if signed.unsigned_abs() > LONGEST {
            return Err(format!("{text:?} is longer than the limit of one year"));
        }
        Ok(Self {
            leads: signed.is_negative(),
            by: Span(signed.unsigned_abs()),
        })
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse()? {
            Skew { leads: true, .. } => Err(format!("{text:?} is negative")),
            Skew { by, .. } => Ok(by),
        }
    }
}

impl FromStr for Launch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "never" => Ok(Self::Never),
            _ => text
                .parse()
                .map(Self::After)
                .map_err(|why| format!("{why}, or \"never\"")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_zero() {
            f.pad("0s")
        } else {
            f.pad(&format!("{:?}", self.0))
        }
    }
}

impl fmt::Display for Skew {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.leads { "-" } else { "" }, self.by)
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::After(span) => span.fmt(f),
            Self::Never => f.write_str("never"),
        }
    }
}

struct Text<T>(fn(&str) -> Result<T, String>);

impl<T> de::Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a duration in quotes, like \"250ms\" or \"1.5s\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

macro_rules! written_as_text {
    ($($name:ident: $description:literal,)*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Text(Self::from_str))
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "description": $description })
            }
        }
    )*};
}

written_as_text! {
    Span: "A duration, such as 250ms or 1.5s.",
    Skew: "A duration that may be negative, such as -500ms.",
    Launch: "A duration, such as 1500ms, or never.",
}
