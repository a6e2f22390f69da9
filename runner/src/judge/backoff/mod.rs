//! Judges how a program retries, from the refusals of several trials.

mod attempts;
mod curve;
mod fit;
pub mod rounds;
#[cfg(test)]
mod tests;

use std::time::Duration;

use clivet_reports::Shape;
use clivet_suites::backoff::{Backoff, Expected};

pub use self::attempts::{Gaps, Refusal, Refusals, parallel};
use self::curve::Curve;
use super::{Breach, Judged, Unjudged};

/// Unless a shape is expected, this many retries within a second are a storm.
const STORM: usize = 25;

/// One run of the program against the refusing device.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// Never empty.
    pub refusals: Vec<Refusal>,
    /// On the same clock as the refusals.
    pub ended_ms: f64,
    /// It was still running when the observation ended.
    pub dismissed: bool,
}

pub struct Verdict {
    pub judged: Judged,
    pub curve: Option<clivet_reports::Backoff>,
    pub notes: Vec<String>,
}

pub fn gaps_of(trials: &[Trial], parallel: usize) -> Gaps {
    Gaps::of(trials.iter().map(|trial| &trial.refusals[..]), parallel)
}

/// The program opens with `parallel` requests side by side.
pub fn check(wanted: &Backoff, trials: &[Trial], parallel: usize) -> Verdict {
    let Gaps {
        trials: gaps,
        width,
    } = gaps_of(trials, parallel);
    let curve = Curve::new(&gaps);
    let still_running = trials.iter().any(|trial| trial.dismissed);
    let shape = match curve.shape() {
        // Its first wait may be longer than the observation.
        Shape::None if still_running => Shape::Undetermined,
        shape => shape,
    };
    let mut notes = Vec::from_iter((width > 1).then(|| {
        format!("the program makes {width} requests close together, which count as one attempt")
    }));
    let measured = wanted.retry_after.is_none();
    let mut outcomes = vec![
        too_early("min-gap", wanted.min_gap.map(|span| span.get()), &gaps),
        too_early(
            "retry-after",
            wanted.retry_after.map(|span| span.get()),
            &gaps,
        ),
        too_many(wanted, &gaps, still_running),
        Ok(too_long(wanted, trials)),
    ];
    if measured {
        outcomes.insert(0, wrong_shape(wanted, &curve, shape, &gaps, &mut notes));
    } else if gaps.iter().all(Vec::is_empty) {
        notes.push("the program did not retry after Retry-After, which is allowed".into());
    }
    let breaches: Vec<Breach> = outcomes.iter().flatten().flatten().cloned().collect();
    let doubt = outcomes.into_iter().find_map(Result::err);
    let endless = trials
        .iter()
        .zip(&gaps)
        .any(|(trial, gaps)| is_endless(trial, gaps));
    Verdict {
        judged: doubt
            .filter(|_| breaches.is_empty())
            .map_or(Ok(breaches), Err),
        curve: measured.then(|| fit::describe(&gaps, shape, endless)),
        notes,
    }
}

/// A program that only stays alive has been silent for much longer than it ever waited.
fn is_endless(trial: &Trial, gaps: &[f64]) -> bool {
    let silent = trial.ended_ms - trial.refusals.last().map_or(0.0, |last| last.refused_ms);
    trial.dismissed && gaps.iter().any(|gap| silent < 4.0 * gap + 1000.0)
}

fn millis(gaps: impl Iterator<Item = f64>) -> String {
    let listed: Vec<String> = gaps.take(8).map(|gap| format!("{gap:.0}")).collect();
    format!("{} ms", listed.join(", "))
}

fn wrong_shape(
    wanted: &Backoff,
    curve: &Curve,
    shape: Shape,
    gaps: &[Vec<f64>],
    notes: &mut Vec<String>,
) -> Judged {
    let waits = || millis(curve.all.iter().map(|gap| gap.mean));
    let storm = |message: String| {
        let seen = format!("gaps of {}", waits());
        Ok(vec![
            Breach::new("retry-storm", message).versus("a wait before each retry", seen),
        ])
    };
    if shape == Shape::Immediate {
        return storm("the program retries without waiting".into());
    }
    let expected = match wanted.expect {
        Some(Expected::Exponential) => Shape::Exponential,
        Some(Expected::Linear) => Shape::Linear,
        Some(Expected::Constant) => Shape::Constant,
        Some(Expected::None) => Shape::None,
        None => {
            let mut runs = gaps.iter().flat_map(|trial| trial.windows(STORM));
            if runs.any(|run| run.iter().sum::<f64>() < 1000.0) {
                return storm(format!(
                    "the program retries {STORM} times or more in a second"
                ));
            }
            return Ok(Vec::new());
        }
    };
    let retried = gaps.iter().any(|trial| !trial.is_empty());
    let breach = |message: String, seen: String| {
        Ok(vec![
            Breach::new("backoff-shape", message)
                .versus(expected, seen)
                .of_timing(),
        ])
    };
    match shape {
        _ if shape == expected => Ok(Vec::new()),
        Shape::None => breach("the program does not retry".into(), "one attempt".into()),
        _ if expected == Shape::None && retried => {
            let most = gaps.iter().map(Vec::len).max().unwrap_or_default();
            breach(
                "the program retries".into(),
                format!("{} attempts", most + 1),
            )
        }
        Shape::Undetermined if wanted.accept_growth && curve.grows() => {
            notes.push(format!(
                "the waits clearly grow ({}) and are not clearly linear, which is accepted; they were not shown to be exponential",
                waits()
            ));
            Ok(Vec::new())
        }
        Shape::Undetermined if curve.all.is_empty() => Err(Unjudged(
            "the shape is undetermined: too few trials retried while they were observed".into(),
        )),
        Shape::Undetermined => Err(Unjudged(format!(
            "the shape is undetermined after {} trials, with mean gaps of {}; more retries, or a longer observation, may show it",
            gaps.len(),
            waits()
        ))),
        _ => breach(
            format!("the retry curve is {shape}"),
            format!("{shape}: {}", waits()),
        ),
    }
}

/// Load only makes a gap longer, so one that is too short needs no confirming.
fn too_early(rule: &str, floor: Option<Duration>, gaps: &[Vec<f64>]) -> Judged {
    let floor_ms = floor.unwrap_or_default().as_secs_f64() * 1000.0;
    // Timers round down, and some count from a clock that was read before the refusal came.
    let tolerated = floor_ms * 0.98 - 3.0;
    let all = gaps.iter().flat_map(|trial| trial.iter().zip(1..));
    let shortest = all.min_by(|(one, _), (other, _)| one.total_cmp(other));
    let breach = shortest
        .filter(|&(&gap, _)| gap < tolerated)
        .map(|(gap, retry)| {
            Breach::new(rule, "a retry came too soon after its refusal").versus(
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
            let breach = Breach::new("max-attempts", "the program made too many attempts");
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

fn too_long(wanted: &Backoff, trials: &[Trial]) -> Vec<Breach> {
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
            Breach::new("endless-retry", "the program did not give up")
                .versus("an exit", seen(trial))
        });
    let late = wanted.within.and_then(|limit| {
        let longest = trials
            .iter()
            .max_by(|one, other| lasted(one).total_cmp(&lasted(other)))?;
        (longest.dismissed || lasted(longest) > limit.get().as_secs_f64()).then(|| {
            let expected = format!("an exit within {limit} of the first request");
            Breach::new("too-slow", "the program retried for too long")
                .versus(expected, seen(longest))
        })
    });
    endless
        .or(late)
        .map(Breach::of_timing)
        .into_iter()
        .collect()
}
