//! The relay, in front of servers that the tests start.

use std::{
    convert::Infallible,
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

use clivet_simulator::{Bytes, HeaderMap, Script, Simulator};
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tungstenite::Message;

use crate::{
    client::{Client, connect, events, eventually, http, start},
    curl::{VERSIONS, assert_obstacle, curl, exchanges},
};

fn in_front_of(address: impl std::fmt::Display, more: &str) -> Simulator {
    start(&format!("upstream = '{address}'\n{more}"))
}

/// A server that gives each connection to `serve`, until the tests end.
fn server(serve: fn(TcpStream) -> std::io::Result<()>) -> std::net::SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|stream| drop(thread::spawn(move || serve(stream))))
    });
    address
}

fn read_until(stream: &mut impl Read, end: &str) -> String {
    let mut got = Vec::new();
    while !got.ends_with(end.as_bytes()) {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        got.extend(byte);
    }
    String::from_utf8(got).unwrap()
}

#[test]
fn a_relayed_answer_is_the_servers_own_byte_for_byte() {
    const ANSWER: &str = "HTTP/1.1 200 Fine\r\nETag: \"1\"\r\nx-odd: 1\r\nx-odd: 2\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi";
    let address = server(|mut stream| {
        read_until(&mut stream, "\r\n\r\n");
        stream.write_all(ANSWER.as_bytes())
    });
    assert_eq!(http(&in_front_of(address, ""), "GET /", ""), ANSWER);
}

#[test]
fn intercepted_requests_reach_the_upstream_on_one_kept_connection() {
    let backend = start(
        "core = false\nfault = [{ on = 'http', compress = 'gzip' }]\nroute = [{ path = '/*', body = 'real' }]",
    );
    let relay = in_front_of(
        backend.url(),
        "intercept = true\nroute = [{ path = '/own', body = 'own' }]",
    );
    for version in VERSIONS {
        let fetched = curl(
            &relay,
            &[
                version,
                "--compressed",
                "-b",
                "a=1; b=2",
                "https://api.test/{x?q=1,own}",
            ],
        );
        assert_eq!(fetched.text(), "realown");
    }
    // curl asks to upgrade a plain connection to HTTP/2, which the relay declines.
    assert_eq!(
        curl(
            &relay,
            &["--http2", "--compressed", "http://api.test/x?q=1"]
        )
        .text(),
        "real"
    );
    for (arrived, reused) in exchanges(&backend).iter().zip([false, true, true]) {
        let request = &arrived.request;
        assert_eq!(
            (request.url(), arrived.reused),
            ("http://api.test/x?q=1".into(), reused)
        );
        assert!(
            ["upgrade", "http2-settings", "proxy-connection"]
                .iter()
                .all(|name| request.header(name).is_none())
        );
    }
    let kept = &exchanges(&relay)[0];
    assert_eq!(
        (&kept.response.as_ref().unwrap().body[..], kept.truncated),
        (&b"real"[..], false)
    );
}

#[test]
fn passthrough_goes_to_the_host_that_is_named_and_refuses_its_bad_certificate() {
    let backend = start("core = false\nroute = [{ path = '/', body = 'real' }]");
    let relay = Simulator::start(Script::default().intercept(true).passthrough(true)).unwrap();
    assert_eq!(curl(&relay, &[&backend.url()]).text(), "real");
    assert_eq!(curl(&relay, &["-f", &backend.https_url()]).exit, 22);
    assert_obstacle(&relay, "its certificate was refused");
    assert!(exchanges(&relay)[1].unrecorded.is_some());
    assert_eq!(exchanges(&backend).len(), 1);
}

#[test]
fn an_upstream_that_is_down_or_is_the_simulator_is_not_the_clients_fault() {
    let nobody = Simulator::reserve().unwrap();
    let relay = in_front_of(nobody.address(), "");
    assert!(http(&relay, "GET /", "").starts_with("HTTP/1.1 502"));
    assert_obstacle(&relay, "cannot relay to");
    let refusal = relay
        .change(Script::default().upstream(relay.url()))
        .unwrap_err();
    assert!(refusal.to_string().contains("own address"));
}

