//! Each fault key and emit key does what it says, and nothing else.

use std::io::{ErrorKind, Read};

use serde_json::{Value, json};
use tungstenite::{Error, Message};

use crate::client::{Client, connect, events, exchange, http, message, start};

const NONE: Value = Value::Null;

#[test]
fn upgrades_are_refused_then_admitted() {
    let device = start(r#"fault = [{ on = "upgrade", times = 2, status = 429 }]"#);
    let statuses: Vec<_> = (0..3).map(|_| Client::try_open(&device).err()).collect();
    assert_eq!(statuses, [Some(429), Some(429), None]);
    assert_eq!(events(&device, "upgrade").len(), 3);
    assert_eq!(events(&device, "fault")[1]["action"], "status 429");
    assert!(device.unfired().is_empty());
}

#[test]
fn a_scripted_status_has_cores_body_and_the_given_headers() {
    let device = start(
        r#"fault = [
          { on = "http", path = "/a", status = 429, retry-after = "1500ms", headers = { x-one = "1" } },
          { on = "http", verb = "put", status = 503, retry-after = "soon", body = '{"down":true}' },
        ]"#,
    );
    let first = http(&device, "GET /a?x=1", "");
    assert!(
        first.starts_with("HTTP/1.1 429") && first.ends_with("\r\n\r\nToo Many Requests\n"),
        "{first}"
    );
    assert!(
        first.contains("Retry-After: 2\r\n") && first.contains("X-One: 1\r\n"),
        "{first}"
    );
    let second = http(&device, "PUT /b", "");
    assert!(
        second.contains("Retry-After: soon\r\n") && second.contains("application/json"),
        "{second}"
    );
    assert!(http(&device, "GET /health", "").ends_with("OK"));
}

#[test]
fn calls_get_their_scripted_answers() {
    let device = start(
        r#"fault = [
          { on = "call", method = "a", result = { n = 1 } },
          { on = "call", method = "b", result-json = "[null, 1e999]" },
          { on = "call", method = "c", error = { code = 7, message = "no", data = [1] } },
          { on = "call", method = "*", except = ["health"], raw = "<{{id}}>", preface = ["first {{id}}"] },
        ]"#,
    );
    let mut client = Client::open(&device);
    assert_eq!(client.ask("a", NONE), json!({ "n": 1 }));
    client.send("b", NONE);
    assert_eq!(
        client.text(),
        r#"{"result":[null, 1e999],"jsonrpc":"2.0","id":2}"#
    );
    assert_eq!(
        client.call("c", NONE)["error"],
        json!({ "code": 7, "message": "no", "data": [1] })
    );
    client.send("version", NONE);
    assert_eq!([client.text(), client.text()], ["first 4", "<4>"]);
    assert_eq!(client.ask("health", NONE)["status"], "ok");
    assert_eq!(events(&device, "reply").len(), 5);
}

#[test]
fn a_delay_holds_up_only_its_own_reply() {
    let device = start(
        r#"fault = [{ on = "call", method = "version", delay = "1h" }, { on = "call", delay = "80ms" }]"#,
    );
    let mut client = Client::open(&device);
    client.send("version", NONE);
    client.ask("health", NONE);
    let time = |entry: &Value| entry["at_ms"].as_f64().unwrap();
    assert!(time(&events(&device, "reply")[0]) - time(&events(&device, "call")[1]) >= 79.9);
}

#[test]
fn stall_close_and_reset_differ_on_a_websocket() {
    let device = start(
        r#"fault = [
          { on = "call", method = "media", do = "stall" },
          { on = "call", method = "tokens", do = "close" },
          { on = "call", method = "version", do = "reset" },
        ]"#,
    );
    let mut client = Client::open(&device);
    client.send("media", NONE);
    client.ask("health", NONE);
    client.send("tokens", NONE);
    assert_eq!(client.socket.read().unwrap(), Message::Close(None));
    let mut client = Client::open(&device);
    client.send("version", NONE);
    assert!(
        matches!(client.socket.read(), Err(Error::Io(error)) if error.kind() == ErrorKind::ConnectionReset)
    );
    device.settle();
    assert!(
        events(&device, "close")
            .iter()
            .all(|close| close["by"] == "device")
    );
}

