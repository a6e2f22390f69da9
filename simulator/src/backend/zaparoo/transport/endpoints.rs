//! Core's own HTTP paths.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::stream;
use hyper::HeaderMap;
use percent_encoding::percent_decode_str;

use super::{origin, ws};
use crate::{
    Hangup, Profile,
    backend::zaparoo::{
        device::{Device, Entrance, SharedDevice},
        rpc::{self, Caller, Message},
    },
    hub::{Ending, Push},
    message::Request,
    net::Link,
    server::{Arrival, Client, JSON, NoReply, PLAIN, Payload, Reply, accepted},
};

const BODY_LIMIT: usize = 1 << 20;
const STRANGER: &str = "authentication required";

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
fn find(request: &Request) -> Result<Endpoint<'_>, Box<Reply>> {
    let path = &*request.path;
    let run = ["/run/", "/r/", "/l/"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix));
    let (allow, endpoint) = match (path, run) {
        ("/api" | "/api/v0" | "/api/v0.1", _) if request.verb == "POST" => ("POST", Endpoint::Post),
        ("/api" | "/api/v0" | "/api/v0.1", _) => ("GET, POST", Endpoint::Socket),
        ("/api/events" | "/api/v0/events" | "/api/v0.1/events", _) => ("GET", Endpoint::Events),
        ("/api/pair/start", _) => ("POST", Endpoint::PairStart),
        ("/api/pair/finish", _) => ("POST", Endpoint::PairFinish),
        ("/health", _) => ("GET", Endpoint::Health),
        ("/" | "/app", _) => ("GET", Endpoint::Redirect),
        (_, Some(text)) => ("GET", Endpoint::Run(text)),
        _ if path.starts_with("/app/") => ("GET", Endpoint::App),
        _ => return Err(Reply::error(404, "404 page not found").into()),
    };
    if allow.split(", ").any(|verb| verb == request.verb) {
        Ok(endpoint)
    } else {
        Err(Reply::empty(405).header("allow", allow).into())
    }
}

/// Whether a request asks for a change, where its verb does not tell.
pub(crate) fn writes(request: &Request) -> Option<bool> {
    match find(request).ok()? {
        Endpoint::Run(_) => Some(true),
        Endpoint::Post => match rpc::parse(&String::from_utf8_lossy(&request.body)) {
            Message::Request(call) => Some(rpc::writes(rpc::find_in_any(&call.method))),
            _ => None,
        },
        _ => None,
    }
}

