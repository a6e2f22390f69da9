//! How often each built-in suite starts its program. On Python or Node, that is the whole cost of a suite.

use std::fs;

use clivet_suites::Suite;

use crate::{
    Result,
    measure::{Run, clivet, scratch},
    table::{Goal, Table},
};

/// Each suite, with its starts in release 0.1.0. The goal is a third fewer.
const SUITES: [(&str, u32); 4] = [
    ("zaparoo", 488),
    ("zap", 310),
    ("respire", 565),
    ("agent-comms", 1072),
];

pub fn run(table: &mut Table) -> Result<()> {
    for (suite, released) in SUITES {
        let folder = scratch()?;
        let log = folder.path().join("starts");
        let target = Run::of(clivet().args(["reference", suite, "--target"]), 0)?;
        let mut target: toml::Table = target.output.parse()?;
        let counter = format!(r#"echo >> '{}'; exec "$0" "$@""#, log.display());
        let command = target.get_mut("command").and_then(|it| it.as_array_mut());
        let words = ["/bin/sh", "-c", &counter].map(Into::into);
        command.ok_or("no command")?.splice(..0, words);
        fs::write(folder.path().join("clivet.toml"), target.to_string())?;
        let mut run = clivet();
        let is_guarded = Suite::load(suite)?.contract.guard;
        run.arg("run").args(is_guarded.then_some("--no-guard"));
        Run::of(run.current_dir(&folder), 0)?;
        let (starts, most) = (fs::metadata(log)?.len(), released * 2 / 3);
        let what = format!("Program starts in the suite `{suite}`");
        table.goal(&what, starts as f64, Goal::AtMost(most.into()), "starts");
    }
    Ok(())
}
