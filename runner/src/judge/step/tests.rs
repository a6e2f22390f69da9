use std::time::{Duration, Instant};

use clivet_suites::Suite;

use super::*;
use crate::framing::Reader;
use crate::judge::{Exits, Wanted, framing};
use crate::observation::{Stream, Wants};

const TIMED_OUT: Ending = Ending::EndedByUs(Cause::Timeout);
const DISMISSED: Ending = Ending::EndedByUs(Cause::Dismissed);

fn stream(text: &str, wants: Wants) -> Stream {
    let read = |(format, schemas): (_, Vec<_>)| {
        let mut reader = Reader::new(format, schemas.clone());
        reader.feed(text.as_bytes());
        (format, schemas, reader.finish(false))
    };
    Stream {
        head: text.into(),
        length: text.len() as u64,
        readings: wants.readings.into_iter().map(read).collect(),
        ..Stream::default()
    }
}

/// Judges a step with these keys, of a timed case that wants exit 0, on a run that no process made.
fn judged(keys: &str, stdout: &str, ending: Ending, cutoff: Cutoff) -> Judgement {
    let contract =
        "format = 1\nname = 't'\nrevision = 1\nclause.A = { level = 'must', text = 't' }";
    let cases = format!("[[case]]\nid = 'c'\nclause = 'A'\n[[case.step]]\nexit = 0\n{keys}");
    let suite = Suite::from_text(contract, &cases).unwrap();
    let step = &suite.cases[0].step[0].value;
    let expectation = Expectation {
        contract: &suite.contract,
        step,
        exits: Some(Exits {
            codes: vec![0],
            in_words: "0".into(),
        }),
        cutoff,
        timed: true,
        of_mode: Vec::new(),
        requires: step.requires.clone(),
        proof: step.proof.clone(),
        expect: step.expect.clone(),
        wanted: &Wanted::by([step].into_iter(), &suite.contract),
        members: Vec::new(),
        earlier: View::default(),
    };
    let mut wants: [Wants; 2] = Default::default();
    for test in expectation.stream_tests() {
        framing::prepare(test, &mut wants);
    }
    let ([of_stdout, of_stderr], started) = (wants, Instant::now());
    let run = Run {
        stdout: stream(stdout, of_stdout),
        stderr: stream("", of_stderr),
        ended: started + Duration::from_secs(2),
        ..Run::new(started, ending)
    };
    judge_step(expectation, &Observation::of(run))
}

/// The id of each breach, starred if it is about time, and `?` for each check that was not made.
fn summary(judgement: Judgement) -> String {
    let of_outcome = |outcome: Outcome| match outcome.judged {
        Ok(breaches) => breaches
            .iter()
            .map(|breach| format!("{}{}", breach.id(), if breach.timing { "*" } else { "" }))
            .collect(),
        Err(_) => vec!["?".to_owned()],
    };
    let all: Vec<String> = judgement
        .of_step
        .unwrap()
        .into_iter()
        .flat_map(of_outcome)
        .collect();
    all.join(" ")
}

#[test]
fn each_ending_decides_which_checks_can_be_made() {
    let keys = "expect = [{ on = 'stdout', framing = 'document' }, { select = '$.text.stdout', lacks = 'KEY' }]";
    for (stdout, ending, cutoff, wanted) in [
        ("{}", Ending::Exit(0), Cutoff::Hang, ""),
        ("[1,", Ending::Exit(0), Cutoff::Hang, "truncated"),
        ("oops", Ending::Exit(1), Cutoff::Hang, "exit-code* ?"),
        ("[1,", Ending::Signal(11), Cutoff::Hang, "crash ? ?"),
        ("[1,", TIMED_OUT, Cutoff::Hang, "timeout* ? ?"),
        (
            "KEY\n",
            TIMED_OUT,
            Cutoff::Hang,
            "timeout* stray-text lacks",
        ),
        ("{}", TIMED_OUT, Cutoff::Harmless, ""),
        ("{}", DISMISSED, Cutoff::Hang, ""),
        ("{}", DISMISSED, Cutoff::ExitUnknown, "? ? ?"),
    ] {
        assert_eq!(
            summary(judged(keys, stdout, ending, cutoff)),
            wanted,
            "{stdout:?}, {ending}, {cutoff:?}"
        );
    }
}

