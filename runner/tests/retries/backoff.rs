use clivet::reports::{Backoff, CaseStatus, Shape};

use crate::client;
use crate::support::{Folder, Outcome, case, rules, statuses};

fn retrier(flags: &str, behaviour: &str) -> String {
    format!(
        "clivet {flags} --json -- python3 -S {} {{sim.address}} {behaviour}",
        client("retrier")
    )
}

fn backoff(flags: &str, behaviour: &str) -> Outcome {
    Folder::new().shell(&retrier(&format!("backoff {flags}"), behaviour))
}

fn curve(outcome: &Outcome) -> Backoff {
    outcome.report().backoff.unwrap()
}

#[track_caller]
fn fails_with(outcome: Outcome, rule: &str) -> Outcome {
    let outcome = outcome.exits(1);
    assert_eq!(rules(case(&outcome.report(), "backoff")), [rule]);
    outcome
}

#[test]
#[ignore = "slow: a whole measurement for each shape"]
fn each_shape_is_named() {
    for (shape, behaviour, attempts) in [
        (Shape::Exponential, "exponential 200 4", 5),
        (Shape::Linear, "linear 250 5", 6),
        (Shape::Constant, "constant 400 4", 5),
        (Shape::None, "constant 400 0", 1),
    ] {
        let curve = curve(&backoff(&format!("--expect {shape}"), behaviour).exits(0));
        assert_eq!((curve.shape, curve.attempts), (shape, attempts));
    }
}

#[test]
fn another_shape_fails_once_a_second_run_confirms_it() {
    let outcome = fails_with(
        backoff("--expect exponential", "constant 400 3"),
        "backoff-shape",
    );
    assert!(outcome.report().cases[0].first_attempt.is_some());
    fails_with(backoff("--expect none", "constant 100 1"), "backoff-shape");
    fails_with(
        backoff("--expect exponential", "constant 100 0"),
        "backoff-shape",
    );
}

#[test]
fn too_few_gaps_are_inconclusive_only_when_a_shape_is_expected() {
    backoff("--expect exponential", "exponential 100 1").exits(3);
    assert_eq!(
        curve(&backoff("", "exponential 100 1").exits(0)).shape,
        Shape::Undetermined
    );
}

#[test]
fn jitter_brings_more_trials() {
    let curve = curve(&backoff("--expect exponential", "jittered 150 5 lock").exits(0));
    assert!(
        curve.trials_ms.len() >= 32 && curve.jitter > Some(0.1),
        "{curve:?}"
    );
}

#[test]
fn probes_and_parallel_connections_are_not_retries() {
    for habit in ["probe", "parallel"] {
        let flags = "--expect exponential --min-gap 200ms --max-attempts 5";
        backoff(flags, &format!("exponential 250 4 {habit}")).exits(0);
    }
    backoff("--expect none", "constant 100 0 parallel").exits(0);
}

#[test]
fn a_storm_fails_unasked() {
    let outcome = fails_with(backoff("--observe 2s", "constant 0 1000000"), "retry-storm");
    assert!(curve(&outcome).endless);
}

#[test]
#[ignore = "slow: a whole measurement for each bound"]
fn each_bound_fails_when_broken() {
    backoff("--min-gap 500ms", "exponential 1000 1").exits(0);
    fails_with(backoff("--min-gap 500ms", "exponential 10 5"), "min-gap");
    fails_with(backoff("--min-gap 500ms", "collapsing 1000 2"), "min-gap");
    fails_with(
        backoff("--max-attempts 2", "constant 100 2"),
        "max-attempts",
    );
    fails_with(backoff("--within 300ms", "constant 400 2"), "too-slow");
}

#[test]
fn a_client_that_never_stops_is_ended() {
    assert!(curve(&backoff("--observe 2s", "constant 300 1000000").exits(0)).endless);
    backoff("--observe 1s --max-attempts 50", "constant 300 1000000").exits(3);
    assert_eq!(
        curve(&backoff("--observe 1s", "constant 60000 1")).shape,
        Shape::Undetermined
    );
}

#[test]
fn retry_after_is_judged_in_a_run_of_its_own() {
    backoff("--retry-after 1s", "constant 100 1 obeys").exits(0);
    let report = backoff("--retry-after 1s", "constant 100 1")
        .exits(1)
        .report();
    assert_eq!(case(&report, "backoff").status, CaseStatus::Pass);
    assert_eq!(rules(case(&report, "retry-after")), ["retry-after"]);
}

#[test]
fn both_forms_of_retry_after_are_tried() {
    let outcome = backoff(
        "--retry-after 1s --refusal 503",
        "constant 50 1 obeys seconds-only",
    );
    let statuses = statuses(&outcome.exits(1).report());
    assert_eq!(
        statuses,
        [CaseStatus::Pass, CaseStatus::Pass, CaseStatus::Fail]
    );
}

#[test]
fn a_curve_that_retry_after_changes_is_reported() {
    let says_so = |habits| {
        let outcome = backoff("--retry-after 1s", &format!("constant 2500 1 {habits}"));
        outcome
            .exits(0)
            .stdout
            .contains("Retry-After changes the curve")
    };
    assert_eq!(["obeys replaces", "obeys"].map(says_so), [true, false]);
}

#[test]
fn a_reset_and_a_close_are_refusals() {
    for refusal in ["reset", "close"] {
        let curve = curve(&backoff(&format!("--refusal {refusal}"), "constant 150 2").exits(0));
        assert_eq!(curve.attempts, 3);
    }
    backoff("--refusal reset --retry-after 1s", "constant 150 2").exits(2);
}

