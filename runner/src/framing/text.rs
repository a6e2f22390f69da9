//! The bytes of JSON's white space, strings and numbers.

use std::fmt;

use serde::{Deserializer, de::Visitor};

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// How many leading bytes are printable ASCII other than a quote or a backslash.
#[inline(always)]
pub fn plain_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        // Subtracting sets the top bit of a byte that is too small; only the first hit is exact.
        let word = u64::from_le_bytes(*word);
        let quote = (word ^ (ONES * u64::from(b'"'))).wrapping_sub(ONES);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let control = word.wrapping_sub(ONES * 0x20);
        let special = (quote | backslash | control | word) & (ONES * 0x80);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    let plain = |byte: &&u8| byte.is_ascii() && !ends_run(**byte);
    words.len() * 8 + rest.iter().take_while(plain).count()
}

/// Whether a byte cannot stand for itself in a string.
pub fn ends_run(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..0x20)
}

/// The bytes that a valid quoted string stands for. Lone surrogates stay distinct, as WTF-8.
#[cold]
pub fn unescape(quoted: &[u8]) -> Vec<u8> {
    struct Bytes;
    impl Visitor<'_> for Bytes {
        type Value = Vec<u8>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
            Ok(bytes.to_vec())
        }
    }
    serde_json::Deserializer::from_slice(quoted)
        .deserialize_bytes(Bytes)
        .expect("the scanner accepted this string")
}

/// Unescaped bytes as text, with one U+FFFD for each lone surrogate.
pub fn without_surrogates(unescaped: Vec<u8>) -> String {
    const SURROGATE_LEAD: &[u8] = &[0xED];
    String::from_utf8(unescaped).unwrap_or_else(|error| {
        let pieces = error.as_bytes().utf8_chunks().flat_map(|chunk| {
            let lone = chunk.invalid() == SURROGATE_LEAD;
            [chunk.valid(), if lone { "\u{FFFD}" } else { "" }]
        });
        pieces.collect()
    })
}

/// The part of a number that its latest byte belongs to.
#[derive(Clone, Copy, Default)]
pub enum NumberPart {
    #[default]
    Minus,
    Zero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

impl NumberPart {
    #[inline]
    pub fn then(self, byte: u8) -> Option<Self> {
        use NumberPart::*;
        Some(match (self, byte) {
            (Minus, b'0') => Zero,
            (Minus | Integer, b'0'..=b'9') => Integer,
            (Zero | Integer, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Integer | Fraction, b'e' | b'E') => E,
            (E, b'+' | b'-') => ExponentSign,
            (E | ExponentSign | Exponent, b'0'..=b'9') => Exponent,
            _ => return None,
        })
    }

    pub fn may_end(self) -> bool {
        use NumberPart::*;
        matches!(self, Zero | Integer | Fraction | Exponent)
    }
}
