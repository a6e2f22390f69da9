//! Tells apart recorded requests that differ only in their headers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{entry::Recorded, tolerance::is_time};
use crate::{
    credentials::{hint, looks_random},
    message::Request,
};

/// With more variants than this, a header is a counter and tells nothing.
const MOST_COMPARED: usize = 32;
/// A header whose name has one of these words says how a request travelled, not what it asks.
const INCIDENTAL: [&str; 24] = [
    "agent",
    "attempt",
    "attempts",
    "baggage",
    "connection",
    "cookie",
    "date",
    "deadline",
    "encoding",
    "expect",
    "host",
    "id",
    "idempotency",
    "length",
    "nonce",
    "priority",
    "referer",
    "request",
    "retries",
    "retry",
    "sec",
    "time",
    "timeout",
    "timestamp",
];

/// What a request's headers say, by name.
type Traits<'a> = BTreeMap<&'a str, &'a [u8]>;

/// The entries whose method, URL and body are alike.
#[derive(Default)]
pub struct Group {
    pub all: Vec<usize>,
    /// The headers in which its entries differ.
    telling: Vec<String>,
    /// The entries for each set of values of those headers.
    variants: HashMap<Vec<Vec<u8>>, Vec<usize>>,
}

impl Group {
    /// To be called once `all` is complete.
    pub fn divide(&mut self, entries: &[Recorded]) {
        if self.all.len() == 1 {
            return;
        }
        let requests = self.all.iter().map(|&index| &entries[index].request);
        let all: Vec<Traits> = requests.map(|request| traits(request)).collect();
        let names: BTreeSet<&str> = all.iter().flat_map(Traits::keys).copied().collect();
        let differs = |name: &&str| all.iter().any(|it| it.get(name) != all[0].get(name));
        self.telling = names
            .into_iter()
            .filter(differs)
            .map(str::to_owned)
            .collect();
        for (traits, &index) in all.iter().zip(&self.all) {
            let values = self.values(traits);
            self.variants.entry(values).or_default().push(index);
        }
    }

    /// The entries whose headers are nearest to those of the request.
    pub fn nearest(&self, request: &Request) -> &[usize] {
        if self.telling.is_empty() {
            return &self.all;
        }
        let values = self.values(&traits(request));
        if let Some(same) = self.variants.get(&values) {
            return same;
        }
        if self.variants.len() > MOST_COMPARED {
            return &self.all;
        }
        let shared =
            |theirs: &[Vec<u8>]| theirs.iter().zip(&values).filter(|(a, b)| a == b).count();
        let scored = self
            .variants
            .iter()
            .map(|(theirs, entries)| (shared(theirs), entries));
        match scored.max_by_key(|(shared, entries)| (*shared, usize::MAX - entries[0])) {
            Some((1.., entries)) => entries,
            _ => &self.all,
        }
    }

    fn values(&self, traits: &Traits) -> Vec<Vec<u8>> {
        let value = |name: &String| traits.get(&**name).copied().unwrap_or_default().to_vec();
        self.telling.iter().map(value).collect()
    }
}

fn traits(request: &Request) -> Traits<'_> {
    let headers = request.headers.iter().filter_map(|(name, value)| {
        let name = name.as_str();
        if name.split('-').any(|word| INCIDENTAL.contains(&word)) {
            return None;
        }
        // Of a credential, a validator or a nonce, it only matters that there is one.
        let text = value.to_str().unwrap_or_default();
        let is_opaque = is_time(text) || (name != "accept" && looks_random(text));
        let is_mere = is_opaque || hint(name).is_some();
        Some((name, if is_mere { b"*" } else { value.as_bytes() }))
    });
    headers
        .chain([(":scheme", request.scheme.as_bytes())])
        .collect()
}
