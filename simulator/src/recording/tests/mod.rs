mod har;
mod matching;
mod scrubbing;

use std::sync::Arc;

use hyper::header::{HeaderMap, HeaderName};

use super::{Recorded, Recording};
use crate::message::{Request, Response};

/// Splits `FIRST LINE\nname: value\n\nbody`.
fn parts(text: &str) -> (&str, HeaderMap, &str) {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let mut lines = head.lines();
    let first = lines.next().unwrap();
    let headers = lines.map(|line| {
        let (name, value) = line.split_once(": ").unwrap();
        (HeaderName::try_from(name).unwrap(), value.parse().unwrap())
    });
    (first, headers.collect(), body)
}

/// From `VERB [host]/path?query`, headers and a body.
fn request(text: &str) -> Request {
    let (first, headers, body) = parts(text);
    let (verb, url) = first.split_once(' ').unwrap();
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (host, path) = url.split_at(url.find('/').unwrap());
    Request {
        verb: verb.into(),
        scheme: "https".into(),
        host: if host.is_empty() { "api.test" } else { host }.into(),
        path: path.into(),
        query: query.into(),
        headers,
        body: body.to_owned().into(),
    }
}

fn entry(asked: &str, answered: &str) -> Recorded {
    let (status, headers, body) = parts(answered);
    Recorded {
        request: Arc::new(request(asked)),
        response: Arc::new(Response {
            status: status.parse().unwrap(),
            headers,
            body: body.to_owned().into(),
            ..Response::default()
        }),
        ..Recorded::default()
    }
}

fn recording(pairs: &[(&str, &str)]) -> Recording {
    let entries = pairs.iter().map(|(asked, answered)| entry(asked, answered));
    Recording::new(entries.collect())
}

fn har(recording: &Recording) -> String {
    let mut bytes = Vec::new();
    recording.write_har(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
