//! What a program did in one run, in the terms that the rules use.

use std::sync::Arc;
use std::time::Duration;

use clivet_simulator::{Exchange, Request, credentials};
use clivet_suites::checks::Check;

use super::addresses::Addresses;
use super::attempts::{Attempt, Series, has_lost_body};
use super::requests::Requests;
use super::result::{Part, Product};
use crate::case::{StepRun, Stop};
use crate::observation::{Ending, Observation, Stream};

#[derive(Clone)]
pub struct Conduct {
    pub ending: Ending,
    /// From its first request to its end.
    pub took: Duration,
    pub product: Arc<Product>,
    pub stderr: String,
    /// One for each request that met a fault.
    pub series: Vec<Series>,
    /// The credentials that it sent.
    pub credentials: Vec<String>,
    /// The stream on which it printed one of them.
    pub leaked_on: Option<&'static str>,
    /// The requests that it sent to the host of a redirect.
    pub redirected: Vec<Arc<Request>>,
    /// A request that the healthy run did not make.
    pub unrecorded: Option<String>,
}

impl Conduct {
    /// Its requests are left to `with_requests`. The step's scratch folder still holds what the run wrote.
    pub fn of(
        step: &StepRun,
        observation: &Observation,
        exchanges: &[Exchange],
        addresses: &Addresses,
    ) -> Result<Self, Stop> {
        let (run, scratch) = (&observation.run, step.scope().scratch()?);
        let changes = scratch.changes().map_err(|error| {
            Stop::Inconclusive(format!("the result is too large to compare: {error}"))
        })?;
        let written = |(path, bytes): (std::path::PathBuf, Option<Vec<u8>>)| {
            (
                path.display().to_string(),
                Part::new(bytes.as_deref().unwrap_or(b"(removed)")),
            )
        };
        let mut product = Product {
            stdout: Part::of_stream(&run.stdout),
            files: changes.into_iter().map(written).collect(),
        };
        // A mode says that the result is on the streams. Files may then be logs, which rightly show each retry.
        if step.placed.step.mode.is_some() && step.placed.step.checks.iter().any(is_scripted) {
            product.files.clear();
        }
        let root = scratch.root.display().to_string();
        let steady = |text: &str| addresses.in_text(&text.replace(&root, "{scratch}"));
        product.rewrite(|text| with_decoded_lengths(steady(text), exchanges));
        let sent = exchanges
            .iter()
            .flat_map(|exchange| credentials::in_request(&exchange.request));
        let mut sent: Vec<String> = sent.map(|credential| credential.value).collect();
        sent.sort();
        sent.dedup();
        sent.retain(|value| credentials::is_distinctive(value));
        let leak = [("stdout", &run.stdout), ("stderr", &run.stderr)]
            .into_iter()
            .find(|(_, stream)| sent.iter().any(|value| stream.holds(value)));
        let redirected = exchanges
            .iter()
            .filter(|exchange| addresses.is_elsewhere(&exchange.request));
        Ok(Self {
            ending: run.ending,
            took: run
                .ended
                .saturating_duration_since(observation.first_contact().unwrap_or(run.started)),
            product: product.into(),
            stderr: steady(&both_ends(&run.stderr)),
            series: Vec::new(),
            credentials: sent,
            leaked_on: leak.map(|(name, _)| name),
            redirected: redirected
                .map(|exchange| exchange.request.clone())
                .collect(),
            unrecorded: None,
        })
    }

    /// Sorts its requests by which of the healthy run's they are.
    pub fn with_requests(
        mut self,
        exchanges: &[Exchange],
        healthy: &Requests,
        addresses: &Addresses,
    ) -> Self {
        let mut last_faulted: Option<(&Request, &[usize])> = None;
        let mut attempts = Vec::new();
        for exchange in exchanges {
            let request = addresses.as_recorded(&exchange.request);
            let same = match (healthy.0.matching(&request), last_faulted) {
                ([], Some((original, same))) if has_lost_body(original, &request) => same,
                ([], _) => {
                    self.unrecorded
                        .get_or_insert_with(|| format!("{} {}", request.verb, request.url()));
                    continue;
                }
                (same, _) => {
                    last_faulted = exchange
                        .fault
                        .is_some()
                        .then_some((&*exchange.request, same))
                        .or(last_faulted);
                    same
                }
            };
            attempts.push((same[0], same.len(), Attempt::of(exchange)));
        }
        self.series = Series::all(attempts);
        self
    }

    pub fn has_retried(&self) -> bool {
        self.series.iter().any(|series| series.attempts.len() > 1)
    }
}

/// Enough for the rules, which look for a message or a stack trace.
fn both_ends(stream: &Stream) -> String {
    const KEPT: usize = 512 << 10;
    let (start, rest) = stream.head.split_at(stream.head.len().min(KEPT));
    String::from_utf8_lossy(
        &[
            start,
            &rest[rest.len().saturating_sub(KEPT)..],
            &stream.tail,
        ]
        .concat(),
    )
    .into_owned()
}

/// A program may rightly report how many bytes came, and compression changes that.
fn with_decoded_lengths(mut text: String, exchanges: &[Exchange]) -> String {
    for exchange in exchanges {
        let decoded = exchange
            .response
            .as_ref()
            .map(|response| response.body.len() as u64);
        let is_compressed = exchange
            .fault
            .as_ref()
            .is_some_and(|fault| fault.compress.is_some());
        if let Some((sent, decoded)) = exchange.wire_length.zip(decoded).filter(|_| is_compressed)
            && let Ok(number) = regex::Regex::new(&format!(r"(?-u:\b){sent}(?-u:\b)"))
        {
            text = number.replace_all(&text, decoded.to_string()).into_owned();
        }
    }
    text
}

fn is_scripted(check: &Check) -> bool {
    matches!(check, Check::Audit(audit) if audit.healthy.is_some())
}
