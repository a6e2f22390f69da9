//! No message makes the simulator panic, or keeps it from answering the next one.

#![no_main]

use std::{net::TcpStream, sync::LazyLock, time::Duration};

use clivet_simulator::{Script, Simulator};
use serde_json::{Value, json};
use tungstenite::Message;

/// The first byte of a line picks one of these and the rest is its params; past them, the rest
/// is the whole message.
static METHODS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let table = clivet_schemas::get("core/methods.json").unwrap();
    let table: Value = serde_json::from_str(table).unwrap();
    let methods = table["methods"].as_array().unwrap().iter();
    methods.map(|method| method["name"].to_string()).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let device = Simulator::start(Script::default()).unwrap();
    let stream = TcpStream::connect(device.address()).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(10)))
        .unwrap();
    let (mut socket, _) = tungstenite::client(device.ws_url(), stream).unwrap();

    let lines = input.split(|byte| *byte == b'\n');
    for (choice, rest) in lines.filter_map(<[u8]>::split_first).take(4) {
        let rest = String::from_utf8_lossy(rest);
        let message = match METHODS.get(usize::from(choice.wrapping_sub(b' '))) {
            Some(method) => {
                format!(r#"{{"jsonrpc":"2.0","id":1,"method":{method},"params":{rest}}}"#)
            }
            None => rest.into_owned(),
        };
        socket.send(Message::text(message)).unwrap();
    }
    let last = json!({"jsonrpc": "2.0", "id": "the last call", "method": "version"});
    socket.send(Message::text(last.to_string())).unwrap();
    while !socket.read().unwrap().to_string().contains("the last call") {}
});
