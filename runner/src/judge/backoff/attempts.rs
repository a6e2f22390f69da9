//! Finds the retries in a journal. Probes and parallel connections are not retries.

use std::collections::HashMap;

use clivet_simulator::{Entry, Event};

use super::curve::{QUICK_MS, by_position};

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
}

impl Refusals {
    pub fn record(&mut self, entry: &Entry) {
        match entry.event {
            Event::Upgrade { .. } | Event::Http { .. } => {
                let request = (entry.event.to_string(), entry.at_ms);
                self.unanswered.insert(entry.conn, request);
            }
            Event::Response { status } => {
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
    pub fn of<'t>(trials: impl Iterator<Item = &'t [Refusal]> + Clone) -> Self {
        let strided = |width| trials.clone().map(move |trial| gaps(trial, width));
        let means: Vec<f64> = by_position(&strided(1).collect::<Vec<_>>())
            .iter()
            .map(|position| position.mean)
            .collect();
        match (2..=WIDEST_ATTEMPT).find(|&width| comes_in_groups(&means, width)) {
            Some(width) => Self {
                trials: strided(width).collect(),
                width,
            },
            None => Self {
                trials: trials
                    .map(|trial| gaps(after_parallel_start(trial), 1))
                    .collect(),
                width: 1,
            },
        }
    }
}

/// Among `width + 1` requests of `width` retry loops, two belong to one loop. So however the loops
/// interleave, no gap here is shorter than the program's shortest wait.
fn gaps(trial: &[Refusal], width: usize) -> Vec<f64> {
    let firsts = || trial.iter().step_by(width);
    firsts()
        .zip(firsts().skip(1))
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

/// A request that came before the first refusal was written cannot be a retry.
fn after_parallel_start(trial: &[Refusal]) -> &[Refusal] {
    let is_parallel = |other: &&Refusal| other.arrived_ms < trial[0].refused_ms;
    &trial[trial.iter().skip(1).take_while(is_parallel).count()..]
}
