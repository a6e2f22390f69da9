//! `clivet sim --json`, printing its journal, against WebSocket servers that keep none.

mod client;
pub mod floor;

use std::{
    env, fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::json;

use self::client::Client;
use crate::{
    Result,
    measure::{RUNS, Run, Samples, clivet},
    peers,
    server::Server,
    table::{Goal, Table},
};

const CLIVET: &str = "`clivet sim --json`";
const HEALTHY: &str = r#""status":"ok""#;
const ECHOED: &str = r#""method":"health""#;
const CONNECTIONS: usize = 64;
const CALLS: usize = 100_000;
const DELAY: Duration = Duration::from_millis(10);

/// What is measured of every server: the work, and its unit.
const MEASURES: [(&str, &str); 6] = [
    ("Simulator: start to first reply", "ms"),
    ("Simulator: round trips, 1 connection", "a second"),
    ("Simulator: round trips, 64 connections", "a second"),
    ("Simulator: CPU for a call, 64 connections", "µs"),
    ("Simulator: memory after 100,000 calls", "MiB"),
    (
        "Simulator: the same, without pages mapped from files",
        "MiB",
    ),
];

struct Peer {
    name: &'static str,
    command: Command,
    /// What a right reply holds.
    answer: &'static str,
    figures: [Samples; 6],
}

fn simulator(script: Option<&Path>) -> Command {
    let mut command = clivet();
    command.args(["sim", "--json", "--port", "0"]);
    command.args(
        script
            .iter()
            .flat_map(|script| [Path::new("--script"), script]),
    );
    command
}

/// Runs a script from the folder in which its library is installed.
fn scripted(interpreter: &str, script: &Path, source: &str) -> Result<Command> {
    fs::write(script, source)?;
    let mut command = Command::new(interpreter);
    command.arg(script);
    Ok(command)
}

fn contenders() -> Result<[Peer; 5]> {
    let (ws, mockttp) = (peers::npm(&["ws@8.23.0"])?, peers::npm(&["mockttp@4.7.0"])?);
    let websockets = peers::installed("websockets@17.4", |folder| {
        Run::of(
            Command::new("python3")
                .args(["-m", "pip", "install", "websockets==17.4", "--target"])
                .arg(folder),
            0,
        )
    })?;
    let mut echo = Command::new(env::current_exe()?);
    echo.arg(floor::FLAG);
    let peers = [
        (CLIVET, simulator(None), HEALTHY),
        (
            "ws 8.23.0",
            scripted(
                "node",
                &ws.join("server.mjs"),
                include_str!("simulator/ws.mjs"),
            )?,
            HEALTHY,
        ),
        (
            "websockets 17.4",
            scripted(
                "python3",
                &websockets.join("server.py"),
                include_str!("simulator/websockets_server.py"),
            )?,
            HEALTHY,
        ),
        (
            "mockttp 4.7.0, echoing",
            scripted(
                "node",
                &mockttp.join("server.mjs"),
                include_str!("simulator/mockttp.mjs"),
            )?,
            ECHOED,
        ),
        ("the floor: a tokio-tungstenite echo", echo, ECHOED),
    ];
    Ok(peers.map(|(name, command, answer)| Peer {
        name,
        command,
        answer,
        figures: Default::default(),
    }))
}

impl Peer {
    fn measure(&mut self) -> Result<()> {
        let began = Instant::now();
        let server = Server::start(&mut self.command)?;
        let connect = || Client::connect(&server.address, "health", json!({}), self.answer);
        connect()?.call()?;
        let start = began.elapsed().as_secs_f64() * 1e3;
        let mut crowd = (0..CONNECTIONS)
            .map(|_| connect())
            .collect::<Result<Vec<_>>>()?;
        let idle = server.cpu_seconds()?;
        let together = client::rate(&mut crowd, CALLS)?;
        let (cpu, memory) = (
            (server.cpu_seconds()? - idle) * 1e6 / CALLS as f64,
            server.memory_mib("VmRSS:")?,
        );
        let private = server.memory_mib("RssAnon:")?;
        let alone = client::rate(&mut crowd[..1], CALLS / 10)?;
        let figures = [start, alone, together, cpu, memory, private];
        Samples::push_each(&mut self.figures, figures);
        Ok(())
    }
}

pub fn run(table: &mut Table) -> Result<()> {
    let mut peers = contenders()?;
    for _ in 0..RUNS {
        peers.iter_mut().try_for_each(Peer::measure)?;
    }
    for (index, (work, unit)) in MEASURES.into_iter().enumerate() {
        peers
            .iter()
            .for_each(|peer| table.figure(work, peer.name, &peer.figures[index], unit));
    }
    let over_ws =
        |index: usize| peers[0].figures[index].median() / peers[1].figures[index].median();
    table.goal(
        "Simulator round trips at 64 connections, over ws's",
        over_ws(2),
        Goal::AtLeast(2.0),
        "x",
    );
    table.goal(
        "Simulator CPU for a call, over ws's",
        over_ws(3),
        Goal::AtMost(0.5),
        "x",
    );
    table.goal(
        "Simulator CPU for a call, over the echo's",
        peers[0].figures[3].median() / peers[4].figures[3].median(),
        Goal::AtMost(1.2),
        "x",
    );
    table.goal(
        "Simulator cold start, over ws's",
        over_ws(0),
        Goal::AtMost(0.1),
        "x",
    );
    table.goal(
        "Simulator memory, over ws's",
        over_ws(4),
        Goal::AtMost(0.2),
        "x",
    );
    Ok(())
}

fn start_with(script: &str) -> Result<Server> {
    // The file outlives this call, as the device watches it.
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("device.toml");
    fs::write(&path, script)?;
    Server::start(&mut simulator(Some(&path)))
}

/// How much later than scripted a client gets a delayed reply.
pub fn delays(table: &mut Table) -> Result<()> {
    let server = start_with(&format!("fault = [{{ on = 'call', delay = '{DELAY:?}' }}]"))?;
    let mut client = Client::connect(&server.address, "health", json!({}), HEALTHY)?;
    let mut percentiles = Samples::default();
    for _ in 0..RUNS {
        let late = |_| {
            Ok(client
                .call()?
                .checked_sub(DELAY)
                .ok_or("a reply came early")?)
        };
        let mut lateness = (0..200).map(late).collect::<Result<Vec<_>>>()?;
        lateness.sort();
        percentiles.push(lateness[197].as_secs_f64() * 1e3);
    }
    table.figure(
        "Simulator: lateness of a 10 ms delay, 99th percentile",
        CLIVET,
        &percentiles,
        "ms",
    );
    table.goal(
        "Scripted delay, late by (99th percentile)",
        percentiles.median(),
        Goal::AtMost(3.0),
        "ms",
    );
    Ok(())
}

pub fn search(table: &mut Table) -> Result<()> {
    let server = start_with("library = { games = 100000 }")?;
    let full = r#""total":100"#;
    let calls = [
        ("no search: `health`", "health", json!({}), HEALTHY),
        (
            "a common word, 100 results",
            "media.search",
            json!({ "query": "dragon" }),
            full,
        ),
        (
            "the same, sorted by name",
            "media.search",
            json!({ "query": "dragon", "sort": "name-desc" }),
            full,
        ),
        (
            "three words, 1 result",
            "media.search",
            json!({ "query": "velvet wizard adventure" }),
            r#""total":1}"#,
        ),
        (
            "two common words, no result",
            "media.search",
            json!({ "query": "dragon wizard" }),
            r#""total":0"#,
        ),
        (
            "one system, 100 results",
            "media.search",
            json!({ "systems": ["SNES"] }),
            full,
        ),
    ];
    let mut times: [Samples; 6] = Default::default();
    for _ in 0..RUNS {
        for ((_, method, params, answer), times) in calls.iter().zip(&mut times) {
            let client = Client::connect(&server.address, method, params.clone(), answer)?;
            times.push(1e6 / client::rate(&mut [client], 2000)?);
        }
    }
    for ((name, ..), times) in calls.iter().zip(&times) {
        table.figure("Simulator: a search of 100,000 media", name, times, "µs");
    }
    let slowest = times.iter().map(Samples::median).fold(0.0, f64::max);
    table.goal(
        "Slowest search of 100,000 media, over an empty call",
        slowest / times[0].median(),
        Goal::AtMost(10.0),
        "x",
    );
    Ok(())
}
