//! The spellings under which a secret can leak.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::bytes::{Regex, RegexBuilder};

/// A shorter piece of base64 would match by chance.
const SHORTEST_PIECE: usize = 6;

/// Finds `text` as it is, or with any of its characters percent-encoded (twice too) or escaped as in
/// JSON, or as hex or base64, also inside a longer encoded text. Where `text` is itself base64, its
/// bytes are found too.
pub fn finder(text: &str) -> Regex {
    let mut forms = vec![text.chars().map(spellings).collect::<String>()];
    let decoded = STANDARD.decode(text).ok().filter(|bytes| bytes.len() >= 16);
    for bytes in std::iter::once(text.as_bytes()).chain(decoded.as_deref()) {
        let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let decimal: Vec<String> = bytes.iter().map(u8::to_string).collect();
        forms.push(format!("(?i:{})", hex.join("[ :]?")));
        forms.push(decimal.join(r",\s*"));
        forms.extend(
            base64_pieces(bytes)
                .iter()
                .map(|piece| piece.chars().map(spellings).collect::<String>()),
        );
    }
    let build = |pattern: &str| RegexBuilder::new(pattern).size_limit(usize::MAX).build();
    build(&forms.join("|")).expect("every character is escaped")
}

fn spellings(character: char) -> String {
    let literal = regex::escape(character.encode_utf8(&mut [0; 4]));
    if character.is_ascii_alphanumeric() {
        return literal;
    }
    let percent: String = character
        .to_string()
        .bytes()
        .map(|byte| format!("%(?:25)?{byte:02x}"))
        .collect();
    let escaped: String = character
        .encode_utf16(&mut [0; 2])
        .iter()
        .map(|unit| format!(r"\\+u{unit:04x}"))
        .collect();
    let short = match character {
        ' ' => r"|\+",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        _ => "",
    };
    format!(r"(?:\\*{literal}|(?i:{percent}|{escaped}){short})")
}

/// The characters that encode only `bytes`, for each of the three places where they can start in a longer text.
fn base64_pieces(bytes: &[u8]) -> Vec<String> {
    let mut pieces = Vec::new();
    for (shift, engine) in
        (0..3).flat_map(|shift| [(shift, STANDARD_NO_PAD), (shift, URL_SAFE_NO_PAD)])
    {
        let shifted = [&[0; 2][..shift], bytes].concat();
        let encoded = engine.encode(&shifted);
        pieces.extend(
            encoded
                .get((shift * 8).div_ceil(6)..shifted.len() * 8 / 6)
                .map(str::to_owned),
        );
    }
    pieces.retain(|piece| piece.len() >= SHORTEST_PIECE);
    pieces.dedup();
    pieces
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..ProptestConfig::default() })]

        #[test]
        fn a_secret_is_found_in_every_encoding_and_nowhere_else(secret in "[a-z]{6}[ -~é\n]{2,12}", user in "[A-Z]{0,5}") {
            let finder = finder(&secret);
            let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let json = |text: &str| serde_json::to_string(text).unwrap();
            let basic = STANDARD.encode(format!("{user}:{secret}!"));
            let leaks = [percent(&percent(&secret)), json(&json(&secret)), hex::encode_upper(&secret), percent(&basic), basic, secret.clone()];
            for leak in leaks {
                prop_assert!(finder.is_match(leak.as_bytes()), "{leak}");
            }
            let masked = format!("{}***", &secret[..4]);
            prop_assert!(!finder.is_match(masked.as_bytes()));
        }
    }
}
