//! Judges how a program retries, from the refusals of several trials.

use clivet_reports::Shape;
use clivet_suites::Rule;
use clivet_suites::checks::backoff::{Backoff, Expected};

use super::attempts::Gaps;
use super::bounds::{before_retry_after, bounds, too_long, ungrouped};
use super::curve::Curve;
use super::refusals::Trial;
use super::{fit, jitter};
use crate::judge::{Breach, Judged, Unjudged};

/// This many retries within a second are a storm.
const STORM: usize = 25;

pub struct Measurement {
    pub judged: Judged,
    pub curve: clivet_reports::Backoff,
    pub notes: Vec<String>,
}

pub fn gaps_of(trials: &[Trial], parallel: usize) -> Gaps {
    Gaps::of(trials.iter().map(|trial| &trial.refusals[..]), parallel)
}

/// The program opens with `parallel` requests side by side.
pub fn check(wanted: &Backoff, trials: &[Trial], parallel: usize) -> Measurement {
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
    notes.extend(what_was_measured(
        &trials[0],
        wanted.retry_after.is_none() && shape == Shape::None,
    ));
    notes.extend(restarts(&curve));
    let mut outcomes = Vec::new();
    if wanted.retry_after.is_some() {
        outcomes.push(before_retry_after(trials, width.max(parallel)));
        notes.extend(
            gaps.iter()
                .all(Vec::is_empty)
                .then(|| "the program did not retry after Retry-After, which is allowed".into()),
        );
    } else {
        let stormed = storm(wanted, &curve, shape, trials, parallel);
        outcomes.push(stormed.unwrap_or_else(|| wrong_shape(wanted, &curve, shape, &gaps)));
    }
    outcomes.extend(bounds(wanted, &gaps, still_running));
    outcomes.extend([Ok(too_long(wanted, trials)), wandering(trials)]);
    outcomes.extend(
        wanted
            .min_jitter
            .map(|least| jitter::check(least / 100.0, &curve, shape)),
    );
    if width > parallel {
        outcomes.push(ungrouped(wanted, trials, parallel, width));
    }
    let breaches: Vec<Breach> = outcomes.iter().flatten().flatten().cloned().collect();
    let doubt = outcomes.into_iter().find_map(Result::err);
    let endless = trials
        .iter()
        .zip(&gaps)
        .any(|(trial, gaps)| is_endless(trial, gaps));
    Measurement {
        judged: doubt
            .filter(|_| breaches.iter().all(|breach| breach.advisory))
            .map_or(Ok(breaches), Err),
        curve: fit::describe(&gaps, shape, endless),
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

/// The request that was measured may be a probe, or a login, and not the one that matters.
fn what_was_measured(trial: &Trial, gave_up_at_once: bool) -> Option<String> {
    const MOST_NAMED: usize = 5;
    if gave_up_at_once {
        return Some(format!(
            "the program did not retry `{}`; if that is only a probe or a login, answer it with --replay, --script or --upstream, and choose another request with --path",
            trial.request
        ));
    }
    let named = trial
        .others
        .iter()
        .take(MOST_NAMED)
        .map(|other| format!("`{other}`"));
    let more = if trial.others.len() > MOST_NAMED {
        " and more"
    } else {
        ""
    };
    (!trial.others.is_empty()).then(|| {
        format!(
            "also refused, and not measured: {}{more}",
            named.collect::<Vec<_>>().join(", ")
        )
    })
}

fn restarts(curve: &Curve) -> Option<String> {
    let restarts = curve.restarts();
    let first = restarts.first()?;
    Some(format!(
        "the curve restarts at retry {}, and {} in all: retry loops are nested, or run one after another, so their attempts multiply ({})",
        first + 1,
        if restarts.len() == 1 {
            "once".into()
        } else {
            format!("{} times", restarts.len())
        },
        millis(
            curve.all[first.saturating_sub(3)..]
                .iter()
                .map(|gap| gap.mean)
        ),
    ))
}

/// Nothing, when there is no storm.
fn storm(
    wanted: &Backoff,
    curve: &Curve,
    shape: Shape,
    trials: &[Trial],
    parallel: usize,
) -> Option<Judged> {
    let is_asked_for = shape == Shape::Constant
        && wanted.expect == Some(Expected::Constant)
        && curve.waits().len() == curve.all.len();
    // Requests that follow each other closely count one by one here, since a server meets them so.
    let singly = Gaps::strided(trials.iter().map(|trial| &trial.refusals[..]), 0, parallel).trials;
    let dense = singly
        .iter()
        .filter(|_| !is_asked_for)
        .find_map(|gaps| densest(gaps));
    let (message, seen) = match (shape, dense) {
        (Shape::Immediate, None) if trials.iter().all(|trial| trial.all_differ) => {
            let why = "the requests come without a wait, but differ in their query or body, so they may be no retries";
            return Some(Err(Unjudged(why.into())));
        }
        (Shape::Immediate, _) => (
            "the program retries without waiting".into(),
            format!("gaps of {}", millis(curve.all.iter().map(|gap| gap.mean))),
        ),
        (_, Some((first, gaps))) => (
            format!("the program retries {STORM} times or more in a second"),
            format!(
                "from retry {} on, gaps of {}",
                first + 1,
                millis(gaps.iter().copied())
            ),
        ),
        (_, None) => return None,
    };
    Some(Ok(vec![
        Breach::new(Rule::RetryStorm, message).versus("a wait before each retry", seen),
    ]))
}

/// The first gaps of a trial that make a storm, less the real waits that lead into it, and where they start.
fn densest(gaps: &[f64]) -> Option<(usize, &[f64])> {
    let start = gaps
        .windows(STORM)
        .position(|run| run.iter().sum::<f64>() < 1000.0)?;
    let first = start
        + gaps[start..]
            .iter()
            .take_while(|&&gap| gap >= 1000.0 / STORM as f64)
            .count();
    Some((first, &gaps[first..]))
}

/// A program that only stays alive has been silent for much longer than it ever waited.
fn is_endless(trial: &Trial, gaps: &[f64]) -> bool {
    let silent = trial.ended_ms - trial.refusals.last().map_or(0.0, |last| last.refused_ms);
    trial.dismissed && gaps.iter().any(|gap| silent < 4.0 * gap + 1000.0)
}

pub fn millis(gaps: impl Iterator<Item = f64>) -> String {
    let listed: Vec<String> = gaps.take(8).map(|gap| format!("{gap:.0}")).collect();
    format!("{} ms", listed.join(", "))
}

fn wrong_shape(wanted: &Backoff, curve: &Curve, shape: Shape, gaps: &[Vec<f64>]) -> Judged {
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
            let breach = Breach::new(
                Rule::BackoffShape,
                "the waits clearly grow, but were not shown to be exponential",
            );
            Ok(vec![
                breach
                    .versus(expected, format!("mean gaps of {}", waits()))
                    .warning(),
            ])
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
