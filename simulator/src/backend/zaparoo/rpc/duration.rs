//! Durations as Go reads and writes them.

use jiff::SignedDuration;

const UNITS: [(&str, f64); 8] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("\u{b5}s", 1e-6),
    ("\u{3bc}s", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
];

/// Reads `1h30m` and the like. Unlike jiff, Go takes units in any order, each with a fraction.
pub(crate) fn parse(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let mut nanos = 0.0;
    loop {
        let (number, tail) =
            rest.split_at(rest.find(|character| !matches!(character, '0'..='9' | '.'))?);
        let (tail, seconds) = UNITS
            .iter()
            .find_map(|(unit, seconds)| Some((tail.strip_prefix(unit)?, seconds)))?;
        nanos += (number.parse::<f64>().ok()? * seconds * 1e9).round();
        rest = tail;
        if rest.is_empty() {
            let sign = if text.starts_with('-') { -1 } else { 1 };
            return (nanos < i64::MAX as f64)
                .then(|| SignedDuration::from_nanos(sign * nanos as i64));
        }
    }
}

/// Writes `1h30m0s` and the like.
pub(crate) fn text(duration: SignedDuration) -> String {
    let (sign, whole) = (
        if duration.is_negative() { "-" } else { "" },
        duration.unsigned_abs(),
    );
    let seconds =
        std::time::Duration::new(whole.as_secs() % 60, whole.subsec_nanos()).as_secs_f64();
    match (whole.as_secs() / 3600, whole.as_secs() / 60 % 60) {
        (0, 0) => format!("{sign}{}", crate::Span::from(whole)),
        (0, minutes) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_are_rewritten_as_go_writes_them() {
        let rewritten = |text| super::parse(text).map(super::text);
        for (given, written) in [
            ("90m", "1h30m0s"),
            ("30s1.5m", "2m0s"),
            ("-.5s", "-500ms"),
            ("0", "0s"),
            ("61.25s", "1m1.25s"),
        ] {
            assert_eq!(rewritten(given).as_deref(), Some(written));
        }
        for bad in ["", "5", "1d", "h", "1h 2m", "9999999999h"] {
            assert_eq!(rewritten(bad), None);
        }
    }
}