#[test]
fn bodies_stream_both_ways_and_are_journalled_whole() {
    let address = server(|mut stream| {
        read_until(&mut stream, "one\r\n");
        stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nuno\r\n")?;
        read_until(&mut stream, "two\r\n0\r\n\r\n");
        stream.write_all(b"3\r\ndos\r\n0\r\n\r\n")
    });
    let relay = in_front_of(address, "");
    let mut stream = connect(&relay);
    stream
        .write_all(b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
        .unwrap();
    read_until(&mut stream, "uno\r\n");
    stream.write_all(b"3\r\ntwo\r\n0\r\n\r\n").unwrap();
    read_until(&mut stream, "dos\r\n0\r\n\r\n");
    let exchange = &exchanges(&relay)[0];
    assert_eq!(exchange.request.body, "onetwo");
    assert_eq!(exchange.response.as_ref().unwrap().body, "unodos");
}

#[test]
fn a_server_that_breaks_off_does_so_for_the_client_too() {
    let backend = start(
        "core = false\nfault = [{ on = 'http', path = '/cut', body = 'whole', after-bytes = 2, do = 'close' }, { on = 'http', do = 'close' }]",
    );
    let relay = in_front_of(backend.address(), "intercept = true");
    for version in VERSIONS {
        for (url, expected) in [
            ("https://api.test/cut", "wh"),
            ("https://api.test/none", ""),
        ] {
            let fetched = curl(&relay, &[version, url]);
            assert!(
                fetched.exit != 0 && fetched.stdout == expected.as_bytes(),
                "{version} {url}"
            );
        }
    }
    assert!(exchanges(&relay)[0].truncated);
}

#[test]
fn a_streamed_upload_is_journalled_whole_even_when_a_fault_takes_it() {
    let relay = in_front_of("127.0.0.1:1", "fault = [{ on = 'http', do = 'close' }]");
    assert_eq!(http(&relay, "PUT /", &"x".repeat(5 << 20)), "");
    assert_eq!(exchanges(&relay)[0].request.body.len(), 5 << 20);
}

#[tokio::test]
async fn an_http2_upload_that_is_answered_early_is_not_reset() {
    let address = server(|mut stream| {
        read_until(&mut stream, "\r\n\r\n");
        stream.write_all(b"HTTP/1.1 401 No\r\nContent-Length: 2\r\n\r\nno")
    });
    let relay = in_front_of(address, "");
    let io = tokio::net::TcpStream::connect(relay.address()).await;
    let handshake = hyper::client::conn::http2::handshake;
    let (mut sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(io.unwrap()))
        .await
        .unwrap();
    tokio::spawn(connection);
    let (upload, mut chunks) = tokio::sync::mpsc::channel::<Bytes>(1);
    let frames = stream::poll_fn(move |cx| chunks.poll_recv(cx))
        .map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)));
    let request = hyper::Request::post("https://api.test/").body(StreamBody::new(frames));
    let response = sender.send_request(request.unwrap()).await.unwrap();
    assert_eq!(response.status(), 401);
    assert_eq!(response.collect().await.unwrap().to_bytes(), "no");
    // More than any window holds, so it passes only if it is read.
    for _ in 0..64 {
        upload.send(vec![0; 64 << 10].into()).await.unwrap();
    }
}

#[tokio::test]
async fn grpc_passes_with_prior_knowledge_a_dialogue_and_trailers() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let relay = in_front_of(listener.local_addr().unwrap(), "");
    let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
    let last = trailers.clone();
    let echo = hyper::service::service_fn(move |request: hyper::Request<Incoming>| {
        let frames = BodyStream::new(request.into_body())
            .chain(stream::iter([Ok(Frame::trailers(last.clone()))]));
        std::future::ready(Ok::<_, Infallible>(hyper::Response::new(StreamBody::new(
            frames,
        ))))
    });
    tokio::spawn(async move {
        let io = TokioIo::new(listener.accept().await.unwrap().0);
        hyper::server::conn::http2::Builder::new(TokioExecutor::new())
            .serve_connection(io, echo)
            .await
    });
    let io = TokioIo::new(
        tokio::net::TcpStream::connect(relay.address())
            .await
            .unwrap(),
    );
    let (mut sender, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), io)
        .await
        .unwrap();
    tokio::spawn(connection);
    let (say, mut said) = tokio::sync::mpsc::unbounded_channel::<&str>();
    let frames = stream::poll_fn(move |cx| said.poll_recv(cx))
        .map(|text| Ok::<_, Infallible>(Frame::data(Bytes::from(text))));
    let request =
        hyper::Request::post("http://api.test/Echo").header("content-type", "application/grpc");
    let response = sender.send_request(request.body(StreamBody::new(frames)).unwrap());
    let mut body = response.await.unwrap().into_body();
    for text in ["one", "two"] {
        say.send(text).unwrap();
        assert_eq!(
            body.frame().await.unwrap().unwrap().into_data().unwrap(),
            text
        );
    }
    drop(say);
    assert_eq!(body.collect().await.unwrap().trailers(), Some(&trailers));
    let response = exchanges(&relay).remove(0).response.unwrap();
    assert_eq!(
        (&response.body[..], &response.trailers),
        (&b"onetwo"[..], &trailers)
    );
}

