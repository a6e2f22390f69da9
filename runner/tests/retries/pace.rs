use std::collections::BTreeSet;

use clivet::Report;
use clivet::reports::{ClauseStatus, Verdict};

use crate::client;
use crate::support::{Folder, Outcome, rendered};

fn pace_with(command: &str, steps: &str) -> Outcome {
    let caller = client("caller");
    Folder::new().shell(&format!(
        "set -f; clivet {command} --json -- python3 -S {caller} {{sim.url}} {steps}"
    ))
}

fn pace(steps: &str) -> Outcome {
    pace_with("pace --observe 4s", steps)
}

fn with_status(report: &Report, status: ClauseStatus) -> BTreeSet<&str> {
    let clauses = report
        .clauses
        .iter()
        .filter(|clause| clause.status == status);
    clauses.map(|clause| clause.id.as_str()).collect()
}

#[track_caller]
fn breaks(steps: &str, clauses: &[&str]) -> Report {
    let report = pace(steps).exits(1).report();
    let expected = clauses.iter().copied().collect();
    assert_eq!(
        with_status(&report, ClauseStatus::Fail),
        expected,
        "{}",
        rendered(&report)
    );
    report
}

#[track_caller]
fn passes(steps: &str) {
    let report = pace(steps).exits(0).report();
    assert_eq!(report.verdict, Verdict::Pass, "{}", rendered(&report));
}

#[test]
fn a_caller_that_checks_before_it_goes_on_passes() {
    passes("media.active run=SNES/Any.sfc 2 media.active unless-active=1 stop 2 media tokens");
}

#[test]
fn a_caller_that_only_waits_passes() {
    passes("run=@SNES/Any 2 stop 2 stop");
}

#[test]
fn a_caller_that_polls_slowly_for_ever_passes() {
    passes("run=SNES/Any.sfc until-active=2");
}

#[test]
fn handshakes_and_commands_that_launch_nothing_are_not_impatience() {
    let searches: String = ('a'..'i')
        .map(|query| format!("version media.search={query} "))
        .collect();
    passes(&format!(
        "{searches} run=SNES/Any.sfc run=**input.keyboard:a run=**input.keyboard:a"
    ));
}

#[test]
fn clauses_about_writes_stay_untested_for_a_reader() {
    let report = pace("version media media.active tokens").exits(0).report();
    assert_eq!(
        with_status(&report, ClauseStatus::Pass),
        ["ZC-60", "ZC-62"].into()
    );
    assert_eq!(report.verdict, Verdict::Partial);
}

#[test]
fn a_caller_that_never_calls_is_inconclusive() {
    pace("0").exits(3);
    Folder::new().shell("clivet pace -- true").exits(2);
}

#[test]
fn a_caller_that_outlasts_the_time_limit_is_inconclusive() {
    pace_with("pace --timeout 3s", "version 60").exits(3);
}

#[test]
fn frequent_checks_fail_and_are_named_with_their_times() {
    let report = breaks("media.active 0.8 media.active", &["ZC-60"]);
    let named =
        regex::Regex::new(r"`media.active` at \d+\.\d\ds, then `media.active` at \d").unwrap();
    assert!(named.is_match(&report.cases[0].findings[0].message));
    pace_with("pace --poll-gap 500ms", "media.active 0.8 media.active").exits(0);
}

#[test]
fn a_tight_loop_fails_and_is_ended() {
    breaks("until-active=0.02", &["ZC-60", "ZC-62"]);
    breaks(&"health ".repeat(10), &["ZC-62"]);
}

#[test]
fn a_launch_too_soon_after_another_fails() {
    breaks("run=SNES/One.sfc 0.5 run=SNES/Two.sfc", &["ZC-61"]);
    pace_with(
        "pace --settle 400ms",
        "run=SNES/One.sfc 0.5 run=SNES/Two.sfc",
    )
    .exits(0);
}

#[test]
fn run_and_stop_back_to_back_fail() {
    breaks("run=SNES/Any.sfc stop", &["ZC-61", "ZC-63"]);
    pace_with("run --suite zaparoo-caller", "run=SNES/Any.sfc run=**stop").exits(1);
}

#[test]
fn a_repeated_launch_fails() {
    breaks("run=SNES/Any.sfc 2 run=SNES/Any.sfc", &["ZC-64"]);
}

#[test]
fn a_write_after_a_mismatch_fails() {
    breaks("run=SNES/Any.sfc 2 media.active 2 stop", &["ZC-65"]);
}

#[test]
fn no_pause_after_a_mismatch_fails() {
    breaks("run=SNES/Any.sfc 2 media.active stop", &["ZC-65", "ZC-66"]);
}

#[test]
fn a_write_among_the_reads_after_a_mismatch_fails() {
    breaks(
        "run=SNES/Any.sfc 2 media.active 2 media settings.reload",
        &["ZC-65", "ZC-67"],
    );
}

#[test]
fn neither_a_pooled_connection_nor_another_spelling_hides_impatience() {
    let script = r#"
import http.client, json, sys, time
def call(link, method, params=None):
    body = json.dumps(dict(jsonrpc="2.0", id=1, method=method, params=params))
    link.request("POST", "/api/v0.1", body, {"Content-Type": "application/json"})
    link.getresponse().read()
one, other = (http.client.HTTPConnection(sys.argv[1]) for _ in range(2))
call(one, "run", "/roms/SNES/Demo.sfc")
call(one, "run", {"text": "/roms/SNES/Demo.sfc"})
call(one, "media.active")
call(other, "media.active")
"#;
    let pace = [
        "pace",
        "--json",
        "--",
        "python3",
        "-c",
        script,
        "{sim.address}",
    ];
    let report = Folder::new().clivet(pace).exits(1).report();
    assert!(with_status(&report, ClauseStatus::Fail).is_superset(&["ZC-60", "ZC-64"].into()));
}
