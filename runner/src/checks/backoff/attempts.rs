//! Finds the retries in a journal. Probes and parallel connections are not retries.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use clivet_simulator::{Entry, Event};

use super::curve::{QUICK_MS, by_position};
use super::rounds::shows_jitter;

/// The most connections that one attempt is taken to open.
const WIDEST_ATTEMPT: usize = 8;
/// The connections of a first attempt follow each other at least this closely, even on a busy machine.
const SAME_ATTEMPT_MS: f64 = 80.0;

#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub arrived_ms: f64,
    /// Just before the answer was written.
    pub refused_ms: f64,
}

/// The refused requests of one trial, by what they asked for.
#[derive(Clone, Debug, Default)]
pub struct Refusals {
    unanswered: HashMap<Option<u64>, (String, f64)>,
    by_request: HashMap<String, Vec<Refusal>>,
    pub first_ms: Option<f64>,
    pub count: usize,
    /// Of each request's path, query and body.
    hashes: HashSet<u64>,
    hasher: RandomState,
    /// Some request came twice, with the same query and body.
    pub has_repeat: bool,
}

impl Refusals {
    pub fn record(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Upgrade { request, .. } | Event::Http { request, .. } => {
                self.arrive(entry, request)
            }
            Event::Response { response, .. } => {
                let status = response.status;
                let asked = self.unanswered.remove(&entry.conn);
                if let Some((request, arrived_ms)) =
                    asked.filter(|_| status == 429 || status >= 500)
                {
                    self.first_ms.get_or_insert(arrived_ms);
                    self.count += 1;
                    self.by_request.entry(request).or_default().push(Refusal {
                        arrived_ms,
                        refused_ms: entry.at_ms,
                    });
                }
            }
            _ => {}
        }
    }

    fn arrive(&mut self, entry: &Entry, asked: &clivet_simulator::Request) {
        let request = match entry.event {
            Event::Upgrade { .. } => format!("upgrade {}", asked.path),
            _ => format!("{} {}", asked.verb, asked.path),
        };
        let hash = self.hasher.hash_one((&request, &asked.query, &asked.body));
        self.has_repeat |= !self.hashes.insert(hash);
        self.unanswered.insert(entry.conn, (request, entry.at_ms));
    }

    /// The refusals of the request that was made most often. The others are probes, or came along with it.
    pub fn of_main_request(&self) -> Vec<Refusal> {
        let most = self
            .by_request
            .iter()
            .max_by_key(|&(request, refusals)| (refusals.len(), request));
        let mut refusals = most.map(|(_, all)| all.clone()).unwrap_or_default();
        refusals.sort_by(|one, other| one.arrived_ms.total_cmp(&other.arrived_ms));
        refusals
    }
}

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
    let middles = || trial.iter().skip((width - 1) / 2).step_by(width);
    middles()
        .zip(middles().skip(1))
        .map(|(before, retry)| (retry.arrived_ms - before.refused_ms).max(0.0))
        .collect()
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

/// One run of the program against the refusing device.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// Never empty.
    pub refusals: Vec<Refusal>,
    /// How many requests were refused, those for other paths included.
    pub requests: usize,
    /// No request came twice with the same query and body.
    pub all_differ: bool,
    /// On the same clock as the refusals.
    pub ended_ms: f64,
    /// It was still running when the observation ended.
    pub dismissed: bool,
}
