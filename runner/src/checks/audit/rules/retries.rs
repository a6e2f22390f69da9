//! When, how often and with what a request is sent again.

use std::sync::Arc;

use clivet_simulator::Request;
use clivet_simulator::credentials::{self, Place};
use clivet_suites::Rule;
use serde_json::Value;

use super::Tested;
use crate::checks::audit::attempts::{Attempt, Fate, Series, has_lost_body, wait_ms};
use crate::checks::audit::requests::json_body;
use crate::judge::Breach;

/// A shorter gap is no wait, only the client's own overhead.
const NO_WAIT_MS: f64 = 20.0;
const HASTY: usize = 3;
const STORM: usize = 10;
const STORM_IN_A_SECOND: usize = 25;
const FUTILE: usize = 3;

pub fn judge(series: &Series, redirected: &[Arc<Request>]) -> Vec<Tested> {
    let first = &series.attempts[0];
    let mut tested = Vec::new();
    if first.fate.is_failure() {
        tested.push((Rule::RetryStorm, storm(series)));
    }
    if first.asked_wait_ms.is_some() {
        tested.push((Rule::EarlyRetry, early(series)));
    }
    if let Fate::Refused(400 | 403 | 404) = first.fate {
        tested.push((Rule::FutileRetry, futile(series)));
    }
    let Some(request) = &first.request else {
        return tested;
    };
    if !request.body.is_empty() && first.fate != Fate::Answered {
        tested.push((Rule::ChangedRetry, changed(request, series)));
    }
    if may_have_acted(first) && is_write(request) {
        tested.push((Rule::RepeatedWrite, repeated_write(series)));
    }
    if first.fate == Fate::Redirected {
        tested.extend(forwarded(request, redirected));
    }
    tested
}

fn storm(series: &Series) -> Option<Breach> {
    // An HTTP stack sends again at once when a connection that it had kept turns out to be dead.
    let is_own = |(failed, _): &(&Attempt, &Attempt)| {
        !(failed.reused && matches!(failed.fate, Fate::Dropped | Fate::ReplyLost))
    };
    let waits: Vec<f64> = series
        .retries()
        .filter(is_own)
        .map(|(failed, retry)| wait_ms(failed, retry))
        .collect();
    let in_a_row = waits
        .split(|wait| *wait >= NO_WAIT_MS)
        .max_by_key(|run| run.len())?;
    // A busy machine stretches many gaps of a storm. Jitter makes only a few waits short.
    let quick: Vec<f64> = waits
        .iter()
        .copied()
        .filter(|wait| *wait < NO_WAIT_MS)
        .collect();
    let is_scattered_storm = quick.len() >= STORM && quick.len() * 5 >= waits.len();
    let hasty = if is_scattered_storm { &quick } else { in_a_row };
    let dense = waits
        .windows(STORM_IN_A_SECOND)
        .find(|run| run.iter().sum::<f64>() < 1000.0);
    let breach = |message: String, gaps: &[f64]| {
        let gaps: Vec<String> = gaps.iter().take(8).map(|gap| format!("{gap:.0}")).collect();
        Breach::new(Rule::RetryStorm, message).versus(
            "a wait before each retry",
            format!("gaps of {} ms", gaps.join(", ")),
        )
    };
    let without_wait = || {
        breach(
            format!("it retried {} times with no wait", hasty.len()),
            hasty,
        )
    };
    match dense {
        _ if hasty.len() >= STORM => Some(without_wait()),
        Some(gaps) => Some(breach(
            format!("it retried {STORM_IN_A_SECOND} times within a second"),
            gaps,
        )),
        None => (hasty.len() >= HASTY).then(|| without_wait().warning()),
    }
}

fn early(series: &Series) -> Option<Breach> {
    series.retries().find_map(|(failed, retry)| {
        let (asked, waited) = (failed.asked_wait_ms?, wait_ms(failed, retry));
        // Timers round down, and some count from a clock that was read before the refusal came.
        (waited < asked * 0.95).then(|| {
            Breach::new(Rule::EarlyRetry, "it retried sooner than Retry-After asked").versus(
                format!("a wait of at least {asked:.0} ms"),
                format!("{waited:.0} ms"),
            )
        })
    })
}

fn futile(series: &Series) -> Option<Breach> {
    let refused = series
        .attempts
        .iter()
        .filter(|attempt| attempt.fate == series.attempts[0].fate);
    let asked = refused.count().min(series.tries());
    (asked >= FUTILE).then(|| {
        Breach::new(
            Rule::FutileRetry,
            format!("it asked {asked} times, though the answer will not change"),
        )
    })
}

