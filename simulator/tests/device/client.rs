//! A blocking client, and shorthands for starting devices and reading their journals.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use clivet_simulator::{Script, Simulator};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn script(toml: &str) -> Script {
    toml::from_str(toml).unwrap()
}

pub fn start(toml: &str) -> Simulator {
    Simulator::start(script(toml)).unwrap()
}

/// Why a script does not load, or does not start.
pub fn refusal(toml: &str) -> String {
    match toml::from_str(toml) {
        Ok(script) => Simulator::start(script).err().unwrap().to_string(),
        Err(error) => error.message().into(),
    }
}

/// The journal's entries of one kind.
pub fn events(device: &Simulator, kind: &str) -> Vec<Value> {
    let entries = device
        .journal()
        .into_iter()
        .map(|entry| serde_json::to_value(entry).unwrap());
    entries.filter(|entry| entry["event"] == kind).collect()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to hold");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn connect(device: &Simulator) -> TcpStream {
    let stream = TcpStream::connect(device.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

/// The text of a request such as `GET /health`, after which the device closes the connection.
pub fn request(line: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "{line} HTTP/1.1\r\nHost: device\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

pub fn exchange(mut stream: impl Read + Write, line: &str, body: &str) -> std::io::Result<String> {
    stream.write_all(request(line, body).as_bytes())?;
    std::io::read_to_string(stream)
}

/// The whole answer to one request.
pub fn http(device: &Simulator, line: &str, body: &str) -> String {
    exchange(connect(device), line, body).unwrap()
}

pub fn message(id: u64, method: &str, params: Value) -> String {
    match params {
        Value::Null => json!({ "jsonrpc": "2.0", "id": id, "method": method }),
        _ => json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
    }
    .to_string()
}

pub struct Client {
    pub socket: WebSocket<TcpStream>,
    /// The notifications that came while `call` waited.
    pub heard: Vec<Value>,
    last_id: u64,
}

impl Client {
    /// Gives the status of a refused upgrade.
    pub fn try_open(device: &Simulator) -> Result<Self, u16> {
        let config = tungstenite::protocol::WebSocketConfig::default().read_buffer_size(4096);
        match tungstenite::client::client_with_config(
            device.ws_url(),
            connect(device),
            Some(config),
        ) {
            Ok((socket, _)) => Ok(Self {
                socket,
                heard: Vec::new(),
                last_id: 0,
            }),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(answer))) => {
                Err(answer.status().as_u16())
            }
            Err(other) => panic!("{other}"),
        }
    }

    pub fn open(device: &Simulator) -> Self {
        Self::try_open(device).unwrap()
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.socket
            .send(Message::text(message(self.last_id, method, params)))
            .unwrap();
        self.last_id
    }

    pub fn text(&mut self) -> String {
        match self.socket.read().unwrap() {
            Message::Text(text) => text.to_string(),
            other => panic!("expected text, not {other:?}"),
        }
    }

    pub fn next(&mut self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The next message that is not a notification.
    pub fn reply(&mut self) -> Value {
        loop {
            match self.next() {
                notification if notification.get("method").is_some() => {
                    self.heard.push(notification)
                }
                reply => return reply,
            }
        }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let reply = self.reply();
        assert_eq!(reply["id"], id, "{reply}");
        reply
    }

    /// The result of a call that must succeed.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let reply = self.call(method, params);
        reply
            .get("result")
            .unwrap_or_else(|| panic!("{method}: {reply}"))
            .clone()
    }
}