#[test]
fn calls_in_a_relayed_websocket_meet_their_faults() {
    let device = start("");
    let relay = in_front_of(
        device.address(),
        r#"fault = [
          { on = "call", method = "version", error = { code = 7, message = "no" } },
          { on = "call", method = "inbox.clear", do = "drop-reply" },
          { on = "call", method = "media", delay = "1h" },
          { on = "call", method = "tokens", close-code = 1011 },
          { on = "notification", method = "lost", do = "stall" },
        ]"#,
    );
    let mut client = Client::open(&relay);
    assert_eq!(client.call("version", Value::Null)["error"]["code"], 7);
    client.send("inbox.clear", Value::Null);
    client.send("media", Value::Null);
    assert_eq!(client.ask("health", Value::Null)["status"], "ok");
    device.notify("lost", Value::Null);
    device.notify("heard", json!([1]));
    assert_eq!(client.next()["method"], "heard");
    relay.notify("ours", Value::Null);
    assert_eq!(client.next()["method"], "ours");
    client.send("tokens", Value::Null);
    assert!(
        matches!(client.socket.read(), Ok(Message::Close(Some(frame))) if u16::from(frame.code) == 1011)
    );
    let calls = |at| {
        Vec::from_iter(
            events(at, "call")
                .iter()
                .map(|it| json!([it["method"], it["write"]])),
        )
    };
    assert_eq!(
        json!(calls(&device)),
        json!([["inbox.clear", true], ["health", false]])
    );
    assert_eq!(calls(&relay)[3], json!(["health", false]));
    eventually(|| events(&device, "close").len() == 1);
}

#[test]
fn any_other_message_and_the_close_code_pass_as_they_are() {
    let address = server(|stream| {
        let mut socket = tungstenite::accept(stream).unwrap();
        for _ in 0..2 {
            let message = socket.read().unwrap();
            socket.send(message).unwrap();
        }
        let frame = tungstenite::protocol::CloseFrame {
            code: 4000.into(),
            reason: "bye".into(),
        };
        socket.close(Some(frame)).map_err(std::io::Error::other)
    });
    let relay = in_front_of(address, "");
    let mut client = Client::open(&relay);
    for message in [
        Message::binary(vec![0xFF; 100_000]),
        Message::text("{ not json"),
    ] {
        client.socket.send(message.clone()).unwrap();
        assert_eq!(client.socket.read().unwrap(), message);
    }
    assert!(
        matches!(client.socket.read(), Ok(Message::Close(Some(frame))) if frame.reason == "bye")
    );
    let kinds = exchanges(&relay)
        .remove(0)
        .messages
        .into_iter()
        .map(|it| it.binary);
    assert_eq!(Vec::from_iter(kinds), [true, true, false, false]);
}

#[test]
fn a_client_that_pings_and_never_reads_is_slowed_or_dropped() {
    let device = start("");
    for simulator in [&device, &in_front_of(device.address(), "")] {
        let mut client = Client::open(simulator);
        let stream = client.socket.get_mut();
        stream
            .set_write_timeout(Some(std::time::Duration::from_millis(500)))
            .unwrap();
        let pings = [&b"\x89\xFD\0\0\0\0"[..], &[b'x'; 125]]
            .concat()
            .repeat(8000);
        let written = (0..100)
            .take_while(|_| stream.write_all(&pings).is_ok())
            .count();
        let is_dropped = events(simulator, "close")
            .iter()
            .any(|it| it["by"] == "device");
        assert!(written < 100 || is_dropped);
    }
}

#[test]
fn raw_bytes_pass_in_either_order_and_can_be_cut() {
    let address = server(|mut stream| {
        stream.write_all(b"hello\n")?;
        let said = std::io::read_to_string(&stream)?;
        stream.write_all(said.to_uppercase().as_bytes())
    });
    let relay = in_front_of(
        format!("tcp://{address}"),
        "fault = [
          { on = 'connect', times = 1, after-bytes = 8, do = 'close' },
          { on = 'connect', times = 1, after-bytes = 6, do = 'reset' },
          { on = 'connect', times = 1, drip = '1ms' },
        ]",
    );
    let talk = || {
        let mut stream = BufReader::new(connect(&relay));
        let mut heard = String::new();
        stream.read_line(&mut heard)?;
        let _ = stream
            .get_ref()
            .write_all(b"abcd")
            .and_then(|()| stream.get_ref().shutdown(Shutdown::Write));
        stream.read_to_string(&mut heard).map(|_| heard)
    };
    assert_eq!(talk().unwrap(), "hello\nAB");
    assert!(talk().map_or_else(
        |error| error.kind() == ErrorKind::ConnectionReset,
        |heard| heard == "hello\n"
    ));
    assert_eq!([talk().unwrap(), talk().unwrap()], ["hello\nABCD"; 2]);
}
