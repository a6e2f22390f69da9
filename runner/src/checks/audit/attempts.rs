//! A faulted request with its retries, and what became of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use clivet_simulator::{Action, Exchange, Fault, Request};

/// What a fault made of one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It got the healthy answer, in some legal way.
    Answered,
    /// It got another answer that looks healthy, so nothing says what the result should be.
    Misled,
    Redirected,
    Refused(u16),
    /// The connection ended before the server had acted.
    Dropped,
    ReplyLost,
    Stalled,
    /// The body was cut, or is not what was asked for.
    Damaged,
}

impl Fate {
    pub fn under(fault: Option<&Fault>) -> Self {
        let Some(fault) = fault else {
            return Self::Answered;
        };
        let text = [&fault.body, &fault.raw, &fault.result_json]
            .into_iter()
            .flatten()
            .next();
        let is_json = |text: &String| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        match (fault.action, fault.status) {
            (Some(Action::Stall), _) => Self::Stalled,
            (Some(Action::DropReply), _) => Self::ReplyLost,
            (Some(_), _) if fault.after_bytes.is_some() => Self::Damaged,
            (Some(_), _) => Self::Dropped,
            (_, Some(300..400)) => Self::Redirected,
            (_, Some(status @ 400..)) => Self::Refused(status),
            _ if fault.close_code.is_some() || fault.error.is_some() => Self::Refused(503),
            _ if fault.result.is_some() || text.is_some_and(is_json) => Self::Misled,
            (_, Some(_)) if text.is_none() => Self::Misled,
            _ if text.is_some() => Self::Damaged,
            _ => Self::Answered,
        }
    }

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Answered | Self::Misled | Self::Redirected)
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Nothing for a call inside a WebSocket.
    pub request: Option<Arc<Request>>,
    pub fate: Fate,
    pub arrived_ms: f64,
    /// When the client could first know its fate.
    pub answered_ms: f64,
    /// An earlier request came on the same connection.
    pub reused: bool,
    /// The least wait that its answer's Retry-After can be read as.
    pub asked_wait_ms: Option<f64>,
    pub is_faulted: bool,
}

impl Attempt {
    /// A call that is answered at once.
    pub fn at(arrived_ms: f64) -> Self {
        Self {
            request: None,
            fate: Fate::Answered,
            arrived_ms,
            answered_ms: arrived_ms,
            reused: false,
            asked_wait_ms: None,
            is_faulted: false,
        }
    }

    pub fn of(exchange: &Exchange) -> Self {
        let fault = exchange.fault.as_deref();
        let asked = exchange
            .response
            .as_ref()
            .and_then(|response| response.headers.get("retry-after"));
        let seconds = asked.and_then(|value| value.to_str().ok()?.parse::<f64>().ok());
        // A date has whole seconds, and a client may round its own clock as well.
        let by_date = fault
            .and_then(|fault| fault.retry_after_date)
            .map(|span| span.get().as_secs_f64() - 1.5);
        Self {
            request: Some(exchange.request.clone()),
            fate: Fate::under(fault),
            arrived_ms: exchange.arrived_ms,
            answered_ms: exchange.answered_ms.unwrap_or(exchange.arrived_ms),
            reused: exchange.reused,
            asked_wait_ms: seconds.or(by_date).map(|seconds| seconds * 1000.0),
            is_faulted: fault.is_some(),
        }
    }
}

/// The attempts at one request, from the first that met a fault.
#[derive(Clone, Debug)]
pub struct Series {
    /// Never empty.
    pub attempts: Vec<Attempt>,
    /// How many of the later ones the healthy run made too. Those need not be retries.
    pub expected: usize,
}

impl Series {
    /// Each attempt comes with what identifies its request, and how often the healthy run made that.
    pub fn all<K: Ord>(attempts: impl IntoIterator<Item = (K, usize, Attempt)>) -> Vec<Self> {
        let mut by_request: BTreeMap<K, Self> = BTreeMap::new();
        for (key, healthy, attempt) in attempts {
            let series = by_request.entry(key).or_insert(Self {
                attempts: Vec::new(),
                expected: healthy.saturating_sub(1),
            });
            if attempt.is_faulted || !series.attempts.is_empty() {
                series.attempts.push(attempt);
            } else {
                series.expected = series.expected.saturating_sub(1);
            }
        }
        by_request
            .into_values()
            .filter(|series| !series.attempts.is_empty())
            .collect()
    }

    /// How many attempts there were, less those that the healthy run made too.
    pub fn tries(&self) -> usize {
        self.attempts.len().saturating_sub(self.expected).max(1)
    }

    /// Each failed attempt with the retry that followed it.
    pub fn retries(&self) -> impl Iterator<Item = (&Attempt, &Attempt)> {
        let pairs = self.attempts.iter().zip(&self.attempts[1..]);
        pairs
            .filter(|(failed, _)| failed.fate.is_failure())
            .take(self.tries() - 1)
    }

    /// The wait before each retry.
    pub fn waits_ms(&self) -> impl Iterator<Item = f64> {
        self.retries().map(|(failed, retry)| wait_ms(failed, retry))
    }

    /// The fault that no later attempt made good.
    pub fn unmended(&self) -> Option<Fate> {
        let answered = self
            .attempts
            .iter()
            .filter(|attempt| attempt.fate == Fate::Answered);
        let mut fates = self.attempts.iter().map(|attempt| attempt.fate);
        fates
            .rfind(|fate| *fate != Fate::Answered)
            .filter(|_| answered.count() <= self.expected)
    }
}

pub fn wait_ms(failed: &Attempt, retry: &Attempt) -> f64 {
    (retry.arrived_ms - failed.answered_ms).max(0.0)
}

/// Whether `retry` is `original` without its body, or without a part of it.
pub fn has_lost_body(original: &Request, retry: &Request) -> bool {
    let (whole, part) = (&original.body[..], &retry.body[..]);
    let resumes = ["content-range", "upload-offset"]
        .iter()
        .any(|name| retry.headers.contains_key(*name));
    // Each attempt at a form has a boundary of its own, and as a rule of the same length.
    let is_form = original
        .headers
        .get("content-type")
        .is_some_and(|media| media.as_bytes().starts_with(b"multipart/"));
    let has_emptied_part = || {
        let empty_parts = |body: &[u8]| memchr::memmem::find_iter(body, b"\r\n\r\n\r\n--").count();
        empty_parts(part) > empty_parts(whole)
    };
    (&original.verb, &original.path, &original.query) == (&retry.verb, &retry.path, &retry.query)
        && part.len() < whole.len()
        && !resumes
        && (whole.starts_with(part) || whole.ends_with(part) || (is_form && has_emptied_part()))
}
