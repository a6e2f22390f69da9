//! HTTPS through `clivet sim --intercept` to a real server, against other intercepting proxies.

mod origin;

use std::{fs, io, process::Command, time::Instant};

use self::origin::{LARGE_BYTES, Origin, SMALL};
use crate::{
    Result,
    https::Client,
    measure::{RUNS, Run, Samples, clivet},
    peers,
    server::Server,
    table::{Goal, Table},
};

const CONNECTIONS: usize = 16;
const ROUNDS: usize = 200;
const NEW_CONNECTIONS: usize = 100;

/// What is measured of every proxy: the work, and its unit.
const MEASURES: [(&str, &str); 6] = [
    ("Proxy: start to first HTTPS reply, with a new CA", "ms"),
    ("Proxy: CPU until then", "ms"),
    ("Proxy: CPU for a request, 16 kept connections", "µs"),
    ("Proxy: CPU for a request on a new connection", "µs"),
    ("Proxy: CPU for a body of 1 GiB", "s"),
    ("Proxy: peak memory after all of that", "MiB"),
];

type Start = fn(&Origin) -> Result<Server>;

const PROXIES: [(&str, Start); 3] = [
    ("`clivet sim --intercept --json`", simulator),
    ("mitmproxy 12.3.2", mitmproxy),
    ("mockttp 4.7.0", mockttp),
];

fn simulator(origin: &Origin) -> Result<Server> {
    let mut command = clivet();
    command.args(["sim", "--json", "--port", "0", "--intercept", "--upstream"]);
    command.arg(format!("https://{}", origin.host));
    // Each proxy trusts this one authority, and none reads the system's.
    command.env_remove("SSL_CERT_DIR");
    Server::start(command.env("SSL_CERT_FILE", &origin.ca))
}

fn mitmproxy(origin: &Origin) -> Result<Server> {
    let installed = peers::installed("mitmproxy@12.3.2", |folder| {
        Run::of(Command::new("python3").args(["-m", "venv"]).arg(folder), 0)?;
        let mut pip = Command::new(folder.join("bin/pip"));
        Run::of(pip.args(["install", "mitmproxy==12.3.2"]), 0)
    })?;
    let empty = tempfile::tempdir_in(&origin.folder)?.keep();
    let mut server = Server::start_on_a_port(|port| {
        let mut command = Command::new(installed.join("bin/mitmdump"));
        command.args(["-q", "--listen-host", "127.0.0.1", "-p", &port.to_string()]);
        for setting in [
            format!("confdir={}", empty.display()),
            format!("ssl_verify_upstream_trusted_ca={}", origin.ca),
            "stream_large_bodies=1m".into(),
        ] {
            command.args(["--set", &setting]);
        }
        Ok(command)
    })?;
    server.ca = Some(format!("{}/mitmproxy-ca-cert.pem", empty.display()));
    Ok(server)
}

fn mockttp(origin: &Origin) -> Result<Server> {
    let script = peers::npm(&["mockttp@4.7.0"])?.join("proxy.mjs");
    fs::write(&script, include_str!("interception/mockttp_proxy.mjs"))?;
    let mut node = Command::new("node");
    node.arg(script).arg(origin.folder.path().join("mockttp"));
    Server::start(node.env("NODE_EXTRA_CA_CERTS", &origin.ca))
}

/// The CPU that `server` spends on a request on a kept connection, on a new one, and on the large body.
fn steady_costs(server: &Server, client: &Client) -> Result<[f64; 3]> {
    let connect = |_| {
        let mut connection = client.connect()?;
        connection.get("/small", SMALL).map(|()| connection)
    };
    let mut crowd = (0..CONNECTIONS).map(connect).collect::<Result<Vec<_>>>()?;
    let mut round = |_| {
        crowd.iter_mut().try_for_each(|it| it.send("/small"))?;
        crowd.iter_mut().try_for_each(|it| it.receive_text(SMALL))
    };
    let kept = server.cost_of(|| (0..ROUNDS).try_for_each(&mut round))?;
    let new = server.cost_of(|| (0..NEW_CONNECTIONS).try_for_each(|n| connect(n).map(drop)))?;
    let large = server.cost_of(|| {
        let mut connection = client.connect()?;
        connection.send("/large")?;
        match connection.receive(&mut io::sink())? {
            LARGE_BYTES => Ok(()),
            length => Err(format!("the large body had {length} bytes").into()),
        }
    })?;
    Ok([
        kept * 1e6 / (ROUNDS * CONNECTIONS) as f64,
        new * 1e6 / NEW_CONNECTIONS as f64,
        large,
    ])
}

fn measure(start: Start, origin: &Origin) -> Result<[f64; 6]> {
    let began = Instant::now();
    let proxy = start(origin)?;
    let client = Client::new(&proxy, &origin.host)?;
    client.connect()?.get("/small", SMALL)?;
    let (first, cpu) = (began.elapsed().as_secs_f64(), proxy.cpu_seconds()?);
    let [kept, new, large] = steady_costs(&proxy, &client)?;
    let peak = proxy.memory_mib("VmHWM:")?;
    Ok([first * 1e3, cpu * 1e3, kept, new, large, peak])
}

pub fn run(table: &mut Table) -> Result<()> {
    let origin = Origin::start()?;
    let direct = Client::new(&origin.server, &origin.host)?;
    // The first start of a peer installs it.
    for (_, start) in PROXIES {
        start(&origin)?;
    }
    let mut figures: [[Samples; 6]; 3] = Default::default();
    let mut floor: [Samples; 3] = Default::default();
    for _ in 0..RUNS {
        for ((_, start), figures) in PROXIES.into_iter().zip(&mut figures) {
            Samples::push_each(figures, measure(start, &origin)?);
        }
        Samples::push_each(&mut floor, steady_costs(&origin.server, &direct)?);
    }
    for (index, (work, unit)) in MEASURES.into_iter().enumerate() {
        for ((name, _), figures) in PROXIES.iter().zip(&figures) {
            table.figure(work, name, &figures[index], unit);
        }
        if let Some(floor) = index.checked_sub(2).and_then(|index| floor.get(index)) {
            table.figure(work, "the floor: nginx alone", floor, unit);
        }
    }
    let ours = |index: usize| figures[0][index].median();
    table.goal(MEASURES[0].0, ours(0), Goal::AtMost(10.0), "ms");
    for (index, work, least) in [
        (1, "until then", 100.0),
        (2, "for a request on a kept connection", 15.0),
        (3, "for a request on a new connection", 10.0),
        (4, "for a body of 1 GiB, streamed", 2.0),
    ] {
        let ratio = figures[1][index].median() / ours(index);
        let what = format!("mitmproxy's CPU {work}, over clivet's");
        table.goal(&what, ratio, Goal::AtLeast(least), "x");
    }
    table.goal(MEASURES[5].0, ours(5), Goal::AtMost(32.0), "MiB");
    Ok(())
}
