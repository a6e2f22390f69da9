//! The simulator as a proxy: tunnels, TLS, both versions of HTTP, the director, and obstacles.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use clivet_simulator::{Action, Direction, Fault, On, Response, Side, Simulator};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;
use tungstenite::Message;

use crate::{
    client::{connect, http, message, start},
    curl::{VERSIONS, assert_obstacle, curl, exchanges},
};

const ANY: &str = "intercept = true\nroute = [{ path = '/*', body = 'hello' }]";

#[test]
fn any_host_is_served_in_either_version_and_journalled_by_its_url() {
    let simulator = start(ANY);
    let own = format!("{}/own", simulator.https_url());
    let urls = [
        "https://api.test/a?b=1",
        "https://192.0.2.1:8443/ip",
        "http://plain.test/c",
        &own,
    ];
    for (flag, version) in VERSIONS.into_iter().zip(["1.1", "2"]) {
        let fetched = curl(
            &simulator,
            &[&[flag, "-w", " %{http_version},"], &urls[..]].concat(),
        );
        assert_eq!(
            fetched.text(),
            format!("hello {version},hello {version},hello 1.1,hello {version},")
        );
    }
    let asked: Vec<_> = exchanges(&simulator)
        .iter()
        .map(|it| it.request.url())
        .collect();
    assert_eq!(asked, urls.repeat(2));
    assert_eq!(simulator.obstacles(), [""; 0]);
}

#[test]
fn an_aimed_client_gets_tls_and_http2_with_no_proxy() {
    let simulator = start("route = [{ path = '/', body = 'hello' }]");
    assert!(simulator.environment().is_empty());
    let ca = simulator.ca().unwrap().to_str().unwrap();
    let pem = std::fs::read_to_string(ca).unwrap();
    assert!(pem.contains("CERTIFICATE") && !pem.contains("KEY-"));
    for args in [
        ["--cacert", ca, &simulator.https_url()],
        ["-f", "--http2-prior-knowledge", &simulator.url()],
    ] {
        let fetched = curl(
            &simulator,
            &[&args[..], &["-w", " %{http_version}"]].concat(),
        );
        assert_eq!(fetched.text(), "hello 2");
    }
}

#[test]
fn every_fault_shows_inside_tls() {
    let simulator = start(&format!(
        "{ANY}\nfault = [
          {{ on = 'http', path = '/429', status = 429, retry-after = '1500ms' }},
          {{ on = 'http', path = '/reset', do = 'reset' }},
          {{ on = 'http', path = '/close', do = 'close' }},
          {{ on = 'http', path = '/lost', do = 'drop-reply' }},
          {{ on = 'http', path = '/raw', raw = \"HTTP/1.1 200 OK\\r\\n\\r\\nraw\" }},
        ]"
    ));
    for version in VERSIONS {
        let fetch = |path: &str| curl(&simulator, &[version, &format!("https://api.test/{path}")]);
        assert_eq!(fetch("429").text(), "Too Many Requests\n");
        for path in ["reset", "close", "lost"] {
            let fetched = fetch(path);
            assert!(
                fetched.exit != 0 && fetched.stdout.is_empty(),
                "{version} {path}"
            );
        }
    }
    assert_eq!(
        curl(&simulator, &["--http1.1", "https://api.test/raw"]).text(),
        "raw"
    );
    let all = exchanges(&simulator);
    assert_eq!(
        all[0].response.as_ref().unwrap().header("retry-after"),
        Some("2")
    );
    assert!(all[1].response.is_none() && all[1].answered_ms.is_some());
    assert_eq!(all[1].fault.as_ref().unwrap().action, Some(Action::Reset));
    assert_eq!(simulator.obstacles(), [""; 0]);
}

#[test]
fn the_director_decides_ahead_of_the_script() {
    let simulator = start(&format!(
        "{ANY}\nfault = [{{ on = 'http', path = '/*ed', status = 500 }}]"
    ));
    let mut response = Response {
        status: 201,
        body: "made up".into(),
        ..Response::default()
    };
    response
        .headers
        .insert("content-encoding", "gzip".parse().unwrap());
    response
        .headers
        .insert("content-length", "99".parse().unwrap());
    let response = Arc::new(response);
    simulator.direct(move |request| Direction {
        response: (request.path == "/answer").then(|| Arc::clone(&response)),
        fault: (request.path == "/directed").then(|| Fault::on(On::Http).status(503)),
    });
    let fetched = curl(
        &simulator,
        &[
            "--compressed",
            "https://api.test/{answer,directed,scripted,plain}",
        ],
    );
    assert_eq!(
        fetched.text(),
        "made upService Unavailable\nInternal Server Error\nhello"
    );
    let seen = exchanges(&simulator)
        .into_iter()
        .map(|it| (it.reused, it.fault.and_then(|fault| fault.status)));
    assert_eq!(
        Vec::from_iter(seen),
        [
            (false, None),
            (true, Some(503)),
            (true, Some(500)),
            (true, None)
        ]
    );
}

fn tunnel(simulator: &Simulator) -> std::net::TcpStream {
    let mut stream = connect(simulator);
    stream
        .write_all(b"CONNECT device.test:443 HTTP/1.1\r\n\r\n")
        .unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    assert!(head.starts_with(b"HTTP/1.1 200"));
    stream
}

fn tls(
    simulator: &Simulator,
) -> rustls::StreamOwned<rustls::ClientConnection, std::net::TcpStream> {
    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(simulator.ca().unwrap()).unwrap())
        .unwrap();
    #[expect(deprecated, reason = "ring is the only provider in the build")]
    let config = rustls::ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let connection =
        rustls::ClientConnection::new(config.into(), "device.test".try_into().unwrap());
    rustls::StreamOwned::new(connection.unwrap(), tunnel(simulator))
}

