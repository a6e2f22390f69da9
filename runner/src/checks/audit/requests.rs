//! The requests of the healthy run: which are the same, which are alike, and which are pages of one list.

use std::collections::HashMap;
use std::sync::Arc;

use clivet_simulator::{Exchange, Recorded, Recording, Request, Response};
use serde_json::Value;

/// Each row of the table costs some thirty runs.
const MOST_ROWS: usize = 32;
/// Members of a JSON body that say what is asked for, where the URL does not.
const OPERATION_MEMBERS: [&str; 4] = ["query", "operationName", "method", "action"];

pub struct Requests(pub Arc<Recording>);

/// A request to fault, by its place in the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub entry: usize,
    /// How many further requests it stands for.
    pub alike: usize,
}

impl Requests {
    pub fn of(exchanges: &[Exchange]) -> Self {
        Self(Recording::of(exchanges).into())
    }

    pub fn entries(&self) -> &[Recorded] {
        self.0.entries()
    }

    /// All of them if they are few. Of many that are alike, the first, the second and the last.
    pub fn samples(&self) -> Vec<Sample> {
        let sampled_by = |kind: fn(&Request) -> String| {
            let mut kinds: HashMap<String, Vec<usize>> = HashMap::new();
            for (entry, recorded) in self.entries().iter().enumerate() {
                kinds
                    .entry(kind(&recorded.request))
                    .or_default()
                    .push(entry);
            }
            let mut samples: Vec<Sample> =
                kinds.values().flat_map(|entries| sample(entries)).collect();
            samples.sort_by_key(|sample| sample.entry);
            samples
        };
        let kinds: [fn(&Request) -> String; 3] =
            [operation, resource, |request| request.verb.clone()];
        let mut samplings = kinds.into_iter().map(sampled_by);
        let few = samplings.find(|samples| samples.len() <= MOST_ROWS);
        few.unwrap_or_else(|| sampled_by(|_| String::new()))
    }

    /// Earlier pages whose answers lead back into the list: the one before this page, and the first.
    pub fn earlier_pages(&self, entry: usize) -> Vec<usize> {
        let chain =
            std::iter::successors(self.previous_page(entry), |&page| self.previous_page(page));
        let mut pages: Vec<usize> = chain.collect();
        if pages.len() > 3 {
            pages.drain(2..pages.len() - 1);
        }
        pages
    }

    /// The latest request to the same path whose answer gave this one its cursor.
    fn previous_page(&self, entry: usize) -> Option<usize> {
        let request = &self.entries()[entry].request;
        let is_sibling = |other: &Request| {
            (
                &other.verb,
                &other.host,
                outline(&other.path),
                asked_for(other),
            ) == (
                &request.verb,
                &request.host,
                outline(&request.path),
                asked_for(request),
            )
        };
        let page = (0..entry).rfind(|&page| is_sibling(&self.entries()[page].request))?;
        let earlier = &self.entries()[page];
        let known = values_in(&earlier.request);
        let mut new = values_in(request)
            .into_iter()
            .filter(|value| !known.contains(value));
        new.any(|value| mentions(&earlier.response, &value))
            .then_some(page)
    }

    /// What the table calls an entry. It stays the same from one audit to the next.
    pub fn label(&self, entry: usize) -> String {
        let name = |request: &Request| {
            let query = if request.query.is_empty() { "" } else { "?" };
            let target = request
                .headers
                .get("x-amz-target")
                .and_then(|target| target.to_str().ok());
            let json = json_body(request);
            let named = ["operationName", "method"]
                .iter()
                .find_map(|member| json.as_ref()?[member].as_str());
            let operation = target
                .or(named)
                .map(|name| format!(" {name}"))
                .unwrap_or_default();
            format!(
                "{} {}{}{query}{}{operation}",
                request.verb, request.host, request.path, request.query
            )
        };
        let own = name(&self.entries()[entry].request);
        match self.entries()[..entry]
            .iter()
            .filter(|other| name(&other.request) == own)
            .count()
        {
            0 => own,
            earlier => format!("{own} #{}", earlier + 1),
        }
    }
}

fn sample(entries: &[usize]) -> Vec<Sample> {
    let alone = |&entry: &usize| Sample { entry, alike: 0 };
    match entries {
        [first, second, middle @ .., last] => {
            vec![
                alone(first),
                Sample {
                    entry: *second,
                    alike: middle.len(),
                },
                alone(last),
            ]
        }
        few => few.iter().map(alone).collect(),
    }
}

pub fn json_body(request: &Request) -> Option<Value> {
    serde_json::from_slice(&request.body).ok()
}

/// A path without the segments that are ids.
fn outline(path: &str) -> Vec<&str> {
    let is_version = |segment: &str| segment.starts_with('v') && segment.len() < 4;
    let is_id =
        |segment: &str| segment.contains(|c: char| c.is_ascii_digit()) && !is_version(segment);
    path.split('/')
        .map(|segment| if is_id(segment) { "*" } else { segment })
        .collect()
}

fn asked_for(request: &Request) -> String {
    let json = json_body(request).unwrap_or_default();
    format!(
        "{:?} {:?}",
        request.headers.get("x-amz-target"),
        OPERATION_MEMBERS.map(|member| json[member].as_str())
    )
}

fn operation(request: &Request) -> String {
    format!(
        "{} {} {:?} {}",
        request.verb,
        request.host,
        outline(&request.path),
        asked_for(request)
    )
}

/// Coarser than `operation`: names in the path do not count.
fn resource(request: &Request) -> String {
    format!(
        "{} {} {}",
        request.verb,
        request.host,
        request.path.matches('/').count()
    )
}

/// The path's segments, and the values of the query and of a JSON or form body.
fn values_in(request: &Request) -> Vec<String> {
    fn scalars(value: &Value, found: &mut Vec<String>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| scalars(item, found)),
            Value::Object(members) => members.values().for_each(|member| scalars(member, found)),
            Value::String(text) => found.push(text.clone()),
            Value::Number(number) => found.push(number.to_string()),
            Value::Null | Value::Bool(_) => {}
        }
    }
    let mut values: Vec<String> = request.path.split('/').map(str::to_owned).collect();
    let mut add_form = |form: &[u8]| {
        values.extend(form_urlencoded::parse(form).map(|(_, value)| value.into_owned()))
    };
    add_form(request.query.as_bytes());
    match json_body(request) {
        Some(json) => scalars(&json, &mut values),
        None => add_form(&request.body),
    }
    values.retain(|value| !value.is_empty());
    values
}

/// A cursor may stand in an answer as it is, escaped for JSON, or inside a URL.
fn mentions(response: &Response, value: &str) -> bool {
    let encoded: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let spellings = [value.to_owned(), value.replace('/', "\\/"), encoded];
    let headers = response
        .headers
        .iter()
        .filter(|(name, _)| !["content-length", "content-type", "date"].contains(&name.as_str()));
    let mut texts = headers
        .map(|(_, value)| value.as_bytes())
        .chain([&response.body[..]]);
    texts.any(|text| {
        spellings
            .iter()
            .any(|spelling| memchr::memmem::find(text, spelling.as_bytes()).is_some())
    })
}
