//! The opening and closing of a WebSocket.

use std::sync::Arc;

use hyper::HeaderMap;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::derive_accept_key,
        protocol::{CloseFrame, Role, WebSocketConfig},
    },
};

use super::{client::Client, reply::Reply};
use crate::{
    faults::Hangup,
    message::{Request, items},
};

pub(crate) fn socket_config(message_limit: usize) -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(4096);
    Some(
        config
            .max_frame_size(Some(message_limit))
            .max_message_size(Some(message_limit)),
    )
}

/// The answer that accepts an upgrade, with `headers` besides. It agrees to no extension.
pub(crate) fn accepted(request: &Request, mut headers: HeaderMap) -> Reply {
    let key = request.header("sec-websocket-key").unwrap_or_default();
    for name in [
        "sec-websocket-extensions",
        "content-length",
        "transfer-encoding",
    ] {
        headers.remove(name);
    }
    Reply {
        headers,
        ..Reply::empty(101)
    }
    .header("upgrade", "websocket")
    .header("connection", "Upgrade")
    .header("sec-websocket-accept", &derive_accept_key(key.as_bytes()))
}

pub(super) fn close_message(code: Option<u16>) -> Message {
    Message::Close(code.map(|code| CloseFrame {
        code: code.into(),
        reason: "".into(),
    }))
}

/// Accepts an upgrade, only to close the WebSocket with `code`.
pub(super) fn open_and_close(request: &Request, client: &Arc<Client>, code: u16) -> Reply {
    let mut reply = accepted(request, HeaderMap::new());
    if let Some(protocol) = items(&request.headers, "sec-websocket-protocol").next() {
        reply = reply.header("sec-websocket-protocol", protocol);
    }
    let link = Arc::clone(&client.link);
    reply.then(move |stream| async move {
        let mut socket =
            WebSocketStream::from_raw_socket(stream, Role::Server, socket_config(0)).await;
        link.will_hang_up(Hangup::Close);
        let _ = futures_util::SinkExt::send(&mut socket, close_message(Some(code))).await;
        let _ = socket.get_mut().shutdown().await;
    })
}