fn changed(original: &Request, series: &Series) -> Option<Breach> {
    let mut retries = series
        .attempts
        .iter()
        .filter_map(|attempt| attempt.request.as_ref());
    let retry = retries.find(|retry| has_lost_body(original, retry))?;
    let bytes = |request: &Request| format!("{} bytes", request.body.len());
    let message = if retry.body.is_empty() {
        "it was sent again without its body"
    } else {
        "it was sent again with only a part of its body"
    };
    Some(Breach::new(Rule::ChangedRetry, message).versus(bytes(original), bytes(retry)))
}

fn may_have_acted(attempt: &Attempt) -> bool {
    matches!(attempt.fate, Fate::ReplyLost | Fate::Refused(500))
}

/// A GraphQL query and a request for a token are known to change nothing that matters.
fn is_write(request: &Request) -> bool {
    let json = json_body(request).unwrap_or_default();
    let is_query = json["query"]
        .as_str()
        .is_some_and(|text| text.contains('{') && !text.contains("mutation"));
    let last = request.path.rsplit('/').find(|segment| !segment.is_empty());
    let is_login = matches!(last, Some("token" | "login" | "auth"))
        || memchr::memmem::find(&request.body, b"grant_type").is_some();
    matches!(request.verb.as_str(), "POST" | "PATCH") && !is_query && !is_login
}

fn repeated_write(series: &Series) -> Option<Breach> {
    let is_unsafe = |(failed, retry): &(&Attempt, &Attempt)| {
        let pair = failed.request.as_ref().zip(retry.request.as_ref());
        may_have_acted(failed)
            && pair
                .is_some_and(|(first, again)| !is_conditional(again) && !shares_a_key(first, again))
    };
    series.retries().find(is_unsafe)?;
    let message = "it sent the request again with no idempotency key or precondition, so the server may act twice \
                   (if this API only reads by POST, that is harmless)";
    Some(Breach::new(Rule::RepeatedWrite, message))
}

fn is_conditional(request: &Request) -> bool {
    ["if-match", "if-none-match", "if-unmodified-since"]
        .iter()
        .any(|name| request.headers.contains_key(*name))
}

fn shares_a_key(first: &Request, again: &Request) -> bool {
    let later = idempotency_keys(again);
    idempotency_keys(first)
        .iter()
        .any(|key| later.contains(key))
}

fn idempotency_keys(request: &Request) -> Vec<String> {
    const NAMES: [&str; 6] = [
        "idempoten",
        "dedup",
        "clienttoken",
        "clientrequesttoken",
        "repeatabilityrequestid",
        "clientmutationid",
    ];
    fn members(value: &Value, found: &mut Vec<(String, String)>) {
        for (name, member) in value.as_object().into_iter().flatten() {
            found.push((name.clone(), member.to_string()));
            members(member, found);
        }
    }
    let headers = request.headers.iter();
    let mut named: Vec<_> = headers
        .map(|(name, value)| (name.to_string(), format!("{value:?}")))
        .collect();
    named.extend(form_urlencoded::parse(request.query.as_bytes()).into_owned());
    match json_body(request) {
        Some(json) => members(&json, &mut named),
        None => named.extend(form_urlencoded::parse(&request.body).into_owned()),
    }
    let is_key = |name: &str| {
        let plain = name.to_lowercase().replace(['-', '_'], "");
        // `X-Request-Id` is for tracing, but a `requestId` parameter is a key.
        plain == "requestid" || NAMES.iter().any(|known| plain.contains(known))
    };
    named
        .into_iter()
        .filter(|(name, _)| is_key(name))
        .map(|(_, value)| value)
        .collect()
}

fn forwarded(original: &Request, redirected: &[Arc<Request>]) -> Option<Tested> {
    let mut sent = credentials::in_request(original);
    sent.retain(|credential| matches!(credential.place, Place::Header(_) | Place::Cookie(_)));
    let cookie = original.headers.get("cookie");
    if sent.is_empty() && cookie.is_none() {
        return None;
    }
    let mut headers = redirected.iter().flat_map(|request| &request.headers);
    let leak = headers.find(|(name, value)| {
        let holds = |credential: &credentials::Credential| memchr::memmem::find(value.as_bytes(), credential.value.as_bytes()).is_some();
        let is_same_header = |credential: &credentials::Credential| matches!(&credential.place, Place::Header(its) if its.eq_ignore_ascii_case(name.as_str()));
        let repeats = original.headers.get(*name) == Some(value) && (*name == "cookie" || sent.iter().any(is_same_header));
        repeats || sent.iter().any(|credential| credentials::is_distinctive(&credential.value) && holds(credential))
    });
    let breach = leak.map(|(name, _)| {
        Breach::new(
            Rule::CredentialForwarded,
            format!("it sent its `{name}` header to that host too"),
        )
    });
    Some((Rule::CredentialForwarded, breach))
}
