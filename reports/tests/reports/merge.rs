use clivet_reports::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sample::*;

fn merged(reports: Vec<Report>) -> Result<Report, String> {
    let names = (1..).map(|n| format!("r{n}.json"));
    merge(names.zip(reports).collect()).map_err(|error| error.to_string())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn shards_merge_into_the_whole_run_and_none_fails_without_it(
        kinds in prop::collection::vec((0..9, "[AB]"), 1..8), count in 1..5usize, strict: bool, excuse: bool,
    ) {
        let cases = kinds.iter().enumerate().map(|(n, (kind, clause))| {
            let (id, clauses) = (&format!("case/{n}"), &[clause.as_str()]);
            match kind {
                0 => failing(id, clauses),
                1 => warning(id, clauses),
                2 => unjudged(id, clauses, CaseStatus::Skip),
                3 => unjudged(id, clauses, CaseStatus::Inconclusive),
                _ => passing(id, clauses),
            }
        });
        let whole = changed(report(cases), |report| {
            report.strict = strict;
            report.known.extend(excuse.then(|| known("case/*", Some("A"), kinds.len())));
        });
        let shards: Vec<_> = (1..=count).rev().map(|index| shard(&whole, index, count)).collect();
        prop_assert!(whole.exit_code() == 1 || shards.iter().all(|shard| shard.exit_code() != 1));
        prop_assert_eq!(merged(shards), Ok(whole));
    }
}

#[test]
fn reports_that_are_not_one_run_are_refused() {
    let whole = report([passing("a", &["A"]), passing("b", &["A"])]);
    let second =
        |change: fn(&mut Report)| vec![shard(&whole, 1, 2), changed(shard(&whole, 2, 2), change)];
    for (reports, complaint) in [
        (
            vec![shard(&whole, 2, 4), shard(&whole, 4, 4)],
            "missing: shard 1/4, 3/4",
        ),
        (vec![shard(&whole, 1, 2)], "missing: shard 2/2"),
        (
            vec![shard(&whole, 1, 2), shard(&whole, 1, 2)],
            "r1.json and r2.json are both shard 1/2",
        ),
        (
            vec![shard(&whole, 1, 2), shard(&whole, 2, 3)],
            "number of shards",
        ),
        (vec![whole.clone(), whole.clone()], "r1.json is not a shard"),
        (
            second(|r| r.program.digest = Some("d2".into())),
            "their program",
        ),
        (
            second(|r| r.program.command.push("--other".into())),
            "their program",
        ),
        (second(|r| r.suite.digest.clear()), "their suite"),
        (second(|r| r.known.push(known("a", None, 1))), "[[known]]"),
        (
            second(|r| r.cases[0].id = "a".into()),
            "the case a is in two shards",
        ),
    ] {
        let error = merged(reports).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
    assert_eq!(
        merged(second(|r| r.program.command[0] = "/b/acme".into())),
        Ok(whole)
    );
}
