//! The one load client for all servers.

use std::{
    net::TcpStream,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket, client::client_with_config, protocol::WebSocketConfig};

use crate::Result;

/// Sends one request over and over.
pub struct Client {
    socket: WebSocket<TcpStream>,
    request: Message,
    answer: &'static str,
}

impl Client {
    pub fn connect(
        address: &str,
        method: &str,
        params: Value,
        answer: &'static str,
    ) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        // The library clears its whole buffer for each read, which would slow the client down.
        let config = WebSocketConfig::default().read_buffer_size(if method == "health" {
            512
        } else {
            64 << 10
        });
        let (socket, _) =
            client_with_config(format!("ws://{address}/api/v0.1"), stream, Some(config))?;
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        Ok(Self {
            socket,
            request: Message::text(request.to_string()),
            answer,
        })
    }

    fn send(&mut self) -> Result<()> {
        Ok(self.socket.send(self.request.clone())?)
    }

    fn receive(&mut self) -> Result<()> {
        let reply = self.socket.read()?.into_text()?;
        match memchr::memmem::find(reply.as_bytes(), self.answer.as_bytes()) {
            Some(_) => Ok(()),
            None => Err(format!("expected `{}` in {reply:.400}", self.answer).into()),
        }
    }

    pub fn call(&mut self) -> Result<Duration> {
        let began = Instant::now();
        self.send()?;
        self.receive()?;
        Ok(began.elapsed())
    }
}

/// Round trips a second, with one request always under way on each connection.
pub fn rate(clients: &mut [Client], calls: usize) -> Result<f64> {
    let began = Instant::now();
    clients.iter_mut().try_for_each(Client::send)?;
    for call in 0..calls {
        let count = clients.len();
        clients[call % count].receive()?;
        if call + count < calls {
            clients[call % count].send()?;
        }
    }
    Ok(calls as f64 / began.elapsed().as_secs_f64())
}
