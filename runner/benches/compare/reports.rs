//! Rendering, merging and comparing saved reports, at one size and at ten times that.

use std::path::Path;

use clivet::Report;
use clivet_reports::{CaseReport, Shard, write_json, write_private};

use crate::{
    Result,
    measure::{Run, clivet, interleave, scratch},
    table::{Goal, Table},
};

const SIZES: [usize; 2] = [10_000, 100_000];
const SHARDS: usize = 4;
const OUTPUT: &str =
    r#"{"ok":true,"rows":[{"id":1,"name":"Demo","tags":["a"]}],"meta":{"next":null}}"#;
const JOBS: [(&str, &str); 3] = [
    (
        "all five kinds of report",
        "report new --report json=a --report junit=b --report markdown=c --report html=d --report github=e",
    ),
    ("merging four shards", "report 1 2 3 4 --report json=out"),
    ("`clivet diff`", "diff old new"),
];

pub fn run(table: &mut Table) -> Result<()> {
    let [small, large] = [scratch()?, scratch()?];
    save_reports(small.path(), SIZES[0])?;
    save_reports(large.path(), SIZES[1])?;
    for (job, words) in JOBS {
        let seconds = |folder: &Path, cases: usize| {
            let run = Run::of(clivet().args(words.split(' ')).current_dir(folder), 1)?;
            Ok(run.saying(&format!(" {cases} cases"))?.seconds)
        };
        let [few, many] = interleave([&mut || seconds(small.path(), SIZES[0]), &mut || {
            seconds(large.path(), SIZES[1])
        }])?;
        table.figure("Reports of 10,000 cases", job, &few, "s");
        table.figure(
            "Reports of 10,000 cases",
            "the same, of 100,000",
            &many,
            "s",
        );
        table.goal(
            &format!("10,000 cases: {job}"),
            few.median(),
            Goal::AtMost(1.0),
            "s",
        );
        let growth = many.median() / few.median();
        table.goal(
            "The same, ten times as large",
            growth,
            Goal::AtMost(12.0),
            "x",
        );
    }
    Ok(())
}

/// Copies of two real cases: all pass in `old`, and in `new` a tenth fail, each in its own way.
fn save_reports(folder: &Path, count: usize) -> Result<()> {
    let checked = |output: &str, code| -> Result<Report> {
        let run = Run::of(
            clivet().args(["check", "--json", "--", "echo", output]),
            code,
        )?;
        Ok(serde_json::from_str(&run.output)?)
    };
    let (good, bad) = (
        checked(OUTPUT, 0)?,
        checked(&format!("Loading {OUTPUT}"), 1)?,
    );
    let save = |name: &str, fails: bool, shard: Option<Shard>| {
        let case = |position: usize| {
            let like = if fails && position.is_multiple_of(10) {
                &bad
            } else {
                &good
            };
            let id = format!("group-{}/case-{position}", position / 100);
            let mut case = CaseReport {
                id,
                position,
                ..like.cases[0].clone()
            };
            case.findings
                .iter_mut()
                .for_each(|finding| finding.expected = Some(position.to_string()));
            case
        };
        let ours = |position: &usize| shard.is_none_or(|s| position % s.count == s.index - 1);
        let mut report = Report {
            cases: (0..count).filter(ours).map(case).collect(),
            ..good.clone()
        };
        report.scope.shard = shard;
        report.conclude();
        write_private(folder.join(name), |file| write_json(&report, file))
    };
    save("old", false, None)?;
    save("new", true, None)?;
    for index in 1..=SHARDS {
        save(
            &index.to_string(),
            true,
            Some(Shard {
                index,
                count: SHARDS,
            }),
        )?;
    }
    Ok(())
}
