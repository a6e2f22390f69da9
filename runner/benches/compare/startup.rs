//! What `clivet check` adds to the run of a program that does nothing.

use std::process::Command;

use crate::{
    Result,
    measure::{Run, Samples, clivet, interleave},
    table::{Goal, Table},
};

const STARTS: usize = 40;

pub fn run(table: &mut Table) -> Result<()> {
    let [checked, bare] = interleave([
        // `true` prints no document, so this times a violation and its report.
        &mut || milliseconds(clivet().args(["check", "--", "true"]), 1),
        &mut || milliseconds(&mut Command::new("true"), 0),
    ])?;
    let work = "One run of `true`";
    table.figure(work, "`clivet check -- true`", &checked, "ms");
    table.figure(work, "the bare program", &bare, "ms");
    let added = checked.median() - bare.median();
    table.goal("Time that `check` adds", added, Goal::AtMost(5.0), "ms");
    Ok(())
}

fn milliseconds(command: &mut Command, code: i32) -> Result<f64> {
    let mut starts = Samples::default();
    for _ in 0..STARTS {
        starts.push(Run::of(command, code)?.seconds * 1e3);
    }
    Ok(starts.median())
}
