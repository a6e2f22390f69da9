//! Picks out requests, for faults and routes alike.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

use crate::message::Request;

/// The conditions that a request must meet. An absent one holds for every request.
#[derive(Default)]
pub(crate) struct RequestPattern {
    verb: Option<WildMatch>,
    host: Option<WildMatch>,
    path: Option<WildMatch>,
    query: Vec<(String, WildMatch)>,
    headers: Vec<(String, WildMatch)>,
    body: Option<WildMatch>,
}

type Globs<'a> = Option<&'a BTreeMap<String, String>>;

fn named(globs: Globs) -> impl Iterator<Item = (String, WildMatch)> {
    let globs = globs.into_iter().flatten();
    globs.map(|(name, glob)| (name.clone(), WildMatch::new(glob)))
}

impl RequestPattern {
    /// A query that is written in `path` counts as if its parameters were given in `query`.
    pub fn new([verb, host, path, body]: [Option<&str>; 4], query: Globs, headers: Globs) -> Self {
        let split = path.and_then(|path| path.split_once('?'));
        let (path, inline) = match split.filter(|(_, query)| query.contains('=')) {
            Some((path, query)) => (Some(path), query),
            None => (path, ""),
        };
        let inline = form_urlencoded::parse(inline.as_bytes())
            .map(|(name, glob)| (name.into_owned(), WildMatch::new(&glob)));
        Self {
            verb: verb.map(WildMatch::new_case_insensitive),
            host: host.map(WildMatch::new_case_insensitive),
            path: path.map(WildMatch::new),
            query: named(query).chain(inline).collect(),
            headers: named(headers).collect(),
            body: body.map(WildMatch::new),
        }
    }

    pub fn matches(&self, request: &Request) -> bool {
        self.matches_as(&request.verb, request)
    }

    /// Whether the request would match if its verb were `verb`.
    pub fn matches_as(&self, verb: &str, request: &Request) -> bool {
        let Request { host, path, .. } = request;
        let without_port = host.rsplit_once(':').map_or(&**host, |(name, _)| name);
        let has_parameter = |(name, glob): &(String, WildMatch)| {
            form_urlencoded::parse(request.query.as_bytes())
                .any(|(sent, value)| sent == **name && glob.matches(&value))
        };
        let has_header = |(name, glob): &(String, WildMatch)| {
            let mut values = request.headers.get_all(name).iter();
            values.any(|value| glob.matches(&String::from_utf8_lossy(value.as_bytes())))
        };
        self.verb.iter().all(|glob| glob.matches(verb))
            && (self.host.iter()).all(|glob| glob.matches(host) || glob.matches(without_port))
            && self.path.iter().all(|glob| {
                glob.matches(path) || glob.matches(&percent_decode_str(path).decode_utf8_lossy())
            })
            && self.query.iter().all(has_parameter)
            && self.headers.iter().all(has_header)
            && (self.body.iter()).all(|glob| glob.matches(&String::from_utf8_lossy(&request.body)))
    }

    /// The same as `check`, for a text that is being loaded. One that may hold a placeholder passes.
    pub fn check_written(host: Option<&str>, path: Option<&str>) -> Result<(), String> {
        let is_final = |text: &&str| !text.contains('{');
        Self::check(host.filter(is_final), path.filter(is_final))
    }

    /// Refuses a `host` or `path` that no request can have.
    pub fn check(host: Option<&str>, path: Option<&str>) -> Result<(), String> {
        if let Some(host) = host.filter(|host| host.is_empty() || host.contains(['/', ' '])) {
            return Err(format!(
                "no request can match the host {host:?}; give a name such as \"api.test\", with no scheme or path"
            ));
        }
        match path {
            Some(path) if !path.starts_with(['/', '*']) || path.contains('#') => Err(format!(
                "no request can match the path {path:?}; a path starts with / and has no #"
            )),
            Some(path) if path.split_once('?').is_some_and(is_bare_query) => Err(format!(
                "the path {path:?} seems to end in a query; write that as NAME=VALUE or under `query`, or use * to match any characters"
            )),
            _ => Ok(()),
        }
    }
}

/// Whether a `?` starts a query with no value, as in `/items?all`, and is no wildcard, as in `/v?/items`.
fn is_bare_query((_, rest): (&str, &str)) -> bool {
    rest.starts_with(char::is_alphabetic) && !rest.contains(['=', '/', '.', '?'])
}
