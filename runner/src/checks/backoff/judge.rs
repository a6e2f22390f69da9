//! Judges how a program retries, from the refusals of several trials.

use clivet_reports::Shape;
use clivet_suites::checks::backoff::{Backoff, Expected};

use super::attempts::{Gaps, Trial};
use super::fit;
use clivet_suites::Rule;

use super::bounds::{bounds, too_long, ungrouped};
use super::curve::Curve;
use crate::judge::{Breach, Judged, Unjudged};

/// This many retries within a second are a storm.
const STORM: usize = 25;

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
    let mut outcomes = Vec::from(bounds(wanted, &gaps, still_running));
    outcomes.extend([Ok(too_long(wanted, trials)), wandering(trials)]);
    if width > parallel {
        outcomes.push(ungrouped(wanted, trials, parallel, width));
    }
    if measured {
        let stormed = storm(wanted, &curve, shape, &gaps, trials);
        outcomes.insert(
            0,
            stormed.unwrap_or_else(|| wrong_shape(wanted, &curve, shape, &gaps, &mut notes)),
        );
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

/// With a new id in the path of each retry, no path comes twice.
fn wandering(trials: &[Trial]) -> Judged {
    let wanders = |trial: &&Trial| trial.refusals.len() == 1 && trial.requests > STORM;
    trials.iter().find(wanders).map_or(Ok(Vec::new()), |Trial { requests, .. }| {
        Err(Unjudged(format!(
            "the program asked for {requests} different paths, so its retries cannot be told from new requests"
        )))
    })
}

/// Nothing, when there is no storm.
fn storm(
    wanted: &Backoff,
    curve: &Curve,
    shape: Shape,
    gaps: &[Vec<f64>],
    trials: &[Trial],
) -> Option<Judged> {
    let is_asked_for = shape == Shape::Constant
        && wanted.expect == Some(Expected::Constant)
        && curve.waits().len() == curve.all.len();
    let mut runs = gaps.iter().flat_map(|trial| trial.windows(STORM));
    let is_dense = !is_asked_for && runs.any(|run| run.iter().sum::<f64>() < 1000.0);
    let message = match shape {
        Shape::Immediate if !is_dense && trials.iter().all(|trial| trial.all_differ) => {
            let why = "the requests come without a wait, but differ in their query or body, so they may be no retries";
            return Some(Err(Unjudged(why.into())));
        }
        Shape::Immediate => "the program retries without waiting".into(),
        _ if is_dense => format!("the program retries {STORM} times or more in a second"),
        _ => return None,
    };
    let seen = format!("gaps of {}", millis(curve.all.iter().map(|gap| gap.mean)));
    let breach = Breach::new(Rule::RetryStorm, message).versus("a wait before each retry", seen);
    Some(Ok(vec![breach]))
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
    let expected = match wanted.expect {
        Some(Expected::Exponential) => Shape::Exponential,
        Some(Expected::Linear) => Shape::Linear,
        Some(Expected::Constant) => Shape::Constant,
        Some(Expected::None) => Shape::None,
        None => return Ok(Vec::new()),
    };
    let retried = gaps.iter().any(|trial| !trial.is_empty());
    let breach = |message: String, seen: String| {
        Ok(vec![
            Breach::new(Rule::BackoffShape, message).versus(expected, seen),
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

#[cfg(test)]
mod tests;
