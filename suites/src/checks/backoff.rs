//! The parameters of the named check `backoff`, and the suite that `clivet backoff` makes of them.

use std::num::NonZero;
use std::time::Duration;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::load::suite::Suite;

const DEFAULT_OBSERVATION: Duration = Duration::from_secs(20);
/// How far past a limit a program is watched, to see that it really passed it.
const PAST_LIMIT: Duration = Duration::from_secs(1);

/// How the program retries a request that the device keeps refusing. The case is repeated as overlapped trials.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Backoff {
    pub clause: Option<String>,
    /// The shape of the curve. Without it, any shape passes but a storm.
    pub expect: Option<Expected>,
    /// With `expect = "exponential"`: clear growth that is not clearly linear passes too, with a note.
    pub accept_growth: bool,
    /// No retry comes sooner than this after a refusal.
    pub min_gap: Option<Span>,
    /// The first request counts as an attempt.
    pub max_attempts: Option<NonZero<usize>>,
    /// The program ends at most this long after its first request.
    pub within: Option<Span>,
    /// The program gives up by itself before the observation ends.
    pub finite: bool,
    /// The device's refusals ask for this wait, and the program keeps it. No curve is measured then.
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

    /// A case for the curve, and with `retry_after` a second one in which the refusals carry that header.
    pub fn into_suite(self) -> Result<Suite, &'static str> {
        let (contract, cases) = (
            include_str!("../../generated/backoff.toml"),
            include_str!("../../generated/backoff-cases.toml"),
        );
        let mut suite = Suite::generated(contract, cases);
        if let Some(wait) = self.retry_after {
            let mut case = suite.cases[0].clone();
            case.about = format!(
                "Every request and upgrade is refused with 429 and a Retry-After of {wait}."
            );
            (case.id, case.clause) = ("retry-after".into(), "retry-after".into());
            for fault in case.sim.iter_mut().flat_map(|script| &mut script.fault) {
                fault.retry_after = Some(wait.to_string());
            }
            case.step[0].backoff = Some(Self {
                retry_after: Some(wait),
                ..Self::default()
            });
            suite.cases.push(case);
        } else {
            suite.contract.clause.remove("retry-after");
        }
        let curve = Self {
            retry_after: None,
            ..self
        };
        curve.refusal().map_or(Ok(()), Err)?;
        suite.cases[0].step[0].backoff = Some(curve);
        Ok(suite)
    }

    /// Why these parameters make no sense together.
    pub(crate) fn refusal(&self) -> Option<&'static str> {
        if self.accept_growth && self.expect != Some(Expected::Exponential) {
            Some("`accept-growth` needs `expect = \"exponential\"`")
        } else if self.retry_after.is_some() && self.expect.is_some() {
            Some("Retry-After flattens a curve, so `expect` and `retry-after` need a case each")
        } else if self.observe.is_some_and(|span| span.get().is_zero()) {
            Some("`observe` must be longer than zero")
        } else {
            None
        }
    }
}
