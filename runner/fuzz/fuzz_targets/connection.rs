//! No bytes on a connection make a proxy panic, or keep it from answering the next connection.

#![no_main]

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use clivet_simulator::{Recording, Script, Simulator};

/// The first byte picks how far the connection has come when the rest is sent.
const OPENINGS: [&str; 6] = [
    "",
    "CONNECT api.test:443 HTTP/1.1\r\n\r\n",
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0",
    "GET http://api.test/",
    "POST http://api.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Encoding: ",
    "POST http://api.test/ HTTP/1.1\r\nContent-Length: 64\r\nContent-Type: ",
];

static RECORDING: LazyLock<Arc<Recording>> = LazyLock::new(|| {
    let har = br#"{"log": {"entries": [{
        "request": {"method": "GET", "url": "http://api.test/"},
        "response": {"status": 200, "content": {"text": "still here"}}
    }]}}"#;
    Recording::parse(Path::new("fuzz.har"), har).unwrap().into()
});

fn exchange(proxy: &Simulator, sent: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(proxy.address()).unwrap();
    let patience = Some(Duration::from_secs(10));
    stream.set_read_timeout(patience).unwrap();
    // The proxy may hang up on what it cannot read.
    stream.write_all(sent).ok();
    stream.shutdown(Shutdown::Write).ok();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).ok();
    answer
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let script = Script::default().intercept(true);
    let proxy = Simulator::start(script.recording(RECORDING.clone())).unwrap();
    let opening = OPENINGS[usize::from(input.0) % OPENINGS.len()];
    exchange(&proxy, &[opening.as_bytes(), input.1].concat());
    let answer = exchange(&proxy, b"GET http://api.test/ HTTP/1.1\r\n\r\n");
    assert!(answer.ends_with(b"still here"));
});
