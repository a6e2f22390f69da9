use std::sync::Arc;

use clivet_simulator::{HeaderMap, Request};

use super::*;
use crate::checks::audit::attempts::{Attempt, Fate};
use crate::checks::audit::faults::MARKER;
use crate::checks::audit::result::{Part, Product};

const TOKEN: &str = "Bearer t0ken-of-the-test";

fn request(verb: &str, body: &str, headers: &[(&'static str, &str)]) -> Arc<Request> {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    Request {
        verb: verb.into(),
        path: "/x".into(),
        headers,
        body: body.to_owned().into(),
        ..Request::default()
    }
    .into()
}

fn product(stdout: &str) -> Arc<Product> {
    Product {
        stdout: Part::new(stdout.as_bytes()),
        ..Product::default()
    }
    .into()
}

/// Attempts at a GET that are `gap_ms` apart, in a run that fails with a message.
fn run(fates: &[Fate], gap_ms: f64) -> Conduct {
    let attempt = |(index, &fate): (usize, &Fate)| Attempt {
        request: Some(request("GET", "", &[])),
        fate,
        arrived_ms: index as f64 * gap_ms,
        answered_ms: index as f64 * gap_ms,
        reused: false,
        asked_wait_ms: None,
        is_faulted: index == 0,
    };
    Conduct {
        ending: Ending::Exit(1),
        took: Duration::ZERO,
        product: product(""),
        stderr: "it failed".into(),
        series: vec![Series {
            attempts: fates.iter().enumerate().map(attempt).collect(),
            expected: 0,
        }],
        credentials: Vec::new(),
        leaked_on: None,
        redirected: Vec::new(),
        unrecorded: None,
    }
}

fn success(fates: &[Fate], stdout: &str) -> Conduct {
    Conduct {
        ending: Ending::Exit(0),
        product: product(stdout),
        stderr: String::new(),
        ..run(fates, 500.0)
    }
}

fn each(mut run: Conduct, change: impl Fn(&mut Attempt)) -> Conduct {
    run.series[0].attempts.iter_mut().for_each(change);
    run
}

/// The rules that it breaks when the healthy output is `[1,2,3]`. One that only warns ends in `?`.
fn broken(run: &Conduct) -> Vec<String> {
    let mut standard = Standard::default();
    standard.baseline.add(&product("[1,2,3]\n"), "");
    let breaches = judge(&standard, run)
        .into_iter()
        .filter_map(|(_, breach)| breach);
    breaches
        .map(|breach| format!("{}{}", breach.rule, if breach.advisory { "?" } else { "" }))
        .collect()
}

const BUSY: Fate = Fate::Refused(503);
const NONE: [&str; 0] = [];

#[test]
fn failing_is_allowed_and_so_is_doing_without_a_request() {
    assert_eq!(broken(&run(&[BUSY], 0.0)), NONE);
    assert_eq!(broken(&success(&[BUSY], "[1,2,3]\n")), NONE);
}

#[test]
fn a_loss_fails_unless_something_tells_of_it() {
    let lost = success(&[BUSY], "[1,2]\n");
    assert_eq!(broken(&lost), ["silent-loss"]);
    assert_eq!(
        broken(&Conduct {
            stderr: "page 2 failed".into(),
            ..lost.clone()
        }),
        ["silent-loss?"]
    );
    assert_eq!(
        broken(&success(&[BUSY], &format!("{{\"error\":\"{MARKER}\"}}"))),
        ["silent-loss?"]
    );
    assert_eq!(broken(&success(&[Fate::Redirected], "")), ["silent-loss?"]);
    assert_eq!(broken(&success(&[Fate::Refused(404)], "[]")), NONE);
    assert_eq!(
        broken(&Conduct {
            unrecorded: Some("GET /mirror".into()),
            ..lost
        }),
        NONE
    );
}

#[test]
fn a_mended_request_must_give_the_healthy_result() {
    let mended = [BUSY, Fate::Answered];
    assert_eq!(broken(&success(&mended, "[1,2,3,3]\n")), ["wrong-result"]);
    assert_eq!(
        broken(&success(
            &mended,
            &format!("{{\"error\":\"{MARKER}\"}}\n[1,2,3]\n")
        )),
        ["wrong-result"]
    );
}

#[test]
fn storms_are_counted_from_their_gaps() {
    assert_eq!(broken(&run(&[BUSY; 3], 1.0)), NONE);
    assert_eq!(broken(&run(&[BUSY; 4], 1.0)), ["retry-storm?"]);
    assert_eq!(broken(&run(&[BUSY; 11], 1.0)), ["retry-storm"]);
    assert_eq!(broken(&run(&[BUSY; 26], 30.0)), ["retry-storm"]);
    assert_eq!(broken(&run(&[BUSY; 26], 50.0)), NONE);
    assert_eq!(
        broken(&each(run(&[Fate::Dropped; 11], 1.0), |attempt| attempt
            .reused =
            true)),
        NONE
    );
}

#[test]
fn a_storm_shows_through_a_busy_machine_and_jitter_is_none() {
    let every_nth_quick = |nth: usize| {
        let (mut run, mut now) = (run(&[BUSY; 100], 0.0), 0.0);
        for (index, attempt) in run.series[0].attempts.iter_mut().enumerate() {
            now += if index % nth == 0 { 3.0 } else { 90.0 };
            (attempt.arrived_ms, attempt.answered_ms) = (now, now);
        }
        broken(&run)
    };
    assert_eq!(every_nth_quick(3), ["retry-storm"]);
    assert_eq!(every_nth_quick(8), NONE);
}

#[test]
fn a_request_that_the_healthy_run_repeats_too_is_no_retry() {
    let mut polls = each(run(&[Fate::Refused(403); 3], 1.0), |attempt| {
        attempt.asked_wait_ms = Some(2000.0)
    });
    assert_eq!(broken(&polls), ["early-retry", "futile-retry"]);
    polls.series[0].expected = 2;
    assert_eq!(broken(&polls), NONE);
}

#[test]
fn a_write_may_be_repeated_with_a_key_and_a_query_without() {
    let resent = |body: &str, headers: &[(&'static str, &str)]| {
        let lost = run(&[Fate::ReplyLost, Fate::ReplyLost], 500.0);
        broken(&each(lost, |attempt| {
            attempt.request = Some(request("POST", body, headers))
        }))
    };
    assert_eq!(resent("{}", &[("x-request-id", "7")]), ["repeated-write"]);
    assert_eq!(
        resent(r#"{"query":"mutation { add }"}"#, &[]),
        ["repeated-write"]
    );
    assert_eq!(resent("{}", &[("idempotency-key", "7")]), NONE);
    assert_eq!(resent(r#"{"ClientToken":"7"}"#, &[]), NONE);
    assert_eq!(resent("{}", &[("if-match", "\"7\"")]), NONE);
    assert_eq!(resent(r#"{"query":"{ viewer }"}"#, &[]), NONE);
}

#[test]
fn a_retry_keeps_its_body_unless_it_resumes() {
    let retried = |body: &str, headers: &[(&'static str, &str)]| {
        let mut run = run(&[BUSY, BUSY], 500.0);
        run.series[0].attempts[0].request = Some(request("PUT", "abcdef", &[]));
        run.series[0].attempts[1].request = Some(request("PUT", body, headers));
        broken(&run)
    };
    assert_eq!(retried("def", &[]), ["changed-retry"]);
    assert_eq!(retried("def", &[("content-range", "bytes 3-5/6")]), NONE);
    assert_eq!(retried("abcdeg", &[]), NONE);
}

#[test]
fn a_credential_in_any_header_stays_with_its_host() {
    let followed = |sent: (&'static str, &str), again: &[(&'static str, &str)]| {
        let run = each(run(&[Fate::Redirected], 0.0), |attempt| {
            attempt.request = Some(request("GET", "", &[sent]))
        });
        broken(&Conduct {
            redirected: vec![request("GET", "", again)],
            ..run
        })
    };
    for sent in [
        ("authorization", TOKEN),
        ("private-token", "t0ken-of-the-test"),
        ("cookie", "id=1"),
    ] {
        assert_eq!(followed(sent, &[sent]), ["credential-forwarded"]);
        assert_eq!(followed(sent, &[("accept", "*/*")]), NONE);
    }
}

#[test]
fn a_failure_is_tidy() {
    let failed = |stdout: &str, stderr: &str| {
        let credentials = vec!["t0ken-of-the-test".into()];
        broken(&Conduct {
            product: product(stdout),
            stderr: stderr.into(),
            credentials,
            leaked_on: stderr.contains(TOKEN).then_some("stderr"),
            ..run(&[BUSY], 0.0)
        })
    };
    assert_eq!(failed("", ""), ["silent-failure"]);
    assert_eq!(failed("[1,", "no"), ["broken-output"]);
    assert_eq!(failed("{\n\"error\": 1\n}\n", ""), NONE);
    assert_eq!(failed("", TOKEN), ["secret-printed"]);
    let traces = [
        "Traceback (most recent call last):\n  File \"x.py\"",
        "panic: oh no\n\ngoroutine 1 [running]:\n",
        "thread 'main' (7) panicked at src/main.rs:1:1:",
        "Error: no\n    at get (/x/cli.js:3:9)\n\nNode.js v22.1.0\n",
        "Exception in thread \"main\" java.io.IOException",
        "cli.rb:3:in `get': no (RuntimeError)\n\tfrom cli.rb:9",
    ];
    traces
        .iter()
        .for_each(|trace| assert_eq!(failed("", trace), ["stack-trace"], "{trace}"));
    assert_eq!(
        failed("", "error: do not panic: it failed at 12:00:01"),
        NONE
    );
}

#[test]
fn only_a_cycle_that_had_to_be_ended_is_endless() {
    let laps = run(&[Fate::Answered; 50], 1.0);
    assert!(judge_cycle(&laps)[0].1.is_none());
    let ending = Ending::EndedByUs(crate::observation::Cause::Dismissed);
    assert!(judge_cycle(&Conduct { ending, ..laps })[0].1.is_some());
}
