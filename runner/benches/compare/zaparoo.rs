//! The whole Zaparoo suite, against the least time that overlapping its cases could take.

use std::{env, fs, path};

use clivet_reports::Report;

use crate::{
    Result, cores,
    measure::{RUNS, Run, Samples, clivet, scratch},
    table::{Goal, Table},
};

pub fn run(table: &mut Table) -> Result<()> {
    let folder = scratch()?;
    let target = Run::of(clivet().args(["reference", "zaparoo", "--target"]), 0)?;
    fs::write(folder.path().join("clivet.toml"), target.output)?;
    let other = env::var_os("CLIVET_BENCH_TARGET")
        .map(path::absolute)
        .transpose()?;
    let suite = |filter: &[&str]| {
        let mut run = clivet();
        run.args(["run", "--report", "json=report.json"])
            .args(filter);
        if let Some(target) = &other {
            run.arg("--target").arg(target);
        }
        Run::of(run.current_dir(&folder), 0)
    };

    let [mut wall, mut cpu, mut alone]: [Samples; 3] = Default::default();
    for _ in 0..RUNS {
        let whole = suite(&[])?;
        wall.push(whole.seconds);
        cpu.push(whole.cpu_seconds / cores() as f64);
        let report = Report::load(folder.path().join("report.json"))?;
        let longest = report.cases.iter().max_by_key(|case| case.duration_ms);
        alone.push(suite(&["--case", &longest.ok_or("no case ran")?.id])?.seconds);
    }

    let work = match other {
        Some(_) => "The Zaparoo suite on the given target",
        None => "The Zaparoo suite on its reference CLI",
    };
    table.figure(work, "clivet", &wall, "s");
    table.figure(work, "floor: its longest case, alone", &alone, "s");
    table.figure(work, "floor: its CPU time over the cores", &cpu, "s");
    let ratio = wall.median() / alone.median().max(cpu.median());
    let what = "The Zaparoo suite's time, over its higher floor";
    table.goal(what, ratio, Goal::AtMost(1.5), "x");
    Ok(())
}
