//! Passes the messages of a WebSocket to and from a real server.

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Error, Message, protocol::Role},
};

use crate::{
    faults::Hangup,
    server::{BODY_LIMIT, Peer, socket_config},
};

/// Each side answers its own pings. Returns an error of the server's connection, if there was one.
pub(super) async fn relay(upgrade: OnUpgrade, peer: Peer) -> Option<Error> {
    let Peer {
        mut incoming,
        outgoing,
    } = peer;
    let io = TokioIo::new(upgrade.await.ok()?);
    let socket =
        WebSocketStream::from_raw_socket(io, Role::Client, socket_config(BODY_LIMIT)).await;
    let (mut sink, mut source) = socket.split();
    let upward = async {
        while let Some(message) = incoming.recv().await {
            let _ = sink.send(message).await;
        }
    };
    let downward = async {
        loop {
            match source.next().await? {
                Ok(Message::Ping(_) | Message::Pong(_)) => {}
                Ok(message) => drop(outgoing.send(Ok(message)).await),
                Err(error) => {
                    let how = if matches!(error, Error::Io(_)) {
                        Hangup::Reset
                    } else {
                        Hangup::Close
                    };
                    let _ = outgoing.send(Err(how)).await;
                    return Some(error);
                }
            }
        }
    };
    tokio::select! {
        biased;
        () = upward => None,
        error = downward => error,
    }
}
