//! JSON numbers have any length, and a validator holds them in 64 bits. This finds where that matters.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::document::{Document, descendants};

const COMPARING: [&str; 6] = [
    "const",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maximum",
    "minimum",
];

/// The exact value of a JSON number: `0.DIGITS` times ten to the `exponent`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// -1, 0 or 1.
    sign: i8,
    exponent: i128,
    /// With no zero at either end.
    digits: String,
}

impl Decimal {
    /// `text` is a JSON number.
    pub fn of(text: &str) -> Self {
        let unsigned = text.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let digits = digits.trim_start_matches('0');
        if digits.is_empty() {
            return Self::default();
        }
        let endless = if exponent.starts_with('-') {
            i64::MIN
        } else {
            i64::MAX
        };
        let exponent = i128::from(exponent.parse().unwrap_or(endless));
        Self {
            sign: if unsigned.len() < text.len() { -1 } else { 1 },
            exponent: exponent + digits.len() as i128 - fraction.len() as i128,
            digits: digits.trim_end_matches('0').to_owned(),
        }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= self.digits.len() as i128
    }

    /// Whether reading the JSON number with this text into 64 bits changes it.
    pub fn is_rounded(text: &str) -> bool {
        !is_short(text)
            && !fits_64_bits(text)
            && Self::of(text) != Self::of(&format!("{:e}", float(text)))
    }

    /// What a validator compares in place of this text.
    fn held(text: &str) -> Self {
        const ALL_WHOLE_FROM: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        match float(text) {
            _ if fits_64_bits(text) => Self::of(text),
            float if float.abs() >= ALL_WHOLE_FROM => Self::of(&format!("{float:.0}")),
            float => Self::of(&format!("{float:e}")),
        }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign
            .cmp(&other.sign)
            .then(if self.sign < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A float keeps any 15 digits.
#[inline]
fn is_short(text: &str) -> bool {
    text.len() <= f64::DIGITS as usize && !text.bytes().any(|byte| byte > b'9')
}

fn fits_64_bits(text: &str) -> bool {
    text.parse::<u64>().is_ok() || text.parse::<i64>().is_ok()
}

/// Finite, and never a negative zero.
fn float(text: &str) -> f64 {
    text.parse::<f64>()
        .unwrap_or_default()
        .clamp(f64::MIN, f64::MAX)
        + 0.0
}

/// The numbers of a schema, as they were written.
#[derive(Debug)]
pub struct Constants {
    /// Those that values are compared with, sorted by their float.
    compared: Vec<(f64, String)>,
    divisors: Vec<String>,
    all_short: bool,
}

impl Constants {
    pub fn of(documents: &[Arc<Document>]) -> Self {
        let under = |keywords: &[&str]| -> Vec<String> {
            let members = documents.iter().flat_map(|document| document.members());
            let floats: HashSet<u64> = members
                .filter(|(key, _)| keywords.contains(&key.as_str()))
                .flat_map(|(_, value)| descendants(value).filter_map(Value::as_f64))
                .map(|float| (float + 0.0).to_bits())
                .collect();
            let written = documents.iter().flat_map(|document| &document.numbers);
            let written = written.filter(|text| floats.contains(&float(text).to_bits()));
            Vec::from_iter(written.cloned().collect::<HashSet<_>>())
        };
        let (compared, divisors) = (under(&COMPARING), under(&["multipleOf"]));
        let all_short = compared.iter().chain(&divisors).all(|text| is_short(text));
        let mut compared: Vec<_> = compared
            .into_iter()
            .map(|text| (float(&text), text))
            .collect();
        compared.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self {
            compared,
            divisors,
            all_short,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.compared.is_empty() && self.divisors.is_empty()
    }

    /// Rounding keeps the order of numbers, unless it makes one float of them.
    #[inline]
    pub fn may_misjudge(&self, number: &str) -> bool {
        if self.all_short && is_short(number) {
            return false;
        }
        let rounded = float(number);
        let first = self
            .compared
            .partition_point(|(constant, _)| *constant < rounded);
        let mut alike = self.compared[first..]
            .iter()
            .take_while(|(constant, _)| *constant == rounded);
        let mut divisors = self.divisors.iter();
        alike.any(|(_, constant)| {
            Decimal::of(number).cmp(&Decimal::of(constant))
                != Decimal::held(number).cmp(&Decimal::held(constant))
        }) || divisors.any(|divisor| Decimal::is_rounded(number) || Decimal::is_rounded(divisor))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decimals_are_ordered_as_their_values(a in -9_999_i64..9_999, b in -9_999_i64..9_999, shift in 0_u32..5) {
            let spelt = Decimal::of(&format!("{a}.00e{shift}"));
            prop_assert_eq!(spelt.cmp(&Decimal::of(&b.to_string())), (a * 10_i64.pow(shift)).cmp(&b));
            prop_assert_eq!(Decimal::of(&format!("{a}E-{shift}")).is_integer(), a % 10_i64.pow(shift) == 0);
        }

        #[test]
        fn a_float_as_it_prints_is_not_rounded(float in proptest::num::f64::NORMAL) {
            let text = float.to_string();
            let longer = format!("{}{}0000000000000000000001", text, if text.contains('.') { "" } else { "." });
            prop_assert!(!Decimal::is_rounded(&text) && Decimal::is_rounded(&longer));
        }
    }
}
