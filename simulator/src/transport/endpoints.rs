//! Core's own HTTP paths.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::{
    http::{Exchange, Request},
    origin,
    response::{JSON, PLAIN, Response},
};
use crate::{
    Hangup,
    device::{Device, Entrance, Push},
    rpc::{self, Ending, Message},
};

#[derive(Clone, Copy)]
enum Endpoint<'a> {
    Socket,
    Post,
    Events,
    Run(&'a str),
    PairStart,
    PairFinish,
    Health,
    Redirect,
    App,
}

/// The endpoint of a request, or the answer for a wrong path or verb.
fn find(request: &Request) -> Result<Endpoint<'_>, Box<Response>> {
    let path = request.path();
    let run = ["/run/", "/r/", "/l/"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix));
    let (allow, endpoint) = match (path, run) {
        ("/api" | "/api/v0" | "/api/v0.1", _) if request.verb() == "POST" => {
            ("POST", Endpoint::Post)
        }
        ("/api" | "/api/v0" | "/api/v0.1", _) => ("GET, POST", Endpoint::Socket),
        ("/api/events" | "/api/v0/events" | "/api/v0.1/events", _) => ("GET", Endpoint::Events),
        ("/api/pair/start", _) => ("POST", Endpoint::PairStart),
        ("/api/pair/finish", _) => ("POST", Endpoint::PairFinish),
        ("/health", _) => ("GET", Endpoint::Health),
        ("/" | "/app", _) => ("GET", Endpoint::Redirect),
        (_, Some(text)) => ("GET", Endpoint::Run(text)),
        _ if path.starts_with("/app/") => ("GET", Endpoint::App),
        _ => return Err(Response::error(404, "404 page not found").into()),
    };
    if allow.split(", ").any(|verb| verb == request.verb()) {
        Ok(endpoint)
    } else {
        Err(Response::empty(405).header("allow", allow).into())
    }
}

/// Whether a request asks for a change, where its verb does not tell.
pub(super) fn writes(request: &Request) -> Option<bool> {
    match find(request).ok()? {
        Endpoint::Run(_) => Some(true),
        Endpoint::Post => match rpc::parse(&String::from_utf8_lossy(&request.body)) {
            Message::Request(call) => Some(rpc::writes(rpc::find(&call.method))),
            _ => None,
        },
        _ => None,
    }
}

pub(super) async fn answer(exchange: &Exchange, request: &Request) -> Option<Response> {
    if origin::is_preflight(request) {
        return Some(Response::empty(200));
    }
    let endpoint = match find(request) {
        Ok(endpoint) => endpoint,
        Err(refusal) => return Some(*refusal),
    };
    let html = "text/html; charset=utf-8";
    let entrance = match endpoint {
        Endpoint::Health => return Some(Response::new(200, PLAIN, "OK")),
        Endpoint::Redirect => {
            return Some(
                Response::new(302, html, "<a href=\"/app/\">Found</a>.\n\n")
                    .header("location", "/app/"),
            );
        }
        Endpoint::App => {
            return Some(Response::new(
                200,
                html,
                "<!doctype html><title>Zaparoo</title>A simulated Zaparoo Core.\n",
            ));
        }
        Endpoint::Socket => Entrance::Socket,
        Endpoint::Post | Endpoint::Events => Entrance::Plain,
        Endpoint::Run(_) => Entrance::Run,
        Endpoint::PairStart | Endpoint::PairFinish => Entrance::Pairing,
    };
    if let Err((status, text)) =
        exchange
            .hub
            .device()
            .admit(exchange.link.ip, entrance, api_key(request).as_deref())
    {
        return Some(Response::error(status, text));
    }
    let response = match endpoint {
        Endpoint::Socket => upgrade(exchange, request),
        Endpoint::Post => post(exchange, request).await?,
        Endpoint::Events => events(exchange),
        Endpoint::Run(text) => run(exchange, &percent_decode_str(text).decode_utf8_lossy()).await?,
        Endpoint::PairStart => pairing(exchange, request, Device::pair_start),
        _ => pairing(exchange, request, Device::pair_finish),
    };
    Some(response.uncached())
}

fn api_key(request: &Request) -> Option<String> {
    let bearer = request
        .header("authorization")
        .and_then(|value| value.strip_prefix("Bearer "));
    let in_query = || {
        let key = request
            .head
            .uri
            .query()?
            .split('&')
            .find_map(|pair| pair.strip_prefix("key="))?;
        Some(
            percent_decode_str(&key.replace('+', " "))
                .decode_utf8_lossy()
                .into_owned(),
        )
    };
    bearer
        .map(str::to_owned)
        .or_else(in_query)
        .filter(|key| !key.is_empty())
}

