use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn product(stdout: &str) -> Product {
    Product {
        stdout: Part::new(stdout.as_bytes()),
        ..Product::default()
    }
}

fn baseline(runs: &[&str]) -> Baseline {
    let mut baseline = Baseline::default();
    runs.iter()
        .for_each(|run| baseline.add(&product(run).into(), ""));
    baseline
}

fn summary_of(runs: &[&str], stdout: &str) -> Option<String> {
    baseline(runs)
        .difference(&product(stdout))
        .map(|difference| difference.summary)
}

#[test]
fn a_time_is_left_open_and_the_count_beside_it_is_not() {
    let runs = ["got 4 items in 12ms\n", "got 4 items in 1.2s\n"];
    assert_eq!(summary_of(&runs, "got 4 items in 2.07s\n"), None);
    assert!(summary_of(&runs, "got 2 items in 12ms\n").is_some());
}

#[test]
fn ids_are_left_open_as_values_and_as_keys() {
    let runs = [
        r#"{"run":"a1f","by":{"x17":"lamp"}}"#,
        r#"{"run":"fee","by":{"y92":"lamp"}}"#,
    ];
    assert_eq!(
        summary_of(&runs, r#"{"by":{"z3":"lamp"},"run":"77"}"#),
        None
    );
    assert!(summary_of(&runs, r#"{"run":"a1f","by":{"x17":"desk"}}"#).is_some());
}

#[test]
fn a_lost_item_is_counted() {
    let summary = summary_of(&[r#"{"items":[1,2,3]}"#], r#"{"items":[1,2]}"#);
    assert_eq!(summary.as_deref(), Some("printed 2 of 3 items"));
}

#[test]
fn order_counts_only_where_it_never_varied() {
    assert!(summary_of(&["a\nb\nc\n"], "c\nb\na\n").is_some());
    assert_eq!(summary_of(&["a\nb\nc\n", "b\na\nc\n"], "c\nb\na\n"), None);
}

#[test]
fn progress_lines_may_come_in_any_number() {
    let runs = ["10% done\nlamp\n", "40% done\n90% done\nlamp\n"];
    assert_eq!(
        summary_of(&runs, "1% done\n2% done\n3% done\n4% done\nlamp\n"),
        None
    );
    assert!(summary_of(&runs, "10% done\n").is_some());
}

#[test]
fn ages_and_counts_of_attempts_are_never_compared() {
    assert_eq!(
        summary_of(
            &["lamp, a minute ago (1 attempt)\n"],
            "lamp, about 2 minutes ago (3 attempts)\n"
        ),
        None
    );
    assert_eq!(
        summary_of(&[r#"{"n":1,"retries":0}"#], r#"{"n":1,"retries":2}"#),
        None
    );
    assert!(summary_of(&[r#"{"entries":1}"#], r#"{"entries":2}"#).is_some());
}

#[test]
fn a_notice_only_adds_and_a_repeated_item_does_not() {
    let only_adds = |runs, stdout| {
        baseline(runs)
            .difference(&product(stdout))
            .unwrap()
            .only_adds
    };
    assert!(only_adds(&["lamp\n"], "retrying\nlamp\n"));
    assert!(only_adds(
        &[r#"{"a":[1],"notes":[]}"#],
        r#"{"a":[1],"notes":["slow"]}"#
    ));
    assert!(!only_adds(&["[1,2]"], "[1,2,2]"));
    assert!(!only_adds(&["[1,2]"], "retrying\n[1,2]"));
}

#[test]
fn files_are_part_of_the_result_whatever_time_is_in_their_names() {
    let wrote = |name: &str, bytes: &[u8]| Product {
        files: [(name.into(), Part::new(bytes))].into(),
        ..Product::default()
    };
    let mut healthy = Baseline::default();
    healthy.add(&wrote("dump-1200.bin", b"\xff\x00\x01").into(), "");
    healthy.add(&wrote("dump-1201.bin", b"\xff\x00\x01").into(), "");
    assert!(
        healthy
            .difference(&wrote("dump-1207.bin", b"\xff\x00\x01"))
            .is_none()
    );
    assert!(
        healthy
            .difference(&wrote("dump-1207.bin", b"\xff\x00"))
            .is_some()
    );
    assert!(healthy.difference(&Product::default()).is_some());
}

#[test]
fn a_log_may_tell_of_a_retry_and_a_download_may_not() {
    let only_adds = |name: &str| {
        let wrote = |text: &str| Product {
            files: [(name.into(), Part::new(text.as_bytes()))].into(),
            ..Product::default()
        };
        let mut healthy = Baseline::default();
        healthy.add(&wrote("{\"try\":1}\n").into(), "");
        healthy
            .difference(&wrote("{\"try\":0}\n{\"try\":2}\n"))
            .unwrap()
            .only_adds
    };
    assert!(only_adds("trace.jsonl") && !only_adds("catalog.jsonl"));
}

#[test]
fn output_with_nothing_steady_cannot_be_compared() {
    assert!(!baseline(&["red\n", "green and blue\n"]).is_comparable());
}

#[test]
fn only_a_new_word_on_stderr_is_news() {
    let mut healthy = Baseline::default();
    healthy.add(&Arc::default(), "12:00:01 fetched 4 items");
    assert!(!healthy.is_news("12:00:09 fetched 2 items"));
    assert!(healthy.is_news("12:00:09 page failed"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn fresh_noise_fits_and_a_lost_line_does_not(
        names in prop::collection::hash_set("[a-z]{3,8}", 1..6),
        noise in prop::collection::hash_set("[a-zA-Z0-9]{8}", 24),
        lost in any::<prop::sample::Index>(),
    ) {
        let noise: Vec<&String> = noise.iter().collect();
        let run = |index: usize| -> Vec<String> {
            names.iter().zip(&noise[index * 6..]).map(|(name, id)| format!("{name} is at /tmp/{id}\n")).collect()
        };
        let healthy = baseline(&[&run(0).concat(), &run(1).concat(), &run(2).concat()]);
        let mut lines = run(3);
        prop_assert!(healthy.difference(&product(&lines.concat())).is_none());
        lines.remove(lost.index(lines.len()));
        prop_assert!(healthy.difference(&product(&lines.concat())).is_some());
    }
}
