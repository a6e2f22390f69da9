//! The run with no fault, which is recorded and then replayed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clivet_simulator::{Exchange, Recording, Span};

use super::addresses::Addresses;
use super::conduct::Conduct;
use super::requests::Requests;
use super::result::{Baseline, Format};
use crate::case::{RunOptions, Signs, StepRun, Stop};
use crate::observation::{Ending, Observation};

/// Unless the target gives a `timeout`.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const SLOW: Duration = Duration::from_secs(4);

pub struct Healthy {
    pub(super) conduct: Conduct,
    pub(super) requests: Arc<Requests>,
    pub(super) duration: Duration,
}

impl Healthy {
    /// Runs the step, which must succeed. A run that does not is kept as evidence.
    pub fn run(step: &mut StepRun) -> Result<(Self, Observation), Stop> {
        let limit = step
            .scope()
            .context
            .plan
            .target
            .timeout
            .map_or(TIME_LIMIT, |span| span.get());
        let mut began = None;
        let observation = step.observe(RunOptions {
            dismiss: Some(&mut |_| began.get_or_insert_with(Instant::now).elapsed() > limit),
            is_bounded: true,
            ..RunOptions::default()
        })?;
        let (run, exchanges) = (&observation.run, Exchange::all(&observation.journal));
        if let Some(why) = failure(run.ending, &exchanges, limit) {
            step.evidence.keep_trial(observation);
            return Err(Stop::Inconclusive(why));
        }
        let addresses = Addresses::of(step, "");
        let healthy = Self {
            conduct: Conduct::of(step, &observation, &exchanges, &addresses)?,
            requests: Requests::of(&addresses.portable(exchanges)).into(),
            duration: run.ended - run.started,
        };
        Ok((healthy, observation))
    }

    pub fn recording(&self) -> &Arc<Recording> {
        &self.requests.0
    }

    /// A time limit for the reruns of a slow program. Nothing, where the usual limit will do.
    pub fn ample_time(&self) -> Option<Span> {
        (self.duration > SLOW).then(|| (TIME_LIMIT + 2 * self.duration).into())
    }

    pub fn prints_json(&self) -> bool {
        self.conduct.product.stdout.format.is_json()
    }

    pub fn prints_nothing(&self) -> bool {
        self.conduct.product.stdout.format == Format::Empty
    }

    /// The credentials that it sent.
    pub fn credentials(&self) -> &[String] {
        &self.conduct.credentials
    }

    /// Whether `other` made as many requests, and differs from these runs only as they do from each other.
    pub fn agree_with(runs: &[Self], other: &Self) -> bool {
        let mut baseline = Baseline::default();
        runs.iter()
            .for_each(|run| baseline.add(&run.conduct.product, ""));
        let count = |run: &Self| run.requests.entries().len();
        runs.iter().any(|run| count(run) == count(other))
            && baseline.difference(&other.conduct.product).is_none()
    }
}

fn failure(ending: Ending, exchanges: &[Exchange], limit: Duration) -> Option<String> {
    let unanswered = exchanges
        .iter()
        .filter_map(|exchange| exchange.unrecorded.as_ref());
    let causes = unanswered
        .take(3)
        .map(|why| format!("a request got no answer: {why}"));
    let how = match ending {
        Ending::Exit(0) => return None,
        Ending::EndedByUs(_) => {
            format!("had not ended after {limit:?} (--timeout gives it longer)")
        }
        _ => format!("failed with {ending}"),
    };
    let unseen = exchanges
        .is_empty()
        .then(|| Signs::PROXY_IGNORED.to_owned());
    let reasons: Vec<String> = [format!("the healthy run {how}")]
        .into_iter()
        .chain(causes)
        .chain(unseen)
        .collect();
    Some(reasons.join("; "))
}