#[test]
fn close_reset_and_raw_differ_on_a_connection_and_a_request() {
    for on in ["connect", "http"] {
        let device = start(&format!(
            r#"fault = [
              {{ on = "{on}", times = 1, do = "close" }},
              {{ on = "{on}", times = 1, do = "reset" }},
              {{ on = "{on}", times = 1, raw = "junk" }},
            ]"#
        ));
        let attempt = || {
            exchange(
                std::net::TcpStream::connect(device.address())?,
                "GET /health",
                "",
            )
        };
        assert_eq!(attempt().unwrap(), "");
        assert!(matches!(
            attempt().unwrap_err().kind(),
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe
        ));
        assert_eq!(attempt().unwrap(), "junk");
        assert!(attempt().unwrap().ends_with("OK"));
    }
}

#[test]
fn a_stalled_request_is_journalled_and_never_answered() {
    let device = start(r#"fault = [{ on = "http", do = "stall" }]"#);
    let stream = connect(&device);
    stream
        .set_read_timeout(Some(std::time::Duration::from_millis(100)))
        .unwrap();
    let error = exchange(stream, "POST /api", &message(1, "stop", NONE)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    device.settle();
    assert_eq!(events(&device, "http")[0]["write"], true);
    assert_eq!(events(&device, "close")[0]["by"], "client");
    assert!(events(&device, "response").is_empty());
}

#[test]
fn a_burst_arrives_whole_and_in_order_before_the_hangup() {
    let device = start(
        r#"emit = [
          { method = "tick", times = 3000, params = { n = "{{n}}" } },
          { at = "1ms", method = "big", params-json = "[{{n}}, 18446744073709551616]" },
          { at = "1h", raw = "never" },
          { at = "1h", raw = "never", optional = true },
        ]"#,
    );
    assert_eq!(device.unfired().len(), 3);
    let mut client = Client::open(&device);
    let (big, ticks): (Vec<_>, Vec<_>) = (0..3001)
        .map(|_| client.text())
        .partition(|text| text.contains("big"));
    assert_eq!(
        big,
        [r#"{"jsonrpc":"2.0","method":"big","params":[1, 18446744073709551616]}"#]
    );
    assert!(
        ticks
            .iter()
            .zip(1..)
            .all(|(tick, n)| tick.contains(&format!("\"{n}\"")))
    );
    device
        .change(crate::client::script(
            r#"emit = [{ raw = "bye" }, { do = "close" }]"#,
        ))
        .unwrap();
    assert_eq!(client.text(), "bye");
    assert_eq!(client.socket.read().unwrap(), Message::Close(None));
    assert_eq!(
        device.unfired(),
        ["emit 3 (raw text at 3600s) never reached a client"]
    );
}

#[test]
fn notifications_can_be_lost_replaced_and_delayed() {
    let device = start(
        r#"fault = [
          { on = "notification", method = "lost", do = "drop-reply" },
          { on = "notification", method = "spoilt", raw = "{" },
          { on = "notification", method = "late", delay = "50ms" },
        ]
        emit = [{ method = "late" }, { method = "lost" }, { method = "spoilt" }]"#,
    );
    let mut client = Client::open(&device);
    let mut texts = [client.text(), client.text()];
    texts.sort();
    assert_eq!(texts, ["{", r#"{"jsonrpc":"2.0","method":"late"}"#]);
    assert_eq!(events(&device, "notification").len(), 2);
}

#[test]
fn an_event_stream_hears_emits_until_it_is_closed() {
    let device = start(r#"emit = [{ method = "hello" }, { at = "20ms", do = "close" }]"#);
    let mut stream = connect(&device);
    std::io::Write::write_all(
        &mut stream,
        b"GET /api/events HTTP/1.1\r\nHost: device\r\n\r\n",
    )
    .unwrap();
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    assert!(
        text.contains("data: {\"jsonrpc\":\"2.0\",\"method\":\"hello\"}\n\n"),
        "{text}"
    );
}

#[test]
fn an_immediate_hangup_still_follows_the_upgrade() {
    for _ in 0..20 {
        let device = start(r#"emit = [{ raw = "bye" }, { do = "close" }]"#);
        let mut client = Client::open(&device);
        assert_eq!(client.text(), "bye");
        assert_eq!(client.socket.read().unwrap(), Message::Close(None));
    }
}