#[test]
fn in_a_timed_case_only_what_is_missing_or_late_is_about_time() {
    for (assertion, wanted) in [
        ("select = '$.stdout', contains = 'later'", "contains*"),
        ("select = '$.stdout.later', equals = 1", "equals*"),
        ("select = '$.stdout.rows[*]', count = 3", "count*"),
        (
            "select = '$.duration_ms', schema = { maximum = 5 }",
            "schema*",
        ),
        ("select = '$.stdout.rows[*]', count = 1", "count"),
        ("select = '$.stdout.key', equals = 'masked'", "equals"),
        ("select = '$.stdout', lacks = 'hunter2'", "lacks"),
        ("select = '$.stdout.key', absent = true", "absent"),
        (
            "select = '$.stdout.key', not = true, matches = 'hunter'",
            "matches",
        ),
    ] {
        let (keys, stdout) = (
            format!("expect = [{{ {assertion} }}]"),
            r#"{"key":"hunter2","rows":[1,2]}"#,
        );
        assert_eq!(
            summary(judged(&keys, stdout, Ending::Exit(0), Cutoff::Hang)),
            wanted,
            "{assertion}"
        );
    }
}

#[test]
fn without_its_stimulus_a_step_is_not_judged() {
    let stop = |key: &str| {
        let keys = format!("{key} = [{{ select = '$.stdout.a', equals = 1, message = 'no a' }}]");
        judged(&keys, "{}", Ending::Exit(7), Cutoff::Hang)
            .of_step
            .unwrap_err()
    };
    assert_eq!(stop("requires"), NoStimulus::Inapplicable("no a".into()));
    assert_eq!(stop("proof"), NoStimulus::Disproved("no a".into()));
}

#[test]
fn a_late_exit_is_too_slow_and_a_wrong_one_stops_the_case() {
    let late = judged("within = '1s'", "", Ending::Exit(0), Cutoff::Hang);
    assert!(late.may_go_on);
    assert_eq!(summary(late), "too-slow*");
    assert!(!judged("", "", Ending::Exit(1), Cutoff::Hang).may_go_on);
}

#[test]
fn an_assertion_that_rests_on_what_parsing_loses_is_not_made() {
    let numbers =
        r#"{"a":123456789012345678901234567890,"b":123456789012345678901234567891,"n":1}"#;
    let twice = r#"{"user":{"key":"hunter2","\u006bey":"***"},"note":"\"n\":{","n":1}"#;
    for (stdout, assertion, wanted) in [
        (
            numbers,
            "select = '$.stdout.a', equals = { select = '$.stdout.b' }",
            "?",
        ),
        (
            numbers,
            "select = '$.stdout.a', not = true, equals = { select = '$.stdout.b' }",
            "?",
        ),
        (
            numbers,
            "select = '$.stdout', lacks = '123456789012345678901234567891'",
            "?",
        ),
        (
            numbers,
            "select = ['$.stdout', \"$['b','a']\"], ordered = 'ascending'",
            "?",
        ),
        (
            numbers,
            "select = '$.stdout.a', schema = { multipleOf = 2 }",
            "?",
        ),
        (numbers, "select = '$.stdout.a', equals = 1", "equals"),
        (numbers, "select = '$.stdout', lacks = 'hunter2'", ""),
        (
            numbers,
            "select = '$.stdout', schema = { required = ['n'] }",
            "",
        ),
        (twice, "select = '$.stdout', lacks = 'hunter2'", "?"),
        (twice, "select = '$.stdout.user.key', equals = '***'", "?"),
        (twice, "select = '$.stdout.n', equals = 1", ""),
        (
            twice,
            "select = '$.text.stdout', lacks = 'hunter2'",
            "lacks",
        ),
    ] {
        let keys = format!("expect = [{{ {assertion} }}]");
        assert_eq!(
            summary(judged(&keys, stdout, Ending::Exit(0), Cutoff::Hang)),
            wanted,
            "{assertion}"
        );
    }
}
