//! The origins that Core trusts, and its CORS headers.

use crate::backend::zaparoo::device::Device;
use crate::{message::Request, server::Reply};

const APPS: [&str; 3] = [
    "capacitor://localhost",
    "ionic://localhost",
    "https://zaparoo.app",
];
const VERBS: [&str; 3] = ["GET", "POST", "OPTIONS"];
const HEADERS: [&str; 4] = ["Accept", "Content-Type", "Authorization", "Origin"];

/// The request's origin, if it is a listed one.
pub(super) fn listed<'a>(request: &'a Request, device: &Device) -> Option<&'a str> {
    let origin = request.header("origin")?;
    let lower = origin.to_ascii_lowercase();
    let port = device.address.port();
    let hosts = [
        "localhost".into(),
        format!("localhost:{port}"),
        format!("127.0.0.1:{port}"),
        device.address.to_string(),
    ];
    let host = lower
        .strip_prefix("http://")
        .or(lower.strip_prefix("https://"));
    let mut configured = device.script.allowed_origins.iter().flatten();
    let known = APPS.contains(&&*lower)
        || hosts.iter().any(|own| Some(&**own) == host)
        || configured.any(|listed| listed.eq_ignore_ascii_case(origin));
    known.then_some(origin)
}

pub(super) fn is_preflight(request: &Request) -> bool {
    request.verb == "OPTIONS" && request.header("access-control-request-method").is_some()
}

/// Adds the headers that every answer of Core's has.
pub(crate) fn label(response: Reply, request: &Request, device: &Device) -> Reply {
    let origin = listed(request, device);
    if is_preflight(request) {
        let response = response.header(
            "vary",
            "Origin, Access-Control-Request-Method, Access-Control-Request-Headers",
        );
        let Some((origin, (verb, headers))) = origin.zip(permitted(request)) else {
            return response;
        };
        let response = response
            .header("access-control-allow-origin", origin)
            .header("access-control-allow-methods", verb);
        return if headers.is_empty() {
            response
        } else {
            response.header("access-control-allow-headers", &headers)
        };
    }
    let response = response.header("vary", "Origin");
    match origin {
        Some(origin) if VERBS.contains(&&*request.verb) => {
            response.header("access-control-allow-origin", origin)
        }
        _ => response,
    }
}

/// The verb and headers that a preflight asks for, if all of them are allowed.
fn permitted(request: &Request) -> Option<(&'static str, String)> {
    let among = |known: &[&'static str], asked: &str| {
        known
            .iter()
            .copied()
            .find(|name| name.eq_ignore_ascii_case(asked))
    };
    let verb = among(&VERBS, request.header("access-control-request-method")?)?;
    let asked = request
        .header("access-control-request-headers")
        .unwrap_or_default();
    let asked = asked.split([',', ' ']).filter(|name| !name.is_empty());
    let headers: Option<Vec<_>> = asked.map(|name| among(&HEADERS, name)).collect();
    Some((verb, headers?.join(", ")))
}