pub(crate) async fn answer(device: &SharedDevice, arrival: Arrival) -> Result<Reply, NoReply> {
    let (request, client) = (&*arrival.request, &*arrival.client);
    if origin::is_preflight(request) {
        return Ok(Reply::empty(200));
    }
    let endpoint = match find(request) {
        Ok(endpoint) => endpoint,
        Err(refusal) => return Ok(*refusal),
    };
    let html = "text/html; charset=utf-8";
    let entrance = match endpoint {
        Endpoint::Health => return Ok(health(&device.lock(), request)),
        Endpoint::Redirect => {
            return Ok(Reply::new(302, html, "<a href=\"/app/\">Found</a>.\n\n")
                .header("location", "/app/"));
        }
        Endpoint::App => {
            return Ok(Reply::new(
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
    let link = &client.link;
    if let Err((status, text)) = device
        .lock()
        .admit(link.ip, entrance, api_key(request).as_deref())
    {
        return Ok(Reply::error(status, text));
    }
    // Core undoes no content coding.
    let body = arrival.body.whole().cloned().unwrap_or_default();
    let reply = match endpoint {
        Endpoint::Socket => upgrade(device, &arrival),
        Endpoint::Post => post(device, client, request, &body).await?,
        Endpoint::Events if device.lock().is_stranger(link.ip) => Reply::error(401, STRANGER),
        Endpoint::Events => events(client),
        Endpoint::Run(text) => {
            run(
                device,
                client,
                &percent_decode_str(text).decode_utf8_lossy(),
            )
            .await?
        }
        Endpoint::PairStart => pairing(device, link, &body, Device::pair_start),
        _ => pairing(device, link, &body, Device::pair_finish),
    };
    Ok(uncached(reply))
}

fn health(device: &Device, request: &Request) -> Reply {
    let asks_for_json = request
        .header("accept")
        .is_some_and(|types| types.contains(JSON));
    if asks_for_json && device.profile() == Profile::V2_23 {
        Reply::new(200, JSON, format!("{}\n", device.health()))
    } else {
        Reply::new(200, PLAIN, "OK")
    }
}

fn uncached(reply: Reply) -> Reply {
    reply
        .header(
            "cache-control",
            "no-cache, no-store, no-transform, must-revalidate, private, max-age=0",
        )
        .header("pragma", "no-cache")
        .header("expires", "Thu, 01 Jan 1970 00:00:00 GMT")
        .header("x-accel-expires", "0")
}

fn api_key(request: &Request) -> Option<String> {
    let bearer = request
        .header("authorization")
        .and_then(|value| value.strip_prefix("Bearer "));
    let in_query =
        || form_urlencoded::parse(request.query.as_bytes()).find(|(name, _)| name == "key");
    let key = bearer
        .map(str::to_owned)
        .or_else(|| Some(in_query()?.1.into()));
    key.filter(|key| !key.is_empty())
}

fn upgrade(shared: &SharedDevice, arrival: &Arrival) -> Reply {
    let (request, client, device) = (&*arrival.request, &arrival.client, shared.lock());
    if !device.admits_socket(client.link.ip, api_key(request).as_deref()) {
        return Reply::error(401, "Unauthorized: API key required");
    }
    if device.is_stranger(client.link.ip) && !device.must_encrypt(client.link.ip) {
        return Reply::error(401, STRANGER);
    }
    if device.profile() == Profile::V2_23 && !request.lists("upgrade", "websocket") {
        return Reply::error(400, "websocket upgrade required");
    }
    let refuse = |status| Reply::refusal(status).header("sec-websocket-version", "13");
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
    let pushes = client.hub.state().subscribe(&client.link);
    // Only an intercepted run is ever recorded, and others are spared the copies.
    let journal_as = (device.script.intercept == Some(true)).then_some(arrival.exchange);
    let (device, client) = (shared.clone(), Arc::clone(client));
    accepted(request, HeaderMap::new()).then(move |stream| async move {
        ws::serve(&device, &client, stream, pushes, journal_as).await
    })
}

async fn post(
    device: &SharedDevice,
    client: &Client,
    request: &Request,
    body: &[u8],
) -> Result<Reply, NoReply> {
    let media_type = request
        .header("content-type")
        .and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON)) {
        return Ok(Reply::error(415, "Content-Type must be application/json"));
    }
    if body.len() > BODY_LIMIT {
        return Ok(Reply::error(413, "Request body too large"));
    }
    Ok(
        match call(device, client, &String::from_utf8_lossy(body), false).await? {
            Some(text) => chunked(JSON, Payload::of_chunks(stream::iter([text.into()]))),
            None => Reply::empty(204),
        },
    )
}

fn chunked(content_type: &str, body: Payload) -> Reply {
    Reply::with_body(200, body).header("content-type", content_type)
}

async fn run(device: &SharedDevice, client: &Client, text: &str) -> Result<Reply, NoReply> {
    if device.lock().is_too_long(text) {
        return Ok(Reply::error(413, "Request Entity Too Large"));
    }
    if !device.lock().may_run(client.link.ip, text) {
        return Ok(Reply::refusal(403));
    }
    let request = serde_json::json!({ "jsonrpc": "2.0", "id": null, "method": "run", "params": { "text": text } });
    call(device, client, &request.to_string(), true).await?;
    Ok(Reply::empty(200))
}

/// Handles one JSON-RPC message, and gives its reply if it earns one.
async fn call(
    device: &SharedDevice,
    client: &Client,
    text: &str,
    is_rest: bool,
) -> Result<Option<String>, NoReply> {
    let arrival = {
        let mut device = device.lock();
        let caller = Caller {
            is_rest,
            ..device.caller(&client.link, None)
        };
        device.arrive(caller, text).map(|call| device.begin(call))
    };
    let progress = match arrival {
        Ok(progress) => progress,
        Err(reply) => return Ok(reply),
    };
    match client.attend(progress.finish(device)).await?.ending {
        Ending::Reply(text) => Ok(Some(text)),
        Ending::Stalled => Err(NoReply::Stall),
        Ending::Lost => Err(NoReply::Hangup(Hangup::Close)),
        Ending::Hangup(goodbye) => Err(NoReply::Hangup(goodbye.how)),
    }
}

fn events(client: &Client) -> Reply {
    let link = Arc::clone(&client.link);
    let pushes = client.hub.state().subscribe(&link);
    let chunks = stream::unfold((pushes, link), |(mut pushes, link)| async move {
        match pushes.recv().await? {
            Push::Text(text) => Some((format!("data: {text}\n\n").into(), (pushes, link))),
            Push::Hangup(goodbye) => {
                // What was sent before goes out first.
                tokio::task::yield_now().await;
                link.sever(goodbye.how);
                None
            }
        }
    });
    chunked("text/event-stream", Payload::of_chunks(chunks))
}

type PairingStep = fn(&mut Device, u64, &[u8]) -> Result<serde_json::Value, (u16, &'static str)>;

fn pairing(device: &SharedDevice, link: &Link, body: &[u8], step: PairingStep) -> Reply {
    let (status, body) = match step(&mut device.lock(), link.id, body) {
        Ok(body) => (200, body),
        Err((status, text)) => (status, serde_json::json!({ "error": text })),
    };
    Reply::new(status, JSON, format!("{body}\n"))
}
