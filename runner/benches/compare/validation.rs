//! Large outputs under a schema, against ajv. Only clivet also checks framing and duplicate keys.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use crate::{
    Result,
    measure::{Run, Samples, clivet, interleave, scratch},
    peers,
    table::{Goal, Table},
};

const EVENT_SCHEMA: &str = include_str!("event.schema.json");
const STREAM_EVENTS: usize = 1_000_000;
const DOCUMENT_EVENTS: usize = 500_000;
const ONE_BAD_IN: usize = 10_000;

/// A file of events, the schema for it, and what a right judgement of it says.
struct Input<'a> {
    folder: &'a Path,
    mode: &'a str,
    answer: String,
}

pub fn run(table: &mut Table) -> Result<()> {
    let ajv = peers::npm(&["ajv@8.21.0", "ajv-formats@3.0.1"])?.join("ajv.mjs");
    fs::write(&ajv, include_str!("ajv.mjs"))?;
    let folder = scratch()?;

    let stream = write_stream(folder.path())?;
    let (ratio, memory) = stream.compare("200 MB of JSONL", &ajv, table)?;
    table.goal("JSONL speed, over ajv's", ratio, Goal::AtLeast(3.0), "x");
    table.goal("JSONL memory, 200 MB", memory, Goal::AtMost(64.0), "MiB");
    let long = stream.check(10)?.saying(&bad_records(10))?.peak_mib;
    let what = "JSONL memory, 2 GB (one run)";
    table.goal(what, long, Goal::AtMost(64.0), "MiB");

    let document = write_document(folder.path())?;
    let (ratio, _) = document.compare("A document of 100 MB", &ajv, table)?;
    table.goal("Document speed, over ajv's", ratio, Goal::AtLeast(2.0), "x");
    Ok(())
}

impl Input<'_> {
    fn check(&self, copies: usize) -> Result<Run> {
        let mut check = clivet();
        check.args(["check", "--mode", self.mode, "--schema", "schema.json"]);
        check.args(["--", "cat"]).args(vec!["events"; copies]);
        Run::of(check.current_dir(self.folder), 1)
    }

    /// Gives clivet's speed over ajv's, and its peak memory.
    fn compare(&self, work: &str, ajv: &Path, table: &mut Table) -> Result<(f64, f64)> {
        let megabytes = fs::metadata(self.folder.join("events"))?.len() as f64 / 1e6;
        let speed = |run: Run, memory: &mut Samples| {
            memory.push(run.peak_mib);
            Ok(megabytes / run.saying(&self.answer)?.seconds)
        };
        let mut node = Command::new("node");
        node.arg(ajv).args([self.mode, "schema.json", "events"]);
        node.current_dir(self.folder);
        let (mut our_memory, mut their_memory) = Default::default();
        let [ours, theirs] =
            interleave([&mut || speed(self.check(1)?, &mut our_memory), &mut || {
                speed(Run::of(&mut node, 0)?, &mut their_memory)
            }])?;
        table.figure(work, "clivet", &ours, "MB/s");
        table.figure(work, "ajv 8.21.0", &theirs, "MB/s");
        table.figure(work, "clivet, peak memory", &our_memory, "MiB");
        table.figure(work, "ajv, peak memory", &their_memory, "MiB");
        Ok((ours.median() / theirs.median(), our_memory.median()))
    }
}

fn bad_records(copies: usize) -> String {
    let count = copies * STREAM_EVENTS / ONE_BAD_IN;
    format!("({count} records do not match)")
}

fn write_stream(folder: &Path) -> Result<Input<'_>> {
    fs::write(folder.join("schema.json"), EVENT_SCHEMA)?;
    let mut file = BufWriter::new(File::create(folder.join("events"))?);
    for seq in 1..=STREAM_EVENTS {
        writeln!(file, "{}", event(seq, seq % ONE_BAD_IN == 0))?;
    }
    file.into_inner()?.sync_all()?;
    let (mode, answer) = ("jsonl", bad_records(1));
    Ok(Input {
        folder,
        mode,
        answer,
    })
}

/// Only the last event is bad, so that no validator can stop early.
fn write_document(folder: &Path) -> Result<Input<'_>> {
    let mut item: Value = serde_json::from_str(EVENT_SCHEMA)?;
    let draft = item.as_object_mut().and_then(|item| item.remove("$schema"));
    let schema = json!({"$schema": draft, "type": "array", "items": item});
    fs::write(folder.join("schema.json"), schema.to_string())?;
    let mut file = BufWriter::new(File::create(folder.join("events"))?);
    write!(file, "[")?;
    for seq in 0..DOCUMENT_EVENTS {
        write!(file, "{},", event(seq, false))?;
    }
    writeln!(file, "{}]", event(DOCUMENT_EVENTS, true))?;
    file.into_inner()?.sync_all()?;
    let (mode, answer) = ("json", format!("/{DOCUMENT_EVENTS}/time does not match"));
    Ok(Input {
        folder,
        mode,
        answer,
    })
}

/// About 200 bytes. A bad one is bad only to a validator that asserts formats.
fn event(seq: usize, bad: bool) -> String {
    let kind = ["started", "stopped", "progress"][seq % 3];
    let month = if bad { 13 } else { 1 + seq % 12 };
    let time = format!(
        "2026-{month:02}-14T09:{:02}:{:02}Z",
        seq / 60 % 60,
        seq % 60
    );
    let id = seq.wrapping_mul(2_654_435_761) as u32;
    let data = format!(
        r#"{{"name":"Example Quest {}","path":"/media/games/console/quests/{id:08x}.bin","done":0.{:02},"tags":["us","rev1"]}}"#,
        seq % 9973,
        seq % 100
    );
    format!(r#"{{"seq":{seq},"time":"{time}","type":"{kind}","id":"evt-{id:08x}","data":{data}}}"#)
}
