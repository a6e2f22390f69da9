//! Any text can be searched for credentials, scrubbed, and matched as a part of a request.

#![no_main]

use std::sync::Arc;

use clivet_simulator::credentials::{Finder, in_text};
use clivet_simulator::header::HeaderValue;
use clivet_simulator::{Exchange, Recording, Request};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let found = in_text(text);
    assert!(found.is_sorted_by(|a, b| a.range.end <= b.range.start));
    for hit in Finder::new(found.iter().map(|found| &*found.value)).find(text) {
        assert!(text.get(hit.range).is_some());
    }
    let mut parts = text.splitn(4, |byte| *byte == 0);
    let mut request = Request {
        verb: "POST".into(),
        body: parts.next().unwrap_or_default().to_vec().into(),
        query: String::from_utf8_lossy(parts.next().unwrap_or_default()).into(),
        ..Request::default()
    };
    if let Some(Ok(value)) = parts.next().map(HeaderValue::from_bytes) {
        for name in ["authorization", "content-type", "cookie"] {
            request.headers.insert(name, value.clone());
        }
    }
    let exchange = Exchange {
        request: Arc::new(request),
        response: Some(Arc::default()),
        ..Exchange::default()
    };
    let recording = Recording::of(std::slice::from_ref(&exchange));
    assert_eq!(recording.matching(&exchange.request), [0]);
    // This takes the loose path, unless there was nothing to scrub.
    let scrubbed = recording.scrubbed(&[]).0;
    if scrubbed.matching(&exchange.request).is_empty() {
        assert_ne!(scrubbed.entries(), recording.entries());
        scrubbed.describe_miss(&exchange.request);
    }
});
