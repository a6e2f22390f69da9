//! Describes a named curve by its base, factor, cap and jitter.

use clivet_reports::{Backoff, Shape};

use super::curve::{Curve, Position, average};

/// Less deviation than this is the machine's, not the client's.
const LEAST_JITTER: f64 = 0.03;
/// A report lists this many gaps of each trial.
const GAPS_SHOWN: usize = 100;

pub fn describe(trials: &[Vec<f64>], shape: Shape, endless: bool) -> Backoff {
    let curve = Curve::new(trials);
    let (rising, plateau) = split_at_cap(curve.waits());
    let level = |gaps: &[Position]| average(gaps.iter().map(|gap| gap.mean));
    let cap = (!plateau.is_empty() && !rising.is_empty()).then(|| level(plateau));
    let (base, factor, cap) = match shape {
        Shape::Exponential => {
            let (base, factor) = geometric(&curve, rising.len().max(2));
            (Some(base), Some(rounded(factor, 100.0)), cap)
        }
        Shape::Linear => (Some(curve.waits()[0].mean), None, cap),
        Shape::Constant => (Some(level(curve.waits())), None, None),
        Shape::None | Shape::Immediate | Shape::Undetermined => (None, None, None),
    };
    let mut lengths: Vec<usize> = trials.iter().map(Vec::len).collect();
    lengths.sort_unstable();
    Backoff {
        request: None,
        shape,
        attempts: lengths.get(lengths.len() / 2).map_or(0, |gaps| gaps + 1),
        gaps_ms: shown(curve.all.iter().map(|gap| gap.mean)),
        trials_ms: trials
            .iter()
            .map(|gaps| shown(gaps.iter().copied()))
            .collect(),
        base_ms: base.map(f64::round),
        factor,
        cap_ms: cap.map(f64::round),
        jitter: base.map(|_| curve.jitter()).map(|jitter| {
            if jitter < LEAST_JITTER {
                0.0
            } else {
                rounded(jitter, 100.0)
            }
        }),
        endless,
    }
}

fn shown(gaps: impl Iterator<Item = f64>) -> Vec<f64> {
    gaps.take(GAPS_SHOWN)
        .map(|gap| rounded(gap, 10.0))
        .collect()
}

fn rounded(value: f64, parts: f64) -> f64 {
    (value * parts).round() / parts
}

/// A cap shows as two or more last waits at one level.
fn split_at_cap(waits: &[Position]) -> (&[Position], &[Position]) {
    let is_level = |from: &usize| {
        let rest = &waits[*from..];
        let later = average(rest[1..].iter().map(|gap| gap.mean));
        let allowed = 1.05 + rest[0].deviation / rest[0].mean / 2.0;
        later <= allowed * rest[0].mean
    };
    let from = (0..waits.len().saturating_sub(1)).find(is_level);
    waits.split_at(from.filter(|&from| from > 0).unwrap_or(waits.len()))
}

/// The base and factor of the first `count` waits. Medians keep one odd wait from moving either.
fn geometric(curve: &Curve, count: usize) -> (f64, f64) {
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
    };
    let means: Vec<f64> = curve.waits()[..count]
        .iter()
        .map(|gap| gap.mean.max(1.0))
        .collect();
    let rising = &means[curve.floor().min(count - 2)..];
    let factor = median(rising.windows(2).map(|pair| pair[1] / pair[0]).collect());
    let mut base = means[0];
    // Waits too short to judge still belong to the curve when they continue it downward.
    for gap in curve.all[..curve.start].iter().rev() {
        if gap.mean * factor * 1.5 < base || gap.mean * factor > base * 1.5 {
            break;
        }
        base = gap.mean;
    }
    (base, factor)
}
