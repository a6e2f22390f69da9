//! Answers from a recording of 10 entries and of 10,000, through the command, the library and the socket.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use clivet_simulator::Recording;
use serde_json::{Value, json};

use crate::{
    Result,
    https::Client,
    measure::{Run, clivet, interleave, scratch},
    server::Server,
    table::{Goal, Table},
};

const FEW: usize = 10;
const MANY: usize = 10_000;
const REQUESTS: usize = 10_000;
const CASES: usize = 100;

/// A recording of the pages of one list. Each request has a time, which a replay does not repeat.
pub fn save_pages(folder: &Path, pages: usize) -> Result<PathBuf> {
    let named = |pairs: &[(&str, &str)]| {
        let pair = |(name, value): &(&str, &str)| json!({ "name": name, "value": value });
        Value::from_iter(pairs.iter().map(pair))
    };
    let entry = |page: usize| {
        let item =
            |id: usize| json!({ "id": id, "name": format!("café {id}"), "tags": ["a", "b"] });
        let items = Value::from_iter((page * 10..page * 10 + 10).map(item));
        let body =
            json!({ "page": page, "items": items, "next": (page < pages).then_some(page + 1) });
        json!({
            "startedDateTime": "2026-01-01T00:00:00Z",
            "time": 12.5,
            "request": {
                "method": "GET",
                "url": format!("https://api.test/items?page={page}&timestamp=1767225600"),
                "headers": named(&[("Accept", "application/json"), ("User-Agent", "pager/1.0"), ("Accept-Encoding", "identity")]),
            },
            "response": {
                "status": 200,
                "headers": named(&[("Content-Type", "application/json"), ("Cache-Control", "no-cache"), ("Server", "nginx"), ("Vary", "Accept")]),
                "content": { "mimeType": "application/json", "text": body.to_string() },
            },
        })
    };
    let har =
        json!({ "log": { "version": "1.2", "entries": Value::from_iter((1..=pages).map(entry)) } });
    let path = folder.join(format!("{pages}.har"));
    fs::write(&path, serde_json::to_vec_pretty(&har)?)?;
    Ok(path)
}

/// The seconds from the start to the first reply, and the microseconds of each later one.
fn serve(recording: &Path, pages: usize, requests: usize) -> Result<(f64, f64)> {
    let began = Instant::now();
    let mut command = clivet();
    command.args(["sim", "--json", "--port", "0", "--replay"]);
    let server = Server::start(command.arg(recording))?;
    let mut connection = Client::new(&server, "api.test:443")?.connect()?;
    let mut ask = |request: usize| {
        let (page, time) = (request % pages + 1, 1_800_000_000 + request);
        let path = format!("/items?page={page}&timestamp={time}");
        connection.get(&path, &format!(r#""page":{page},"#))
    };
    ask(0)?;
    let first = began.elapsed();
    (0..requests).try_for_each(ask)?;
    let each = (began.elapsed() - first).as_secs_f64() / requests as f64;
    Ok((first.as_secs_f64(), each * 1e6))
}

/// A suite whose cases each make one request.
fn save_suite(folder: &Path) -> Result<()> {
    let contract = "format = 1\nname = 'replay'\nrevision = 1\nclause.R-1 = { level = 'must', text = 'It succeeds.' }";
    let case = |id| {
        format!(
            "[[case]]\nid = 'case-{id}'\nclause = 'R-1'\nstep = [{{ run = ['https://api.test/items?page=1&timestamp=1'], exit = 0 }}]\n"
        )
    };
    fs::create_dir(folder.join("cases"))?;
    fs::write(folder.join("contract.toml"), contract)?;
    let cases: String = (0..CASES).map(case).collect();
    Ok(fs::write(folder.join("cases/all.toml"), cases)?)
}

pub fn run(table: &mut Table) -> Result<()> {
    let folder = scratch()?;
    let [few, many] = [FEW, MANY].map(|pages| save_pages(folder.path(), pages));
    let (few, many) = (few?, many?);
    save_suite(folder.path())?;
    let suite = |recording: &Path| {
        let mut run = clivet();
        run.args(["run", "--suite", ".", "--replay"]).arg(recording);
        let run = Run::of(run.args(["--", "curl", "-qfsS"]).current_dir(&folder), 0)?;
        Ok(run.saying(&format!("{CASES} cases"))?.seconds)
    };
    let [
        loaded,
        first,
        small_suite,
        large_suite,
        among_few,
        among_many,
    ] = interleave([
        &mut || {
            let began = Instant::now();
            let recording = Recording::load(&many)?;
            assert_eq!(recording.entries().len(), MANY);
            Ok(began.elapsed().as_secs_f64())
        },
        &mut || Ok(serve(&many, MANY, 1)?.0),
        &mut || suite(&few),
        &mut || suite(&many),
        &mut || Ok(serve(&few, FEW, REQUESTS)?.1),
        &mut || Ok(serve(&many, MANY, REQUESTS)?.1),
    ])?;
    let megabytes = fs::metadata(&many)?.len() / 1_000_000;
    let work = format!("A recording of 10,000 entries ({megabytes} MB)");
    table.figure(&work, "`Recording::load`", &loaded, "s");
    table.figure(&work, "`clivet sim`, to its first reply", &first, "s");
    table.figure(&work, "`clivet run`, 100 cases", &large_suite, "s");
    table.figure(&work, "the same, with 10 entries", &small_suite, "s");
    table.figure(&work, "a request over HTTPS", &among_many, "µs");
    table.figure(&work, "the same, with 10 entries", &among_few, "µs");

    let what = "A recording of 10,000 entries: start to first reply";
    table.goal(what, first.median(), Goal::AtMost(0.2), "s");
    let added = large_suite.median() - small_suite.median();
    let what = "Time that it adds to a suite of 100 cases";
    table.goal(what, added, Goal::AtMost(0.2), "s");
    let what = "A request among 10,000 entries, over one among 10";
    let ratio = among_many.median() / among_few.median();
    table.goal(what, ratio, Goal::AtMost(2.0), "x");
    Ok(())
}
