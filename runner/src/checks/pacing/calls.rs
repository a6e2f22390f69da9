//! A caller's requests, each with what it meant and what the device showed at the time.

use std::collections::{HashMap, HashSet};
use std::fmt;

use clivet_simulator::{Entry, Event, Layer, Span};
use clivet_suites::checks::pacing::{CallPattern, Pacing};
use serde_json::Value;

const PARAMS_SHOWN: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Start,
    Stop,
    OtherWrite,
    /// A status check whose answer shows the running media.
    ShowsMedia,
    OtherStatus,
    OtherRead,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// As JSON text; empty when there are none.
    pub params: String,
    pub kind: Kind,
    /// The WebSocket that carried it. Which connection carries an HTTP request is up to a pool.
    pub conn: Option<u64>,
    pub at_ms: f64,
    pub answered_ms: f64,
    /// The API showed what the last start or stop had asked for.
    pub agreed: bool,
}

impl Call {
    pub fn is_lifecycle(&self) -> bool {
        matches!(self.kind, Kind::Start | Kind::Stop)
    }

    pub fn is_write(&self) -> bool {
        self.is_lifecycle() || self.kind == Kind::OtherWrite
    }

    pub fn is_status(&self) -> bool {
        matches!(self.kind, Kind::ShowsMedia | Kind::OtherStatus)
    }

    pub fn identity(&self) -> (&str, &str) {
        // `{"text":"X"}` and `"X"` ask for the same.
        let member = self
            .params
            .strip_prefix("{\"")
            .and_then(|rest| rest.split_once("\":"));
        let only = member.and_then(|(_, value)| value.strip_suffix('}'));
        let text = only.filter(|value| serde_json::from_str::<String>(value).is_ok());
        (&self.method, text.unwrap_or(&self.params))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = &self.params[..self.params.floor_char_boundary(PARAMS_SHOWN)];
        let cut = if shown.len() < self.params.len() {
            "…"
        } else {
            ""
        };
        let call = format!("{} {shown}{cut}", self.method);
        write!(f, "`{}` at {:.2}s", call.trim_end(), self.at_ms / 1000.0)
    }
}

/// A caller on a fixed beat arrives a little early after one that was late, so a tenth is forgiven.
pub fn are_closer(first: &Call, second: &Call, least: Span) -> bool {
    second.at_ms - first.at_ms < least.get().as_secs_f64() * 900.0
}

pub fn apart(first: &Call, second: &Call) -> String {
    format!("{:.2}s apart", (second.at_ms - first.at_ms) / 1000.0)
}

pub fn listed(calls: &[&Call]) -> String {
    let named: Vec<String> = calls.iter().map(ToString::to_string).collect();
    named.join(", ")
}

/// What the API shows, against the last start or stop.
#[derive(Default)]
struct Api {
    asked: Option<Kind>,
    is_showing: bool,
    showed_anew: bool,
}

impl Api {
    fn agrees(&self) -> bool {
        match self.asked {
            Some(Kind::Start) => self.showed_anew,
            Some(_) => !self.is_showing,
            None => true,
        }
    }
}

/// `offset_ms` moves the journal's times onto the clock of the report's timeline. Also says
/// whether the API agrees at the end.
pub fn of(pacing: &Pacing, journal: &[Entry], offset_ms: f64) -> (Vec<Call>, bool) {
    let answers: HashMap<u64, (f64, bool)> = journal
        .iter()
        .filter_map(|entry| match &entry.event {
            Event::Reply { seq, error, .. } => Some((*seq, (entry.at_ms, error.is_some()))),
            _ => None,
        })
        .collect();
    let upgrades = journal
        .iter()
        .filter(|entry| matches!(entry.event, Event::Upgrade { .. }));
    let websockets: HashSet<u64> = upgrades.filter_map(|entry| entry.conn).collect();
    let (mut calls, mut api) = (Vec::new(), Api::default());
    for entry in journal {
        let (method, params, write, answer) = match &entry.event {
            Event::State {
                layer: Layer::Api,
                media,
            } => {
                api.is_showing = media.is_some();
                api.showed_anew |= api.is_showing;
                continue;
            }
            Event::Call {
                seq,
                method,
                params,
                write,
                ..
            } => (method.clone(), text_of(params), *write, answers.get(seq)),
            Event::Http {
                request,
                write: false,
                ..
            } if request.verb == "GET" => (
                format!("GET {}", request.path),
                request.query.clone(),
                false,
                None,
            ),
            _ => continue,
        };
        let (answered_ms, refused) = answer.copied().unwrap_or((entry.at_ms, false));
        let call = Call {
            kind: kind_of(pacing, (&method, &params), write, refused),
            method,
            params,
            conn: entry.conn.filter(|conn| websockets.contains(conn)),
            at_ms: entry.at_ms + offset_ms,
            answered_ms: answered_ms + offset_ms,
            agreed: api.agrees(),
        };
        if call.is_lifecycle() {
            (api.asked, api.showed_anew) = (Some(call.kind), false);
        }
        calls.push(call);
    }
    (calls, api.agrees())
}

/// Clients differ in how they write "no params".
fn text_of(params: &Value) -> String {
    let text = params.to_string();
    if ["null", "{}", "[]"].contains(&text.as_str()) {
        String::new()
    } else {
        text
    }
}

/// A start or stop that the device refused leaves nothing to wait for.
fn kind_of(pacing: &Pacing, (method, params): (&str, &str), write: bool, refused: bool) -> Kind {
    let fits = |patterns: &[CallPattern]| {
        !refused
            && patterns
                .iter()
                .any(|pattern| pattern.matches(method, params))
    };
    let is_among = |methods: &[String]| methods.iter().any(|name| name == method);
    if fits(&pacing.stop) {
        Kind::Stop
    } else if fits(&pacing.start) {
        Kind::Start
    } else if write {
        Kind::OtherWrite
    } else if is_among(&pacing.shows_media) && !refused {
        Kind::ShowsMedia
    } else if is_among(&pacing.status) {
        Kind::OtherStatus
    } else {
        Kind::OtherRead
    }
}
