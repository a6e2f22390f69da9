//! `clivet record`, and what its recordings do on replay.

use std::net::TcpStream;
use std::process::Stdio;

use clivet_simulator::{Exchange, Fault, Recording, Route, RpcError, Script, Simulator};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::support::{Folder, Outcome};
use crate::{one_case, project};

const PASSWORD: &str = "opensesame42";
const TOKEN: &str = "Zq4Xw2Pm8Dummy9Live7";

/// Logs in with the password in `$1`, and sends the token back.
const CLIENT: &str = r#"set -e
token=$(curl -sSf -d "user=ann&password=$1&nonce=$$" https://api.test/login | cut -d'"' -f4)
for poll in 1 2 3; do curl -sSf "https://api.test/jobs/$token?t=$(date +%s)"; done
"#;

fn server() -> Simulator {
    let script = Script::default()
        .core(false)
        .route(Route::new("POST", "/login").body(format!(r#"{{"access_token":"{TOKEN}"}}"#)))
        .route(
            Route::new("GET", format!("/jobs/{TOKEN}"))
                .times(1)
                .body("{\"done\":false}\n"),
        )
        .route(Route::new("GET", format!("/jobs/{TOKEN}")).body("{\"done\":true}\n"));
    Simulator::start(script).unwrap()
}

fn record(folder: &Folder, upstream: &str, command: &[&str]) -> Outcome {
    let flags = ["record", "--out", "api.har", "--upstream", upstream, "--"];
    folder.clivet([&flags, command].concat())
}

fn recorded() -> Folder {
    let folder = Folder::new();
    folder.write("client.sh", CLIENT);
    let outcome = record(&folder, &server().url(), &["sh", "client.sh", PASSWORD]).exits(0);
    assert_eq!(
        outcome.stdout,
        "{\"done\":false}\n{\"done\":true}\n{\"done\":true}\n"
    );
    assert_eq!(outcome.stderr, "");
    folder
}

#[test]
fn a_recording_has_no_credential_and_replays_in_order_with_another() {
    let folder = recorded();
    let har = folder.read("api.har");
    assert!(!har.contains(PASSWORD) && !har.contains(TOKEN), "{har}");
    let replay =
        "check --mode jsonl --expect success --json --replay api.har -- sh client.sh other";
    let report = folder.clivet(replay.split(' ')).exits(0).report();
    let shown = &report.cases[0].steps[0].stdout.head;
    assert_eq!(
        shown,
        "{\"done\":false}\n{\"done\":true}\n{\"done\":true}\n"
    );
}

#[test]
fn a_case_finds_its_recording_beside_its_own_file_and_a_bad_one_is_refused() {
    let case = one_case("sim = { replay = 'api.har', intercept = true }\nstep = [{ exit = 0 }]");
    let folder = project("", &case, "");
    folder.write("client.sh", CLIENT);
    folder.write("t/cases/api.har", recorded().read("api.har"));
    let run = ["run", "--", "sh", "client.sh", "other"];
    folder.clivet(run).exits(0);
    folder.write("t/cases/api.har", "{}");
    let error = folder.clivet(run).exits(2).stderr;
    assert!(
        error.contains("api.har") && error.contains("`log`"),
        "{error}"
    );
}

#[test]
fn streams_and_the_exit_code_pass_through() {
    let (folder, server) = (Folder::new(), server());
    let script = "cat; echo note >&2; curl -s -o /dev/null $0/login -d a=1; exit 7";
    folder.write("typed", "input");
    let typed = Stdio::from(std::fs::File::open(folder.path("typed")).unwrap());
    let mut clivet = folder.command("clivet");
    clivet.args(["record", "--out", "api.har", "--upstream", &server.url()]);
    let outcome = Outcome::of(
        clivet
            .args(["--", "sh", "-c", script, "{sim.url}"])
            .stdin(typed),
    )
    .exits(7);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("input", "note\n"));
    assert!(folder.read("api.har").contains("/login"));
    record(&folder, &server.url(), &["sh", "-c", "kill $$"]).exits(128 + 15);
}

#[test]
fn a_run_that_recorded_nothing_keeps_the_old_file() {
    let folder = Folder::new();
    folder.write("api.har", "old");
    let server = server();
    let silent = record(&folder, &server.url(), &["true"]).exits(0);
    assert!(
        silent.stderr.contains("no request came"),
        "{}",
        silent.stderr
    );
    // No authority of this machine has signed the simulator's certificate.
    let secure = server.url().replace("http:", "https:");
    let refused = record(&folder, &secure, &["curl", "-s", "https://api.test/"]).exits(3);
    assert!(refused.stderr.contains("certificate"), "{}", refused.stderr);
    assert!(Exchange::all(&server.journal()).is_empty());
    record(&folder, &server.url(), &["cat", "api.har"]).exits(2);
    assert_eq!(folder.read("api.har"), "old");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_real_run() {
    let folder = Folder::new();
    folder.write("file", "");
    folder
        .clivet(["record", "--out", "file/api.har", "--", "touch", "ran"])
        .exits(2);
    assert!(!folder.path("ran").exists());
}

fn connect(server: &Simulator) -> WebSocket<TcpStream> {
    let stream = TcpStream::connect(server.address()).unwrap();
    tungstenite::client(server.ws_url(), stream).unwrap().0
}

fn call(socket: &mut WebSocket<TcpStream>, id: Value, method: &str) -> Value {
    let call = json!({ "jsonrpc": "2.0", "id": id, "method": method });
    socket.send(Message::text(call.to_string())).unwrap();
    serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap()
}

#[test]
fn a_websocket_replays_with_other_ids_in_another_order() {
    let device = Simulator::start(Script::default()).unwrap();
    let relay = Simulator::start(Script::default().upstream(device.url())).unwrap();
    let mut socket = connect(&relay);
    let version = call(&mut socket, json!(1), "version");
    let systems = call(&mut socket, json!(2), "systems");
    drop(socket);
    relay.settle();
    let mut har = Vec::new();
    Recording::of(&Exchange::all(&relay.journal()))
        .scrubbed(&[])
        .0
        .write_har(&mut har)
        .unwrap();
    let folder = Folder::new();
    folder.write("ws.har", har);

    let busy = Fault::call("health").error(RpcError::new(-32000, "busy"));
    let replay =
        Simulator::start(Script::default().replay(folder.path("ws.har")).fault(busy)).unwrap();
    let mut socket = connect(&replay);
    for (id, method, recorded) in [
        ("b", "systems", &systems),
        ("a", "version", &version),
        ("c", "version", &version),
    ] {
        let reply = call(&mut socket, json!(id), method);
        assert_eq!(
            (&reply["id"], &reply["result"]),
            (&json!(id), &recorded["result"])
        );
    }
    assert_eq!(
        call(&mut socket, json!(3), "health")["error"]["message"],
        "busy"
    );
    assert_eq!(replay.obstacles(), [""; 0]);
    let miss = call(&mut socket, json!(4), "media");
    assert!(
        miss["error"]["message"]
            .as_str()
            .unwrap()
            .contains("not in the recording"),
        "{miss}"
    );
    assert_eq!(replay.obstacles().len(), 1);
}
