//! Turns refusals into the waits between attempts. Parallel connections are not retries.

use super::curve::{QUICK_MS, by_position};
use super::refusals::Refusal;
use super::rounds::shows_jitter;

/// The most connections that one attempt is taken to open.
const WIDEST_ATTEMPT: usize = 8;
/// The connections of a first attempt follow each other at least this closely, even on a busy machine.
const SAME_ATTEMPT_MS: f64 = 80.0;

/// The wait before each retry, for each trial.
pub struct Gaps {
    pub trials: Vec<Vec<f64>>,
    /// How many requests make one attempt.
    pub width: usize,
}

impl Gaps {
    /// `parallel` requests are known to open each trial side by side.
    pub fn of<'t>(trials: impl Iterator<Item = &'t [Refusal]> + Clone, parallel: usize) -> Self {
        let strided = |skipped, width| Self::strided(trials.clone(), skipped, width);
        let positions = by_position(&strided(0, 1).trials);
        let means: Vec<f64> = positions.iter().map(|position| position.mean).collect();
        let after_start = strided(parallel - 1, 1);
        match (2..=WIDEST_ATTEMPT).find(|&width| comes_in_groups(&means, width)) {
            Some(width) if width >= parallel => strided(0, width),
            // Parallel loops drift apart under jitter, and then show no groups.
            _ if parallel > 1 && shows_jitter(&after_start.trials) => strided(0, parallel),
            _ => after_start,
        }
    }

    /// Takes each `width` requests for one attempt, after the first `skipped`.
    pub fn strided<'t>(
        trials: impl Iterator<Item = &'t [Refusal]>,
        skipped: usize,
        width: usize,
    ) -> Self {
        let gaps = |trial: &[Refusal]| gaps(trial.get(skipped..).unwrap_or_default(), width);
        Self {
            trials: trials.map(gaps).collect(),
            width,
        }
    }

    /// Whether the first retry came so soon that it may not be one.
    pub fn may_be_parallel(&self) -> bool {
        let mut firsts = self.trials.iter().filter_map(|gaps| gaps.first());
        self.width > 1 || firsts.any(|&gap| gap < SAME_ATTEMPT_MS)
    }
}

/// Among `width + 1` requests of `width` retry loops, two belong to one loop. So however the loops
/// interleave, no gap here is shorter than the program's shortest wait.
fn gaps(trial: &[Refusal], width: usize) -> Vec<f64> {
    pairs(trial, width)
        .map(|(before, retry)| (retry.arrived_ms - before.refused_ms).max(0.0))
        .collect()
}

/// A request of each attempt, with one of the next.
pub fn pairs(trial: &[Refusal], width: usize) -> impl Iterator<Item = (&Refusal, &Refusal)> {
    let middles = || trial.iter().skip((width - 1) / 2).step_by(width);
    middles().zip(middles().skip(1))
}

/// Whether the first two attempts each are `width` requests close together, with a pause between them.
fn comes_in_groups(means: &[f64], width: usize) -> bool {
    let Some(second) = means.get(width..2 * width - 1) else {
        return false;
    };
    let (first, pause) = (&means[..width - 1], means[width - 1]);
    // A client that waits once and then storms has no groups.
    let pauses_again = means
        .get(2 * width - 1)
        .is_none_or(|&next| next > pause / 2.0);
    pause > QUICK_MS
        && pauses_again
        && first
            .iter()
            .all(|&gap| gap < SAME_ATTEMPT_MS.min(pause / 2.0))
        && second.iter().all(|&gap| gap < 0.6 * pause)
}

/// How many requests came before the first refusal was written. None of those can be a retry.
pub fn parallel(trial: &[Refusal]) -> usize {
    let before_any_answer = trial
        .iter()
        .skip(1)
        .take_while(|other| other.arrived_ms < trial[0].refused_ms);
    1 + before_any_answer.count()
}
