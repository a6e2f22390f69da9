//! `clivet sim`, as a user runs it.

#[path = "../support/mod.rs"]
mod support;

mod runtimes;

use std::{
    io::{BufRead, BufReader, Lines, Write},
    net::{TcpListener, TcpStream},
    process::{Child, ChildStdout, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use support::Folder;

struct Sim {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    address: String,
    first: Value,
}

impl Sim {
    fn start(folder: &Folder, args: &[&str]) -> Self {
        Self::start_with(folder, args, &[])
    }

    fn start_with(folder: &Folder, args: &[&str], env: &[(&str, &str)]) -> Self {
        let mut command = folder.command("clivet");
        command.envs(env.iter().copied());
        command.args(["sim", "--json", "--port", "0"]).args(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let first: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(first["event"], "listening");
        Self {
            child,
            lines,
            address: first["address"].as_str().unwrap().into(),
            first,
        }
    }

    fn next(&mut self, event: &str) -> Value {
        let mut entries = self
            .lines
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        entries.find(|entry| entry["event"] == event).unwrap()
    }

    fn type_in(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Runs a shell line with the variables that send a program through the simulator, and gives its stdout.
    fn through(&self, folder: &Folder, line: &str) -> String {
        let variables = self.first["env"].as_object().unwrap().iter();
        let mut shell = folder.command("sh");
        shell.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
        let output = shell.args(["-c", line]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_ours = |line: &str| clivet_simulator::is_runtime_notice(line.as_bytes());
        assert!(
            output.status.success() && stderr.lines().all(is_ours),
            "{line}: {stderr}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn status(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
            .unwrap();
        std::io::read_to_string(stream).unwrap()[9..12].into()
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            kill_process(Pid::from_child(&self.child), Signal::TERM).ok();
            self.child.wait().ok();
        }
    }
}

#[test]
fn it_is_steered_from_stdin_and_outlives_it() {
    let mut sim = Sim::start(&Folder::new(), &["--remote"]);
    assert!(sim.address.starts_with("127.0.0.1:"));
    assert_eq!(sim.status("/run/x"), "403");
    sim.type_in("tap @SNES/Demo");
    assert_eq!(sim.next("state")["media"], "/roms/SNES/Demo.sfc");
    sim.type_in("set remot = false\nset fault = [{ on = 'upgrade', status = 429 }]\nset remote = false\njournal");
    assert_eq!(sim.next("journal")["entries"][1]["path"], "/run/x");
    drop(sim.child.stdin.take());
    assert_eq!(sim.status("/run/x"), "200");
    kill_process(Pid::from_child(&sim.child), Signal::TERM).unwrap();
    assert_eq!(
        sim.next("unfired")["text"],
        "fault 1 (status 429 on upgrade) never fired"
    );
    assert!(sim.child.wait().unwrap().success());
    let complaint: Value = serde_json::from_reader(sim.child.stderr.take().unwrap()).unwrap();
    assert!(
        complaint["error"].as_str().unwrap().contains("`remote`"),
        "{complaint}"
    );
}

#[test]
fn an_edited_script_replaces_the_old_one_whole() {
    let folder = Folder::new();
    folder.write("device.toml", "core = false\nroute = [{ path = '/old' }]");
    let mut sim = Sim::start(&folder, &["--script", "device.toml"]);
    assert_eq!(
        ["/old", "/health"].map(|path| sim.status(path)),
        ["200", "404"]
    );
    folder.write("device.toml", "seed = 1");
    assert_eq!(
        sim.next("done"),
        json!({ "event": "done", "text": "reload" })
    );
    assert_eq!(
        ["/old", "/health"].map(|path| sim.status(path)),
        ["404", "200"]
    );
}

#[test]
fn a_log_that_nobody_reads_does_not_stop_the_device() {
    let mut sim = Sim::start(&Folder::new(), &[]);
    let long = format!("/{}", "x".repeat(30_000));
    (0..100).for_each(|_| assert_eq!(sim.status(&long), "404"));
    assert!(
        sim.next("dropped")["text"]
            .as_str()
            .unwrap()
            .contains("lines")
    );
}

#[test]
fn a_bad_script_or_a_busy_port_is_a_usage_error() {
    let folder = Folder::new();
    folder
        .write("typo.toml", "[[fault]]\non = 'call'\ndely = '1s'")
        .write("pin.toml", "pin = '12'");
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port().to_string();
    for (args, cause) in [
        (["--script", "typo.toml"], "typo.toml:3"),
        (["--script", "pin.toml"], "pin.toml: pin"),
        (["--port", &port], "cannot listen on"),
    ] {
        let output = folder
            .command("clivet")
            .arg("sim")
            .args(args)
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && stderr.contains(cause),
            "{stderr}"
        );
    }
}

#[test]
fn it_relays_over_tls_only_to_a_server_that_it_can_verify() {
    let folder = Folder::new();
    folder.write(
        "real.toml",
        "core = false\nroute = [{ path = '/', host = 'api.test', body = 'real' }]",
    );
    let real = Sim::start(&folder, &["--script", "real.toml"]);
    let args = [
        "--intercept",
        "--upstream",
        &format!("https://{}", real.address),
    ];
    let trusting = Sim::start_with(
        &folder,
        &args,
        &[("SSL_CERT_FILE", real.first["ca"].as_str().unwrap())],
    );
    for version in ["--http1.1", "--http2"] {
        assert_eq!(
            trusting.through(&folder, &format!("curl -qs {version} https://api.test/")),
            "real"
        );
    }
    let refusal = Sim::start(&folder, &args).through(&folder, "curl -qs https://api.test/");
    assert!(refusal.contains("its certificate was refused"), "{refusal}");
}

#[test]
fn it_reaches_a_real_server_through_the_users_own_proxy() {
    let folder = Folder::new();
    folder.write(
        "proxy.toml",
        "intercept = true\nroute = [{ path = '/', host = 'real.test', status = 201 }]",
    );
    let proxy = Sim::start(&folder, &["--script", "proxy.toml"]);
    let url = format!("http://{}", proxy.address);
    let ca = proxy.first["ca"].as_str().unwrap();
    let env = [
        ("https_proxy", &*url),
        ("http_proxy", &url),
        ("SSL_CERT_FILE", ca),
    ];
    for upstream in ["https://real.test", "http://real.test"] {
        assert_eq!(
            Sim::start_with(&folder, &["--upstream", upstream], &env).status("/"),
            "201"
        );
    }
}

#[test]
fn its_readable_log_shows_the_query_and_no_credential() {
    let folder = Folder::new();
    let mut child = folder.command("clivet");
    child
        .args(["sim", "--port", "0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = child.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let first = lines.next().unwrap();
    let mut stream = TcpStream::connect(first.split('/').nth(2).unwrap()).unwrap();
    stream
        .write_all(b"GET /health?page=2&api_key=k3y-Zq81xw0P HTTP/1.0\r\n\r\n")
        .unwrap();
    let line = lines.find(|line| line.contains("GET")).unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "quit").unwrap();
    assert!(child.wait().unwrap().success());
    assert!(line.ends_with("GET /health?page=2&api_key=***"), "{line}");
}
