//! The limits that a user sets on retries: how soon, how many and for how long.

use std::time::Duration;

use clivet_suites::Rule;
use clivet_suites::checks::backoff::Backoff;

use super::attempts::{self, Gaps};
use super::refusals::Trial;
use crate::judge::{Breach, Judged, Unjudged};

/// A date has whole seconds, and a client may count the time until it in whole seconds too.
const DATE_ROUNDING_MS: f64 = 1000.0;

pub fn bounds(wanted: &Backoff, gaps: &[Vec<f64>], still_running: bool) -> [Judged; 2] {
    [
        too_early(wanted.min_gap.map(|span| span.get()), gaps),
        too_many(wanted, gaps, still_running),
    ]
}

/// Each retry is held to what the refusal before it really asked for. `width` requests make one attempt.
pub fn before_retry_after(trials: &[Trial], width: usize) -> Judged {
    if trials
        .iter()
        .flat_map(|trial| &trial.refusals)
        .all(|refusal| refusal.retry_after.is_none())
    {
        return Err(Unjudged(
            "no refusal carried a Retry-After that a client could read".into(),
        ));
    }
    let of_trial = |trial: &Trial| {
        let mut pairs = attempts::pairs(&trial.refusals, width).zip(1..);
        pairs.find_map(|((before, retry), number)| {
            let (asked, gap) = (before.retry_after?, retry.arrived_ms - before.refused_ms);
            let (form, rounding) = if asked.is_date {
                (", until its date", DATE_ROUNDING_MS)
            } else {
                ("", 0.0)
            };
            (gap < tolerated(asked.wait_ms - rounding)).then(|| {
                let expected = format!("a wait of at least {:.0} ms{form}", asked.wait_ms);
                let message = if asked.is_date {
                    "a retry came before the date in Retry-After"
                } else {
                    "a retry came sooner than Retry-After asked"
                };
                Breach::new(Rule::RetryAfter, message)
                    .versus(expected, format!("{gap:.0} ms before retry {number}"))
            })
        })
    };
    Ok(trials.iter().find_map(of_trial).into_iter().collect())
}

/// Timers round down, and some count from a clock that was read before the refusal came.
fn tolerated(floor_ms: f64) -> f64 {
    floor_ms * 0.98 - 3.0
}

/// Requests that follow each other may be one attempt, or the instant retries of an inner loop.
pub fn ungrouped(wanted: &Backoff, trials: &[Trial], parallel: usize, width: usize) -> Judged {
    let singly = Gaps::strided(trials.iter().map(|trial| &trial.refusals[..]), 0, parallel);
    let mut breaches = bounds(wanted, &singly.trials, false)
        .into_iter()
        .chain(
            wanted
                .retry_after
                .map(|_| before_retry_after(trials, parallel)),
        )
        .flatten()
        .flatten();
    breaches.next().map_or(Ok(Vec::new()), |Breach { rule, .. }| {
        Err(Unjudged(format!(
            "the program makes {width} like requests in a row before each wait; if those are retries, they break `{rule}`"
        )))
    })
}

/// Load only makes a gap longer, so one that is too short needs no confirming.
fn too_early(floor: Option<Duration>, gaps: &[Vec<f64>]) -> Judged {
    let floor_ms = floor.unwrap_or_default().as_secs_f64() * 1000.0;
    let all = gaps.iter().flat_map(|trial| trial.iter().zip(1..));
    let shortest = all.min_by(|(one, _), (other, _)| one.total_cmp(other));
    let breach = shortest
        .filter(|&(&gap, _)| gap < tolerated(floor_ms))
        .map(|(gap, retry)| {
            Breach::new(Rule::MinGap, "a retry came too soon after its refusal").versus(
                format!("a wait of at least {floor_ms:.0} ms"),
                format!("{gap:.0} ms before retry {retry}"),
            )
        });
    Ok(breach.into_iter().collect())
}

fn too_many(wanted: &Backoff, gaps: &[Vec<f64>], still_running: bool) -> Judged {
    let attempts = gaps
        .iter()
        .map(|trial| trial.len() + 1)
        .max()
        .unwrap_or_default();
    match wanted.max_attempts {
        Some(most) if attempts > most.get() => {
            let more = if still_running {
                ", and still running"
            } else {
                ""
            };
            let breach = Breach::new(Rule::MaxAttempts, "the program made too many attempts");
            Ok(vec![breach.versus(
                format!("at most {most}"),
                format!("{attempts}{more}"),
            )])
        }
        Some(most) if still_running => Err(Unjudged(format!(
            "the program had made {attempts} of at most {most} attempts, and was still running when the observation ended"
        ))),
        _ => Ok(Vec::new()),
    }
}

pub fn too_long(wanted: &Backoff, trials: &[Trial]) -> Vec<Breach> {
    let lasted = |trial: &Trial| (trial.ended_ms - trial.refusals[0].arrived_ms) / 1000.0;
    let seen = |trial: &Trial| {
        let state = if trial.dismissed {
            "still running"
        } else {
            "an exit"
        };
        format!(
            "{state} after {:.2}s and {} requests",
            lasted(trial),
            trial.refusals.len()
        )
    };
    let endless = trials
        .iter()
        .find(|trial| wanted.finite && trial.dismissed)
        .map(|trial| {
            Breach::new(Rule::EndlessRetry, "the program did not give up")
                .versus("an exit", seen(trial))
        });
    let late = wanted.within.and_then(|limit| {
        let longest = trials
            .iter()
            .max_by(|one, other| lasted(one).total_cmp(&lasted(other)))?;
        (longest.dismissed || lasted(longest) > limit.get().as_secs_f64()).then(|| {
            let expected = format!("an exit within {limit} of the first request");
            Breach::new(Rule::TooSlow, "the program retried for too long")
                .versus(expected, seen(longest))
        })
    });
    endless.or(late).into_iter().collect()
}
