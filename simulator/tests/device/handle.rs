//! The Rust handle: addresses, changes, routes, forwarding, and the journal's completeness.

use std::{
    io::Write,
    net::{Shutdown, TcpStream},
    os::unix::net::UnixStream,
    sync::{Arc, Mutex},
};

use clivet_simulator::{Fault, On, Route, Script, Simulator};
use serde_json::{Value, json};

use crate::client::{Client, connect, events, exchange, http, message, request, script, start};

#[test]
fn a_write_sent_just_before_leaving_is_in_the_settled_journal() {
    // Dropping alone sends no goodbye while a child that another test starts holds a copy of the socket.
    let leave = |stream: &TcpStream| _ = stream.shutdown(Shutdown::Both);
    let device = start("");
    for round in 1..=100 {
        let mut client = Client::open(&device);
        client.send("version", Value::Null);
        client.send("launch", json!("x"));
        leave(client.socket.get_ref());
        let mut poster = connect(&device);
        let post = request("POST /api", &message(1, "stop", Value::Null));
        poster.write_all(post.as_bytes()).unwrap();
        leave(&poster);
        drop((client, poster));
        device.settle();
        let writes = events(&device, "call")
            .into_iter()
            .filter(|call| call["write"] == true);
        assert_eq!(writes.count(), 2 * round);
        assert_eq!(events(&device, "close").len(), 2 * round);
    }
    assert!(
        events(&device, "call")
            .iter()
            .any(|call| call["method"] == "run")
    );
}

#[test]
fn calls_are_marked_read_or_write() {
    let device = start("");
    let mut client = Client::open(&device);
    client
        .socket
        .send(r#"{"jsonrpc":"2.0","method":"STOP"}"#.into())
        .unwrap();
    client.call("invented", Value::Null);
    client.call("version", Value::Null);
    http(&device, "GET /run/Demo", "");
    let calls: Vec<_> = events(&device, "call")
        .iter()
        .map(|call| json!([call["seq"], call["method"], call["write"]]))
        .collect();
    assert_eq!(
        json!(calls),
        json!([
            [1, "stop", true],
            [2, "invented", true],
            [3, "version", false],
            [4, "run", true]
        ])
    );
    assert_eq!(events(&device, "http")[0]["write"], true);
}

#[test]
fn a_change_replaces_only_what_it_gives() {
    let device = start(
        r#"core = false
        fault = [{ on = "http", path = "/down", status = 503 }, { on = "upgrade", status = 429 }]
        route = [{ verb = "GET", path = "/v1/*", body = "one" }]"#,
    );
    assert!(http(&device, "GET /health", "").starts_with("HTTP/1.1 404"));
    device
        .change(Script::default().route(Route::new("*", "/*").body("two")))
        .unwrap();
    assert!(http(&device, "GET /v1/me", "").ends_with("two"));
    assert!(http(&device, "GET /down", "").starts_with("HTTP/1.1 503"));
    device.change(script("fault = []")).unwrap();
    assert!(http(&device, "GET /down", "").ends_with("two"));
    assert_eq!(
        device.unfired(),
        ["fault 2 (status 429 on upgrade) never fired"]
    );
    assert!(
        device
            .change(script("allowed-ips = ['nowhere']\nroute = []"))
            .is_err()
    );
    assert!(http(&device, "GET /down", "").ends_with("two"));
}

#[test]
fn a_device_can_go_down_and_come_back_on_its_address() {
    let device = start("listen = false");
    for _ in 0..2 {
        assert!(TcpStream::connect(device.address()).is_err());
        device.change(Script::default().listen(true)).unwrap();
        assert!(http(&device, "GET /health", "").ends_with("OK"));
        device.change(Script::default().listen(false)).unwrap();
    }
}

#[test]
fn an_upstream_gets_a_request_whose_reply_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let [front, back] =
        ["front", "back"].map(|name| folder.path().join(name).display().to_string());
    let backend = Script::default()
        .core(false)
        .unix(&back)
        .route(Route::new("POST", "/*").status(201).body("made"));
    let backend = Simulator::start(backend).unwrap();
    let lose = Fault::on(On::Http)
        .times(1)
        .action(clivet_simulator::Action::DropReply);
    let proxy = Simulator::start(
        Script::default()
            .unix(&front)
            .upstream(format!("unix:{back}"))
            .fault(lose),
    )
    .unwrap();
    let post = || {
        exchange(
            UnixStream::connect(&front).unwrap(),
            "POST /things?a=1",
            "{}",
        )
        .unwrap()
    };
    assert_eq!(post(), "");
    assert!(post().ends_with("made"));
    let arrived = events(&backend, "http");
    assert_eq!(
        (arrived.len(), &arrived[0]["body"], &arrived[0]["query"]),
        (2, &json!("{}"), &json!("a=1"))
    );
    proxy
        .change(Script::default().upstream(backend.address().to_string()))
        .unwrap();
    assert!(post().ends_with("made"));
    drop(backend);
    assert!(post().starts_with("HTTP/1.1 502"));
    drop(proxy);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn dropping_a_device_ends_its_connections() {
    let device = start(r#"fault = [{ on = "call", delay = "1h" }]"#);
    let mut client = Client::open(&device);
    client.send("version", Value::Null);
    device.settle();
    drop(device);
    assert!(
        !matches!(client.socket.read(), Err(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock)
    );
}

#[tokio::test]
async fn a_reserved_device_starts_inside_a_runtime_and_is_observed_live() {
    let reserved = Simulator::reserve().unwrap();
    let url = reserved.url();
    let device = reserved
        .start(Script::default().route(Route::new("GET", "/me").body(&url)))
        .unwrap();
    let lines = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&lines);
    device.observe(move |entry| sink.lock().unwrap().push(entry.to_string()));
    assert_eq!(device.first_contact(), None);
    assert!(http(&device, "GET /me", "").ends_with(&url));
    assert_eq!(
        lines.lock().unwrap()[..3],
        ["connect", "GET /me", "response 200"]
    );
    assert!(device.first_contact().unwrap() >= device.epoch());
}
