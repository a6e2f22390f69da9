//! The least that a WebSocket server on our own libraries can do.

use std::io;

use futures_util::{StreamExt, TryStreamExt, future::ready};
use tokio::net::{TcpListener, TcpStream};
use tungstenite::protocol::WebSocketConfig;

/// Makes the benchmark's own binary run this server.
pub const FLAG: &str = "--echo";

async fn echo(stream: TcpStream) -> tungstenite::Result<()> {
    stream.set_nodelay(true)?;
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let (replies, requests) = tokio_tungstenite::accept_async_with_config(stream, Some(config))
        .await?
        .split();
    requests
        .try_filter(|message| ready(message.is_text()))
        .forward(replies)
        .await
}

#[tokio::main(flavor = "current_thread")]
pub async fn serve() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!(r#"{{"address":"{}"}}"#, listener.local_addr()?);
    loop {
        tokio::spawn(echo(listener.accept().await?.0));
    }
}
