//! Forwards a request to a user's own backend.

use std::{error::Error, sync::Arc};

use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::{HeaderMap, body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    sync::oneshot,
};

use super::{
    http::{Exchange, Request},
    response::Response,
};
use crate::hub::Hub;

type Forwarded = Result<hyper::Response<Incoming>, Box<dyn Error + Send + Sync>>;

pub(super) async fn forward(
    exchange: &Exchange,
    address: String,
    request: &Request,
) -> Option<Response> {
    let mut outgoing =
        hyper::Request::from_parts(request.head.clone(), Full::new(request.body.clone()));
    strip_hop_headers(outgoing.headers_mut());
    let (hub, (done, answer)) = (Arc::clone(&exchange.hub), oneshot::channel());
    // On a task of its own, the request reaches the backend even if the client leaves meanwhile.
    exchange.hub.spawn(async move {
        let answer = dial(&hub, &address, outgoing).await;
        let _ = done.send(answer.map_err(|error| format!("upstream {address}: {error}")));
    });
    let link = Arc::clone(&exchange.link);
    Some(match exchange.link.unless_gone(answer).await?.ok()? {
        Ok(mut response) => {
            strip_hop_headers(response.headers_mut());
            let until_gone =
                |body| BodyStream::new(body).take_until(async move { link.gone().await });
            Response(response.map(|body| StreamBody::new(until_gone(body)).boxed_unsync()))
        }
        Err(why) => Response::error(502, &why),
    })
}

fn strip_hop_headers(headers: &mut HeaderMap) {
    for name in ["connection", "expect", "keep-alive", "transfer-encoding"] {
        headers.remove(name);
    }
}

async fn dial(hub: &Hub, address: &str, request: hyper::Request<Full<Bytes>>) -> Forwarded {
    match address.strip_prefix("unix:") {
        Some(path) => send(hub, UnixStream::connect(path).await?, request).await,
        None => {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            send(hub, stream, request).await
        }
    }
}

async fn send(
    hub: &Hub,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    request: hyper::Request<Full<Bytes>>,
) -> Forwarded {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    hub.spawn(async { drop(connection.await) });
    Ok(sender.send_request(request).await?)
}
