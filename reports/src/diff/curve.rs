//! Whether two measured retry curves differ by more than jitter and load explain.

use super::Sighting;
use crate::{Backoff, Shape};

/// A mean gap has moved when it differs by this many standard errors, plus this share, plus this.
const STANDARD_ERRORS: f64 = 3.5;
const SHARE: f64 = 0.2;
const LOAD_MS: f64 = 40.0;
/// A client has jitter when most gaps vary by this share, and the longest by this much.
const JITTER: f64 = 0.05;
const JITTER_MS: f64 = 20.0;
/// It has lost that when its gaps vary this many times less.
const JITTER_LOST: f64 = 4.0;

pub(super) fn compare(subject: &str, old: &Backoff, new: &Backoff) -> Option<Sighting> {
    let changed =
        shape_changed(old.shape, new.shape) || gaps_moved(old, new) || bound_moved(old, new);
    let what = match changed {
        true => "went",
        false if lost_jitter(old, new) => "lost its jitter: it went",
        false => return None,
    };
    let message = format!("the retry curve {what} from ({old}) to ({new})");
    Some(("backoff-changed", subject.to_owned(), message))
}

/// Clients without jitter all come back at once. Load also spreads gaps, but not in step with their length.
fn lost_jitter(old: &Backoff, new: &Backoff) -> bool {
    let (before, after) = (spreads(old), spreads(new));
    let longest = before.iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let (Some(&(mean, deviation)), Some(was), Some(is)) =
        (longest, median_share(&before), median_share(&after))
    else {
        return false;
    };
    deviation >= JITTER_MS.max(JITTER * mean) && was >= JITTER && is * JITTER_LOST < was
}

/// The mean and the standard deviation of each gap that three trials measured.
fn spreads(backoff: &Backoff) -> Vec<(f64, f64)> {
    let spread = |(position, mean): (usize, &f64)| {
        let count = backoff.gaps_before(position).count() as f64;
        let deviation = (squared_error(backoff, position) * count).sqrt();
        (count >= 3.0).then_some((*mean, deviation))
    };
    let means = backoff.gaps_ms.iter().enumerate();
    means.filter_map(spread).collect()
}

fn median_share(spreads: &[(f64, f64)]) -> Option<f64> {
    let share = |(mean, deviation): &(f64, f64)| deviation / mean.max(1.0);
    let mut shares: Vec<_> = spreads.iter().map(share).collect();
    shares.sort_by(f64::total_cmp);
    shares.get(shares.len() / 2).copied()
}

fn shape_changed(old: Shape, new: Shape) -> bool {
    use Shape::{Constant, Immediate, Undetermined};
    match (old, new) {
        (Undetermined, Shape::None) | (Shape::None, Undetermined) => true,
        // Under load, immediate retries read as constant ones; the gaps decide these.
        (Undetermined, _) | (_, Undetermined) | (Immediate, Constant) | (Constant, Immediate) => {
            false
        }
        _ => old != new,
    }
}

/// One stall moves one gap, so it takes two, unless there is only one to compare.
fn gaps_moved(old: &Backoff, new: &Backoff) -> bool {
    let pairs = old.gaps_ms.iter().zip(&new.gaps_ms).enumerate();
    let needed = pairs.len().div_ceil(10).max(pairs.len().clamp(1, 2));
    let moved = pairs.filter(|&(position, (before, after))| {
        let error = (squared_error(old, position) + squared_error(new, position)).sqrt();
        (before - after).abs() > STANDARD_ERRORS * error + SHARE * before.min(*after) + LOAD_MS
    });
    moved.count() >= needed
}

/// Of the mean gap at one position.
fn squared_error(backoff: &Backoff, position: usize) -> f64 {
    let gaps = backoff.gaps_before(position);
    let mean = backoff.gaps_ms[position];
    let count = gaps.clone().count() as f64;
    gaps.map(|gap| (gap - mean).powi(2)).sum::<f64>() / (count * (count - 1.0)).max(1.0)
}

/// The client gives up clearly sooner or later, or no longer does.
///
/// One that stops at a deadline fits in a retry more or less from run to run.
fn bound_moved(old: &Backoff, new: &Backoff) -> bool {
    let retries = |backoff: &Backoff| {
        let counts = backoff.trials_ms.iter().map(Vec::len);
        let usual = backoff.attempts.saturating_sub(1);
        (
            counts.clone().min().unwrap_or(usual),
            counts.max().unwrap_or(usual),
        )
    };
    let clearly_more = |more: &Backoff, fewer: &Backoff| {
        let most = retries(fewer).1;
        !fewer.endless && retries(more).0 > most + (most / 4).max(1)
    };
    clearly_more(old, new) || clearly_more(new, old)
}
