//! The parameters of the named check `backoff`.

use std::num::NonZero;
use std::time::Duration;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};

pub(crate) const DEFAULT_OBSERVATION: Duration = Duration::from_secs(20);
/// How far past a limit a program is watched, to see that it really passed it.
const PAST_LIMIT: Duration = Duration::from_secs(1);

/// How the program retries a request that the device keeps refusing. The case is repeated as overlapped trials.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Backoff {
    pub clause: Option<String>,
    /// The shape of the curve. Without it, any shape passes but a storm.
    pub expect: Option<Expected>,
    /// With `expect = "exponential"`: clear growth that is not clearly linear only warns.
    pub accept_growth: bool,
    /// No retry comes sooner than this after a refusal.
    pub min_gap: Option<Span>,
    /// The waits vary between runs by at least this percentage of their mean, as a standard deviation.
    pub min_jitter: Option<f64>,
    /// The first request counts as an attempt.
    pub max_attempts: Option<NonZero<usize>>,
    /// The program ends at most this long after its first request.
    pub within: Option<Span>,
    /// The program gives up by itself before the observation ends.
    pub finite: bool,
    /// The refusals carry a Retry-After of about this long. The program waits as long as each one really asks.
    pub retry_after: Option<Span>,
    /// A program that still runs this long after its first request is ended. The default is 20s.
    pub observe: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    Exponential,
    Linear,
    Constant,
    None,
}

impl Backoff {
    /// How long a trial is watched, from its first request. It always outlasts the limits to be judged.
    pub fn observation(&self) -> Duration {
        let two_waits = self.retry_after.map(|wait| wait.get() * 2 + PAST_LIMIT);
        let chosen = self.observe.map(Span::get).or(two_waits);
        [self.within, self.min_gap, self.retry_after]
            .into_iter()
            .flatten()
            .map(|limit| limit.get() + PAST_LIMIT)
            .fold(chosen.unwrap_or(DEFAULT_OBSERVATION), Duration::max)
    }
}

impl Parameters for Backoff {
    fn kind(&self) -> Kind {
        Kind::Repeats
    }

    fn clauses(&self) -> Vec<&String> {
        self.clause.iter().collect()
    }

    fn expected_wait(&self) -> Duration {
        self.observation()
    }

    fn refusal(&self) -> Option<String> {
        let why = if self.accept_growth && self.expect != Some(Expected::Exponential) {
            Some("`accept-growth` needs `expect = \"exponential\"`")
        } else if self.retry_after.is_some() && self.expect.is_some() {
            Some("Retry-After flattens a curve, so `expect` and `retry-after` need a case each")
        } else if self.retry_after.is_some() && self.min_jitter.is_some() {
            Some("Retry-After sets the waits, so `min-jitter` and `retry-after` need a case each")
        } else if self
            .min_jitter
            .is_some_and(|least| !(least > 0.0 && least <= 100.0))
        {
            Some("`min-jitter` is a percentage, above 0 and at most 100")
        } else if self.observe.is_some_and(|span| span.get().is_zero()) {
            Some("`observe` must be longer than zero")
        } else {
            None
        };
        why.map(Into::into)
    }
}
