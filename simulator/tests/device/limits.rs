//! A client that misbehaves gets Core's reaction, and the others notice nothing.

use std::io::{Read, Write};

use serde_json::{Value, json};
use tungstenite::Message;

use crate::client::{Client, connect, events, eventually, http, message, start};

fn close_code(client: &mut Client) -> u16 {
    match client.socket.read().unwrap() {
        Message::Close(Some(frame)) => frame.code.into(),
        other => panic!("expected a close code, not {other:?}"),
    }
}

#[test]
fn malformed_frames_close_only_their_own_connection() {
    let device = start("");
    let mut bystander = Client::open(&device);
    let frames: [(&[u8], u16); 7] = [
        (b"\x81\x01a", 1002),                                        // not masked
        (b"\xC1\x80\0\0\0\0", 1002),                                 // a reserved bit
        (b"\x83\x80\0\0\0\0", 1002),                                 // an unknown opcode
        (b"\x80\x80\0\0\0\0", 1002),                                 // continues nothing
        (b"\x09\x80\0\0\0\0", 1002),                                 // a fragmented ping
        (b"\x88\x82\0\0\0\0\0\x01", 1002),                           // an invalid close code
        (b"\x81\xFF\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF\0\0\0\0", 1009), // claims to be endless
    ];
    for (frame, code) in frames {
        let mut client = Client::open(&device);
        client.socket.get_mut().write_all(frame).unwrap();
        assert_eq!(close_code(&mut client), code, "{frame:?}");
        bystander.ask("health", Value::Null);
    }
}

#[test]
fn text_that_is_not_utf8_is_read_as_core_reads_it() {
    let device = start("");
    let mut client = Client::open(&device);
    let request = b"{\"jsonrpc\":\"2.0\",\"id\":\"\xFF\",\"method\":\"health\"}";
    let frames = [
        b"\x81\x81\0\0\0\0\xFF",
        &[0x81, 0x80 | request.len() as u8, 0, 0, 0, 0][..],
        request,
    ]
    .concat();
    client.socket.get_mut().write_all(&frames).unwrap();
    assert_eq!(client.next()["error"]["code"], -32700);
    assert_eq!(client.next()["result"]["status"], "ok");
    client.ask("health", Value::Null);
}

#[test]
fn fragments_are_joined_and_count_towards_the_size_limit() {
    let device = start("");
    let mut client = Client::open(&device);
    client
        .socket
        .get_mut()
        .write_all(b"\x01\x82\0\0\0\0pi\x80\x82\0\0\0\0ng")
        .unwrap();
    assert_eq!(client.text(), "pong");
    for opcode in [1].into_iter().chain([0; 64]) {
        client
            .socket
            .get_mut()
            .write_all(&[&[opcode, 0xFE, 0xFF, 0xFF, 0, 0, 0, 0], &[b' '; 0xFFFF][..]].concat())
            .unwrap();
    }
    assert_eq!(close_code(&mut client), 1009);
}

#[test]
fn junk_in_place_of_http_is_a_bad_request() {
    let device = start("");
    let mut stream = connect(&device);
    stream
        .write_all(b"\x16\x03\x01 this is not HTTP\r\n\r\n")
        .unwrap();
    assert!(
        std::io::read_to_string(stream)
            .unwrap()
            .starts_with("HTTP/1.1 400")
    );
    assert!(http(&device, "GET /health", "").ends_with("OK"));
}

#[test]
fn a_client_that_never_reads_its_replies_is_dropped() {
    let device = start("");
    device.limit_journal(1 << 20);
    let (mut deaf, mut bystander) = (Client::open(&device), Client::open(&device));
    for id in 0..2000 {
        if deaf
            .socket
            .send(message(id, "media.search", json!({})).into())
            .is_err()
        {
            break;
        }
    }
    eventually(|| {
        events(&device, "close")
            .iter()
            .any(|close| close["by"] == "device")
    });
    bystander.ask("health", Value::Null);
    assert!(device.journal().len() < 1000);
}

#[test]
fn a_listener_that_never_reads_is_dropped_and_another_misses_nothing() {
    let device = start("");
    let (_deaf_socket, mut deaf_stream, mut reader) = (
        Client::open(&device),
        connect(&device),
        Client::open(&device),
    );
    deaf_stream
        .write_all(b"GET /api/events HTTP/1.1\r\nHost: device\r\n\r\n")
        .unwrap();
    deaf_stream.read_exact(&mut [0; 12]).unwrap();
    let burst = clivet_simulator::Emit::default()
        .raw("x".repeat(16_000))
        .times(1500);
    device
        .change(clivet_simulator::Script::default().emit(burst))
        .unwrap();
    (0..1500).for_each(|_| assert_eq!(reader.text().len(), 16_000));
    eventually(|| events(&device, "close").len() == 2);
    reader.ask("health", Value::Null);
}

#[test]
fn a_thousand_connections_are_all_served() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.current.max(Some(4096)),
            ..limit
        },
    )
    .unwrap();
    let device = start("");
    let mut clients: Vec<_> = (0..1000).map(|_| Client::open(&device)).collect();
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.send("health", Value::Null), 1));
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.reply()["result"]["status"], "ok"));
    device.notify("hello", Value::Null);
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.next()["method"], "hello"));
}

#[test]
fn a_full_lane_refuses_at_once_and_holds_up_no_other() {
    for (profile, places, code, id) in [
        ("main", 2 + 16, -32000, json!(19)),
        ("2.16.1", 2 + 256, -32603, Value::Null),
    ] {
        let device = start(&format!(
            "profile = '{profile}'\nfault = [{{ on = 'call', method = 'media.image', delay = '1h' }}]"
        ));
        let mut client = Client::open(&device);
        (0..=places).for_each(|_| assert!(client.send("media.image", Value::Null) > 0));
        let busy = client.reply();
        assert_eq!((&busy["error"]["code"], &busy["id"]), (&json!(code), &id));
        client.ask("health", Value::Null);
    }
}

#[test]
fn the_high_lane_keeps_its_order() {
    let device = start("fault = [{ on = 'call', method = 'stop', delay = '50ms' }]");
    let mut client = Client::open(&device);
    let sent = [
        client.send("stop", Value::Null),
        client.send("inbox.clear", Value::Null),
    ];
    assert_eq!(
        [&client.reply()["id"], &client.reply()["id"]],
        sent.map(Value::from).each_ref()
    );
}
