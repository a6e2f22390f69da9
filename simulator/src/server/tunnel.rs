//! Relays the bytes of any protocol, in both directions.

use std::{convert::Infallible, future::pending, io::ErrorKind};

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_buf, split};

use super::{
    client::{Client, NoReply},
    delivery::Pacer,
    exchange::Channel,
};
use crate::{
    faults::{Fault, Hangup},
    hub::Success,
    message::Side,
    net::Stream,
};

const BUFFER: usize = 64 << 10;

/// A fault shapes what the server sends. Returns how the client's connection ends.
pub(super) async fn relay(
    channel: &Channel,
    stream: &mut Stream,
    fault: Option<&Fault>,
) -> NoReply {
    let client = &*channel.client;
    let mut backends = channel.server.backends.iter();
    let Some(connecting) = backends.find_map(|backend| backend.connect()) else {
        return NoReply::Hangup(Hangup::Close);
    };
    let (from_server, mut to_server) = match connecting.await {
        Ok(server) => split(server),
        Err(why) => {
            client.obstruct(why, Some(Success::RealServerReached));
            return NoReply::Hangup(Hangup::Reset);
        }
    };
    client
        .hub
        .state()
        .obstacles
        .note(Success::RealServerReached);
    let (from_client, to_client) = split(stream);
    let upward = async {
        let _ = copy_buf(
            &mut BufReader::with_capacity(BUFFER, from_client),
            &mut to_server,
        )
        .await;
        let _ = to_server.shutdown().await;
        // A client that has only finished sending still gets the rest of its answer.
        if client.link.ended_by() == Side::Client && !client.link.is_broken() {
            pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        () = upward => NoReply::Gone,
        Err(why) = downward(client, from_server, to_client, Pacer::new(fault, None)) => why,
    }
}

async fn downward(
    client: &Client,
    mut from_server: impl AsyncRead + Unpin,
    mut to_client: impl AsyncWrite + Unpin,
    mut pacer: Pacer,
) -> Result<Infallible, NoReply> {
    let mut buffer = BytesMut::new();
    while !client.link.is_broken() {
        buffer.reserve(BUFFER);
        match from_server.read_buf(&mut buffer).await {
            Ok(1..) => {}
            Err(error) if error.kind() == ErrorKind::ConnectionReset => {
                return Err(NoReply::Hangup(Hangup::Reset));
            }
            _ => {
                pacer.ready(client, true).await?;
                return Err(NoReply::Hangup(Hangup::Close));
            }
        }
        let mut unsent = buffer.split().freeze();
        while !unsent.is_empty() {
            let _ = to_client.write_all(&pacer.take(&mut unsent)).await;
            pacer.ready(client, false).await?;
        }
        tokio::task::yield_now().await;
    }
    Err(NoReply::Gone)
}
