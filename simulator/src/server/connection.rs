//! Serves one connection, through each protocol that it carries: a tunnel, TLS, HTTP, and what follows an upgrade.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use rustls::{
    AlertDescription::{CloseNotify, UserCanceled},
    Error::{AlertReceived, DecryptError},
};
use socket2::Socket;
use tokio::{
    io::{AsyncWriteExt, unix::AsyncFd},
    time::timeout,
};

use super::{
    client::{Client, NoReply, Sequel},
    exchange::Channel,
    http::{serve_http1, serve_http2},
    services::Server,
    tunnel,
};
use crate::{
    faults::{Hangup, Hit},
    hub::Success,
    message::Side,
    net::{Link, Protocol, Stream, accept_tls, split_port},
};

/// In some protocols the server speaks first. So a client that is silent for this long is taken to want no proxy.
const PROXY_GREETING: Duration = Duration::from_millis(100);
const GOODBYE_WITHIN: Duration = Duration::from_secs(1);

const TRUST_REMEDY: &str = "make it trust the CA file in SSL_CERT_FILE or {sim.ca}, or point it at the simulator over plain HTTP";

/// Journals a new connection, and starts to serve it.
pub(crate) fn accept(server: &Arc<Server>, peer: IpAddr, socket: AsyncFd<Socket>) {
    let hub = &server.hub;
    let (link, hit) = hub.state().connect(|id| Link::new(id, peer, socket));
    let channel = Channel {
        server: Arc::clone(server),
        client: Client::new(Arc::clone(hub), Arc::clone(&link)),
        secure: false,
        tunnel: None,
    };
    hub.spawn(link.track(serve(channel, hit)));
}

async fn serve(channel: Channel, hit: Option<Hit>) {
    let client = Arc::clone(&channel.client);
    if let Some((stream, why)) = converse(channel, hit).await {
        end(&client.link, stream, why).await;
    }
    client.hub.state().disconnect(&client.link);
    client.link.finish().await;
}

/// Gives the stream back with the reason to end it, unless another protocol has taken and ended it.
async fn converse(mut channel: Channel, hit: Option<Hit>) -> Option<(Stream, NoReply)> {
    let client = Arc::clone(&channel.client);
    let mut stream = client.link.stream();
    let mut gave_up = false;
    if let Some(hit) = &hit {
        // What a client sent before it gave up is still read.
        gave_up = client.wait_out(hit).await.is_err();
        if let Err(why) = NoReply::check(&hit.fault) {
            return Some((stream, why));
        }
    }
    let fault = hit.as_ref().map(|hit| &*hit.fault);
    let mut host = String::new();
    loop {
        let settings = channel.server.settings();
        let may_tunnel = settings.intercept && channel.tunnel.is_none();
        if settings.needs.raw
            && !(may_tunnel
                && timeout(PROXY_GREETING, stream.sniff()).await == Ok(Some(Protocol::Connect)))
        {
            let why = tunnel::relay(&channel, &mut stream, fault).await;
            return Some((stream, why));
        }
        let patience = settings.needs.idle_limit.unwrap_or(Duration::MAX);
        match timeout(patience, stream.sniff()).await {
            Err(_) => return Some((stream, NoReply::Hangup(Hangup::Close))),
            Ok(None) => {
                note_silence(&channel, &host);
                return None;
            }
            Ok(Some(Protocol::Tls)) => {
                host = match &channel.tunnel {
                    Some(target) => split_port(target).0.into(),
                    None => client.link.local_ip().unwrap_or(client.link.ip).to_string(),
                };
                match accept_tls(stream, &mut host).await {
                    Ok(inner) => (stream, channel.secure) = (inner, true),
                    Err(_) if gave_up || client.link.ended_by() == Side::Device => return None,
                    Err(error) => {
                        note_failed_handshake(&channel, &host, &error);
                        return None;
                    }
                }
                continue;
            }
            Ok(Some(Protocol::Http2)) => serve_http2(&channel, &mut stream).await,
            Ok(Some(Protocol::Connect | Protocol::Other)) => {
                serve_http1(&channel, &mut stream).await
            }
        }
        match client.take_sequel().unwrap_or(Sequel::End(NoReply::Gone)) {
            Sequel::End(why) => return Some((stream, why)),
            Sequel::Tunnel(target) => (channel.tunnel, channel.secure) = (Some(target), false),
            Sequel::Takeover(serve) => {
                serve(stream).await;
                return None;
            }
        }
    }
}

/// Node checks a certificate only after the handshake, and then leaves without a word.
fn note_silence(channel: &Channel, host: &str) {
    let (reason, unless) = match &channel.tunnel {
        _ if channel.secure => (
            format!(
                "the program sent no request after the TLS handshake for {host}, so it probably refused the simulator's certificate; {TRUST_REMEDY}"
            ),
            Success::RequestOverTls,
        ),
        Some(target) => (
            format!(
                "the program sent nothing through its tunnel to {target}; for a protocol other than HTTP, use upstream = \"tcp://HOST:PORT\""
            ),
            Success::Request,
        ),
        None => return,
    };
    channel.client.obstruct(reason, Some(unless));
}

fn note_failed_handshake(channel: &Channel, host: &str, error: &io::Error) {
    let refused = format!("refused the simulator's certificate for {host}");
    let cause = error.get_ref().and_then(|inner| inner.downcast_ref());
    let cause = cause.filter(|it| !matches!(it, AlertReceived(CloseNotify | UserCanceled)));
    let reason = match cause {
        // OpenSSL may send its alert unencrypted, which then does not decrypt.
        Some(AlertReceived(_) | DecryptError) => {
            format!("the program {refused} ({error}); {TRUST_REMEDY}")
        }
        Some(_) => format!(
            "the TLS handshake for {host} failed ({error}); the simulator speaks TLS 1.2 and 1.3 with an ECDSA certificate, and HTTP inside"
        ),
        None => format!(
            "the program left during the TLS handshake, so it probably {refused}; {TRUST_REMEDY}"
        ),
    };
    // A client that is aimed at the simulator may try TLS first, and then plain HTTP.
    let unless = match (channel.server.settings().intercept, cause) {
        (false, _) => Some(Success::Request),
        (true, None) => Some(Success::RequestOverTls),
        (true, Some(_)) => None,
    };
    channel.client.obstruct(reason, unless);
}

async fn end(link: &Link, mut stream: Stream, why: NoReply) {
    match why {
        NoReply::Gone => {}
        NoReply::Stall => stream.drain().await,
        NoReply::Hangup(how) => link.will_hang_up(how),
        NoReply::Raw(text) => {
            let _ = stream.write_all(text.as_bytes()).await;
            link.will_hang_up(Hangup::Close);
        }
    }
    if !link.is_reset() {
        let _ = timeout(GOODBYE_WITHIN, stream.shutdown()).await;
    }
}
