//! Explains why a recording has no answer to a request.

use super::{
    entry::Recorded,
    fields::{self, Field, Part},
    tolerance::Reading,
};
use crate::{credentials::in_text, message::Request};

const MOST_NAMED: usize = 3;

pub fn describe(entries: &[Recorded], request: &Request) -> String {
    let asked = shown(request);
    // Of equals, `max_by_key` takes the last.
    let recorded = entries.iter().rev().map(|entry| &*entry.request);
    let Some(nearest) = recorded.max_by_key(|recorded| likeness(request, recorded)) else {
        return format!("{asked} is not in the recording, which is empty");
    };
    let mut text = format!(
        "{asked} is not in the recording; the nearest is {}",
        shown(nearest)
    );
    if (&nearest.verb, &nearest.path) == (&request.verb, &request.path) {
        let names = differences(request, nearest);
        if !names.is_empty() {
            text += &format!(", which differs in {}", names.join(", "));
        }
    }
    text
}

fn likeness(a: &Request, b: &Request) -> impl Ord {
    let shared = |a: &[u8], b: &[u8]| a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (
        a.path == b.path,
        a.host == b.host,
        shared(a.path.as_bytes(), b.path.as_bytes()),
        a.verb == b.verb,
        shared(a.query.as_bytes(), b.query.as_bytes()),
        shared(&a.body, &b.body),
    )
}

fn differences(a: &Request, b: &Request) -> Vec<String> {
    let (a, b) = (fields::of(a), fields::of(b));
    let mut all: Vec<&Field> = a.iter().chain(&b).collect();
    all.sort();
    let lone = all.chunk_by(|a, b| a == b).filter(|same| same.len() == 1);
    let telling = lone.map(|same| same[0]).filter(|field| {
        let reading = Reading::of(field);
        !reading.is_nonce() && !reading.is_credential()
    });
    let names = telling.map(|Field { part, name, .. }| match part {
        Part::Body | Part::Binary if name.is_empty() => "its body".to_owned(),
        Part::Body | Part::Binary => format!("`{name}` of its body"),
        Part::Header => format!("the header `{name}`"),
        Part::Path | Part::Query => format!("`{name}`"),
    });
    let mut names: Vec<String> = names.collect();
    names.dedup();
    names.truncate(MOST_NAMED);
    names
}

/// A browser's recording has real credentials in its URLs.
fn shown(request: &Request) -> String {
    let mut url = request.url();
    for found in in_text(url.as_bytes()).into_iter().rev() {
        url.replace_range(found.range, "[redacted]");
    }
    format!("{} {url}", request.verb)
}