#[test]
fn a_websocket_opens_inside_tls_and_its_messages_are_kept() {
    let simulator = start(
        "intercept = true\nfault = [{ on = 'upgrade', times = 1, close-code = 1013 }, { on = 'call', method = 'stop', close-code = 4001 }]",
    );
    let open = || {
        tungstenite::client("wss://device.test/api/v0.1", tls(&simulator))
            .unwrap()
            .0
    };
    let code = |message| match message {
        Message::Close(Some(frame)) => u16::from(frame.code),
        other => panic!("{other:?}"),
    };
    assert_eq!(code(open().read().unwrap()), 1013);
    let mut socket = open();
    let call = message(1, "health", Value::Null);
    socket.send(call.as_str().into()).unwrap();
    let reply = socket.read().unwrap().into_data();
    socket.send(message(2, "stop", Value::Null).into()).unwrap();
    assert_eq!(code(socket.read().unwrap()), 4001);
    let messages = &exchanges(&simulator)[1].messages;
    let kept = messages[..2].iter().map(|it| (it.from, it.data.clone()));
    assert_eq!(
        Vec::from_iter(kept),
        [(Side::Client, call.into()), (Side::Device, reply)]
    );
}

#[test]
fn a_refused_certificate_is_an_obstacle_even_beside_a_good_request() {
    let (simulator, other) = (start(ANY), tempfile::NamedTempFile::new().unwrap());
    let stranger = rcgen::generate_simple_self_signed(["other.test".into()]).unwrap();
    std::fs::write(&other, stranger.cert.pem()).unwrap();
    assert_eq!(curl(&simulator, &["https://api.test/"]).text(), "hello");
    let distrust = [
        "--cacert",
        other.path().to_str().unwrap(),
        "https://pinned.test/",
    ];
    assert_eq!(curl(&simulator, &distrust).exit, 60);
    assert_obstacle(
        &simulator,
        "refused the simulator's certificate for pinned.test",
    );
}

#[test]
fn a_silent_handshake_is_an_obstacle_until_a_request_shows_trust() {
    let simulator = start(ANY);
    let mut silent = tls(&simulator);
    silent.conn.complete_io(&mut silent.sock).unwrap();
    drop(silent);
    assert_obstacle(&simulator, "probably refused");
    curl(&simulator, &["https://api.test/"]).text();
    assert_eq!(simulator.obstacles(), [""; 0]);
}

#[test]
fn an_unknown_protocol_is_an_obstacle() {
    let simulator = start(ANY);
    tunnel(&simulator)
        .write_all(b"*1\r\n$4\r\nPING\r\n")
        .unwrap();
    assert_obstacle(&simulator, "something other than HTTP");
}

#[test]
fn a_refused_tunnel_is_no_request_and_meets_no_fault() {
    let simulator = start("fault = [{ on = 'http', status = 429 }]");
    assert_eq!(
        curl(&simulator, &["-x", &simulator.url(), "https://api.test/"]).exit,
        56
    );
    assert_obstacle(&simulator, "intercept = true");
    assert_eq!(
        (exchanges(&simulator).len(), simulator.unfired().len()),
        (0, 1)
    );
}

#[test]
fn a_head_past_our_limit_is_an_obstacle() {
    let simulator = start(ANY);
    let headers = "A: b\r\n".repeat(101);
    let answer = http(&simulator, &format!("GET / HTTP/1.1\r\n{headers}C:"), "");
    assert!(answer.starts_with("HTTP/1.1 431"), "{answer}");
    assert_obstacle(&simulator, "more than 100 headers");
}
