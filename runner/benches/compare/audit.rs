//! `clivet audit` against what the audited program itself takes, and on a program that prints much.

use std::{fs, path::Path, process::Command};

use crate::{
    Result, cores,
    measure::{RUNS, Run, Samples, clivet, interleave, scratch},
    replay::save_pages,
    table::{Goal, Table},
};

const RECORD: &str = r#"{"id":123456,"name":"a lamp for the desk","tags":["new","sale"],"price":19.5,"stock":{"here":3,"there":0}}"#;

/// The interpreter itself, and not a version manager's script.
fn python() -> Result<String> {
    let mut python = Command::new("python3");
    let path = Run::of(python.args(["-c", "import sys; print(sys.executable)"]), 0)?;
    Ok(path.output.trim().into())
}

/// The audit's seconds, the program's longest wait, the program's CPU seconds and clivet's.
fn audit_pager(python: &str, recording: &Path) -> Result<[f64; 4]> {
    let (folder, logs) = (scratch()?, scratch()?);
    fs::write(
        folder.path().join("pager.py"),
        include_str!("audit/pager.py"),
    )?;
    let log = logs.path().join("runs");
    let mut audit = clivet();
    audit.args(["audit", "--replay"]).arg(recording);
    audit.arg("--allow-write").arg(logs.path());
    audit.args(["--", python, "pager.py"]).arg(&log);
    let run = Run::of(audit.current_dir(&folder), 0)?.saying("3 tries")?;
    let (mut program, mut longest) = (0.0, 0.0);
    for line in fs::read_to_string(log)?.lines() {
        let (cpu, waited) = line.split_once(' ').ok_or("a broken line in the log")?;
        program += cpu.parse::<f64>()?;
        longest = waited.parse::<f64>()?.max(longest);
    }
    Ok([run.seconds, longest, program, run.cpu_seconds - program])
}

pub fn run(table: &mut Table) -> Result<()> {
    let (python, folder) = (python()?, scratch()?);
    for (pages, requests) in [(1, "1 request"), (10, "10 requests"), (400, "400 requests")] {
        let recording = save_pages(folder.path(), pages)?;
        let mut figures: [Samples; 4] = Default::default();
        for _ in 0..RUNS {
            Samples::push_each(&mut figures, audit_pager(&python, &recording)?);
        }
        let work = format!("An audit of {requests}");
        let parts = [
            "from start to exit",
            "the program's longest wait",
            "the program's CPU",
            "clivet's CPU",
        ];
        for (part, samples) in parts.into_iter().zip(&figures) {
            table.figure(&work, part, samples, "s");
        }
        let [whole, longest, program, ours] = figures.map(|samples| samples.median());
        let ratio = whole / longest.max(program / cores() as f64);
        let what = format!("{work}, over its higher floor");
        table.goal(&what, ratio, Goal::AtMost(1.3), "x");
        let what = "clivet's CPU in it, over the Python program's";
        table.goal(what, ours / program, Goal::AtMost(0.1), "x");
    }
    Ok(())
}

pub fn memory(table: &mut Table) -> Result<()> {
    let folder = scratch()?;
    let recording = save_pages(folder.path(), 1)?;
    let records = 100_000_000 / (RECORD.len() + 1);
    let print = format!("printf [; yes '{RECORD},' | head -n {records}; echo '{RECORD}]'");
    let fetch = format!(
        "curl -fsS -m 2 -o /dev/null 'https://api.test/items?page=1&timestamp=1' || exit; {print}"
    );
    let peak = |words: &[&str]| {
        let mut command = clivet();
        command.args(words).arg("--replay").arg(&recording);
        command.args(["--", "sh", "-c", &fetch]);
        Ok(Run::of(command.current_dir(&folder), 0)?.peak_mib)
    };
    let peaks = interleave([&mut || peak(&["audit"]), &mut || {
        peak(&["run", "--suite", "hygiene"])
    }])?;
    let work = "Peak memory on a program that prints 100 MB";
    for (command, peak) in ["`audit`", "`hygiene`"].into_iter().zip(peaks) {
        table.figure(work, command, &peak, "MiB");
        let what = format!("{work}: {command}");
        table.goal(&what, peak.median(), Goal::AtMost(1024.0), "MiB");
    }
    Ok(())
}
