//! The credentials that went through the simulator.

use std::sync::Arc;

use clivet_simulator::credentials::{self, Place, is_distinctive};
use clivet_simulator::{Bytes, Entry, Event, Request, Response};

use super::mask::Secret;

/// A larger answer is a download, and evidence shows too little of it to be worth a search.
const LARGEST_SEARCHED: usize = 1 << 20;

/// A message that is searched only when evidence is shown.
#[derive(Clone)]
pub enum Traffic {
    Request(Arc<Request>),
    Response(Arc<Response>),
    Message(Bytes),
}

impl Traffic {
    pub fn of(entry: &Entry) -> Option<Self> {
        match &entry.event {
            Event::Http { request, .. } | Event::Upgrade { request, .. } => {
                Some(Self::Request(Arc::clone(request)))
            }
            Event::Response { response, .. } => Some(Self::Response(Arc::clone(response))),
            Event::Message { message, .. } => Some(Self::Message(message.data.clone())),
            _ => None,
        }
    }
}

pub fn secrets(traffic: &[Traffic]) -> impl Iterator<Item = Secret> {
    traffic.iter().flat_map(values).map(|value| {
        if is_distinctive(&value) {
            Secret::Anywhere(value.into())
        } else {
            Secret::AsValue(value.into())
        }
    })
}

fn values(traffic: &Traffic) -> Vec<String> {
    let in_body = |body: &[u8]| credentials::in_text(&body[..body.len().min(LARGEST_SEARCHED)]);
    let found = match traffic {
        Traffic::Request(request) => {
            let sent = credentials::in_request(request).into_iter();
            let is_setting = |place: &Place, value: &str| {
                matches!(place, Place::Cookie(_)) && !is_distinctive(value)
            };
            let sent = sent.filter(|it| !is_setting(&it.place, &it.value));
            return sent.map(|credential| credential.value).collect();
        }
        Traffic::Response(response) => (response.headers.iter())
            .flat_map(|(name, value)| credentials::in_header(name.as_str(), value.as_bytes()))
            .chain(in_body(&response.body))
            .collect(),
        Traffic::Message(data) => in_body(data),
    };
    let values = found.into_iter().map(|found| found.value);
    values.filter(|value| is_distinctive(value)).collect()
}