#[test]
fn a_websocket_that_opens_and_closes_at_once_can_cause_a_storm() {
    let connect = "curl -q -s -m 1 -o /dev/null --noproxy '*' -H 'Connection: Upgrade' -H 'Upgrade: websocket' \
                   -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=='";
    let line = format!(
        "clivet backoff --json --refusal close -- {connect}{}",
        " {sim.url}/live".repeat(40)
    );
    let outcome = fails_with(Folder::new().shell(&line), "retry-storm");
    assert_eq!(curve(&outcome).request.unwrap(), "WebSocket /live");
}

#[test]
fn a_probe_is_named_and_path_gets_past_it() {
    let folder = Folder::new();
    folder.write("api.toml", "route = [{ path = '/config', body = '{}' }]");
    let client = "sh -c 'curl -q -fs https://api.test/config && for n in 1 2 3; do curl -q -fs https://api.test/data/1; sleep 0.2; done'";
    let measured = |flags: &str| {
        let curve = curve(
            &folder
                .shell(&format!("clivet backoff --json {flags} -- {client}"))
                .exits(0),
        );
        (curve.request.unwrap(), curve.attempts)
    };
    assert_eq!(measured(""), ("GET api.test/config".into(), 1));
    assert_eq!(
        measured("--script api.toml --path '/data/*'"),
        ("GET api.test/data/1".into(), 3)
    );
    folder
        .shell(&format!("clivet backoff --path '/data/*' -- {client}"))
        .exits(2);
}

#[test]
fn a_client_that_ignores_the_proxy_or_refuses_the_certificate_is_inconclusive() {
    let reason = |client: &str| {
        let outcome = Folder::new().shell(&format!("clivet backoff --json -- {client}"));
        outcome.exits(3).report().cases.remove(0).reason.unwrap()
    };
    assert!(reason("curl -q -s --noproxy '*' https://127.0.0.1:1/").contains("HTTPS_PROXY"));
    let distrustful =
        "env -u CURL_CA_BUNDLE -u SSL_CERT_FILE -u SSL_CERT_DIR curl -q -s https://api.test/";
    assert!(reason(distrustful).contains("certificate"));
}

#[test]
fn a_client_without_jitter_fails_min_jitter() {
    fails_with(backoff("--min-jitter 40%", "constant 400 1"), "min-jitter");
}

#[test]
fn a_client_that_clivet_ends_early_did_not_hang() {
    let folder = Folder::new();
    folder.write(
        "s/contract.toml",
        "format = 1\nname = 's'\nrevision = 1\nclause.A = { level = 'must', text = 'Gives up.' }",
    );
    let judge = |check: &str, behaviour| {
        let case = "[[case]]\nid = 'a'\nclause = 'A'\nsim.fault = [{ on = 'http', status = 429, retry-after = '1s' }]";
        folder.write(
            "s/cases/a.toml",
            format!("{case}\nstep = [{{ exit = 'failure', backoff = {check} }}]"),
        );
        folder.shell(&retrier("run --suite s", behaviour))
    };
    judge("{ retry-after = '1s' }", "constant 0 4 obeys").exits(0);
    assert!(
        judge("{ observe = '300ms' }", "constant 0 4 obeys")
            .exits(3)
            .stdout
            .contains("its exit is unknown")
    );
}

#[test]
fn a_client_that_never_reaches_the_device_is_inconclusive() {
    let folder = Folder::new();
    let outcome = folder.shell("clivet backoff --json --expect none -- true {sim.url}");
    assert_eq!(outcome.exits(3).report().backoff, None);
    assert!(
        folder
            .shell("clivet backoff -- true")
            .exits(3)
            .stdout
            .contains("{sim.url}")
    );
}

#[test]
fn trials_keep_to_the_number_of_jobs_and_of_open_files() {
    let folder = Folder::new();
    let lock = folder.path("lock");
    let alone = format!(
        "mkdir {0} && python3 -S {1} {{sim.address}} constant 50 0; rmdir {0}",
        lock.display(),
        client("retrier")
    );
    folder
        .shell(&format!(
            "clivet backoff --jobs 1 --allow-write . -- sh -c '{alone}'"
        ))
        .exits(0);
    folder
        .shell(&format!(
            "ulimit -n 64; {}",
            retrier("backoff", "jittered 100 2")
        ))
        .exits(0);
}

#[test]
fn a_suite_may_accept_growth_and_require_an_end() {
    let folder = Folder::new();
    folder.write(
        "s/contract.toml",
        "format = 1\nname = 's'\nrevision = 1\nclause.A = { level = 'must', text = 'Backs off.' }",
    );
    folder.write(
        "s/cases/a.toml",
        "[[case]]\nid = 'a'\nclause = 'A'\nsim.fault = [{ on = 'http', status = 429 }]\n[[case.step]]\n\
         backoff = { expect = 'exponential', accept-growth = true, finite = true, observe = '4s' }",
    );
    let judge = |behaviour| folder.shell(&retrier("run --suite s", behaviour));
    assert_eq!(
        statuses(&judge("early-cap 300 3").exits(0).report()),
        [CaseStatus::Warn]
    );
    assert_eq!(
        rules(&judge("exponential 200 99").exits(1).report().cases[0]),
        ["endless-retry"]
    );
}

#[test]
fn requests_that_differ_are_neither_a_storm_nor_one_attempt() {
    for (count, path) in [(5, "/items?page=%d"), (40, "/upload/%d")] {
        let fetch = format!(
            "import http.client as h, sys\nfor n in range({count}): c = h.HTTPConnection(sys.argv[1]); c.request('GET', '{path}' % n); c.getresponse()"
        );
        Folder::new()
            .clivet(["backoff", "--", "python3", "-c", &fetch, "{sim.address}"])
            .exits(3);
    }
}