fn upgrade(exchange: &Exchange, request: &Request) -> Response {
    let mut device = exchange.hub.device();
    if !device.admits_socket(exchange.link.ip, api_key(request).as_deref()) {
        return Response::error(401, "Unauthorized: API key required");
    }
    let refuse = |status| Response::refusal(status).header("sec-websocket-version", "13");
    if !(request.lists("connection", "upgrade")
        && request.lists("upgrade", "websocket")
        && request.lists("sec-websocket-version", "13"))
    {
        return refuse(400);
    }
    if request.header("origin").is_some() && origin::listed(request, &device).is_none() {
        return refuse(403);
    }
    let key = request.header("sec-websocket-key").unwrap_or_default();
    if !BASE64_STANDARD.decode(key).is_ok_and(|key| key.len() == 16) {
        return refuse(400);
    }
    // It listens from before the answer, so that it misses nothing that its client causes next.
    device.subscribe(exchange.link.id);
    Response::empty(101)
        .header("upgrade", "websocket")
        .header("connection", "Upgrade")
        .header("sec-websocket-accept", &derive_accept_key(key.as_bytes()))
}

async fn post(exchange: &Exchange, request: &Request) -> Option<Response> {
    let media_type = request
        .header("content-type")
        .and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON)) {
        return Some(Response::error(
            415,
            "Content-Type must be application/json",
        ));
    }
    if request.too_large {
        return Some(Response::error(413, "Request body too large"));
    }
    Some(
        match call(exchange, &String::from_utf8_lossy(&request.body)).await? {
            Some(reply) => Response::chunked(JSON, stream::iter([reply])),
            None => Response::empty(204),
        },
    )
}

async fn run(exchange: &Exchange, text: &str) -> Option<Response> {
    if !exchange.hub.device().may_run(exchange.link.ip, text) {
        return Some(Response::refusal(403));
    }
    let request = serde_json::json!({ "jsonrpc": "2.0", "id": null, "method": "run", "params": { "text": text } });
    call(exchange, &request.to_string()).await?;
    Some(Response::empty(200))
}

/// Handles one JSON-RPC message, and gives its reply if it earns one.
async fn call(exchange: &Exchange, text: &str) -> Option<Option<String>> {
    let arrival = {
        let mut device = exchange.hub.device();
        let caller = device.caller(&exchange.link, None);
        device.arrive(caller, text).map(|call| device.begin(call))
    };
    let progress = match arrival {
        Ok(progress) => progress,
        Err(reply) => return Some(reply),
    };
    match exchange
        .link
        .unless_gone(progress.finish(&exchange.hub))
        .await?
        .ending
    {
        Ending::Reply(text) => Some(Some(text)),
        Ending::Stalled => exchange.stall().await,
        Ending::Lost => exchange.hang_up(Hangup::Close),
        Ending::Hangup(how) => exchange.hang_up(how),
    }
}

fn events(exchange: &Exchange) -> Response {
    let link = Arc::clone(&exchange.link);
    let mut device = exchange.hub.device();
    device.subscribe(link.id);
    let pushes = stream::iter(device.audience.take_pushes(link.id))
        .flat_map(|mut pushes| stream::poll_fn(move |cx| pushes.poll_recv(cx)));
    let chunks = stream::unfold((pushes, link), |(mut pushes, link)| async move {
        match link.unless_gone(pushes.next()).await?? {
            Push::Text(text) => Some((format!("data: {text}\n\n"), (pushes, link))),
            Push::Hangup(how) => {
                // What was sent before goes out first.
                tokio::task::yield_now().await;
                link.sever(how);
                None
            }
        }
    });
    Response::chunked("text/event-stream", chunks)
}

type PairingStep = fn(&mut Device, u64, &[u8]) -> Result<serde_json::Value, (u16, &'static str)>;

fn pairing(exchange: &Exchange, request: &Request, step: PairingStep) -> Response {
    let (status, body) = match step(&mut exchange.hub.device(), exchange.link.id, &request.body) {
        Ok(body) => (200, body),
        Err((status, text)) => (status, serde_json::json!({ "error": text })),
    };
    Response::new(status, JSON, format!("{body}\n"))
}
