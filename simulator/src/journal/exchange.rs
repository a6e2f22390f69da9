//! Joins the entries that belong to one request.

use std::{collections::HashMap, sync::Arc};

use super::entry::{Entry, Event};
use crate::{
    faults::Fault,
    message::{Message, Request, Response, Side},
};

/// One HTTP request or WebSocket upgrade, and what became of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    /// The connection that it came on.
    pub conn: u64,
    /// An earlier request came on the same connection.
    pub reused: bool,
    /// What the client asked.
    pub request: Arc<Request>,
    /// When the request arrived, in milliseconds since the simulator started.
    pub arrived_ms: f64,
    /// The answer as it was meant to be sent: whole, even if a fault cut its delivery.
    pub response: Option<Arc<Response>>,
    /// Just before the head was written, or the connection was closed or reset in its place.
    pub answered_ms: Option<f64>,
    /// The length of the response's body after content coding.
    pub wire_length: Option<u64>,
    /// A streamed response ended early or was too large to keep, so `response` lacks some of its body.
    pub truncated: bool,
    /// The fault that applied, from the script or from the director.
    pub fault: Option<Arc<Fault>>,
    /// Why the simulator had to make up an error: the recording has no such request, or the real server gave no answer.
    pub unrecorded: Option<String>,
    /// The messages of a WebSocket, in both directions.
    pub messages: Vec<Message>,
    /// When its connection ended.
    pub closed_ms: Option<f64>,
    /// Who ended its connection.
    pub closed_by: Option<Side>,
}

impl Exchange {
    /// The exchanges of a journal, in order of arrival.
    pub fn all(journal: &[Entry]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        let mut by_number = HashMap::new();
        let mut by_conn = HashMap::<u64, Vec<usize>>::new();
        for entry in journal {
            let Some(conn) = entry.conn else { continue };
            match &entry.event {
                Event::Upgrade { exchange, request }
                | Event::Http {
                    exchange, request, ..
                } => {
                    let on_conn = by_conn.entry(conn).or_default();
                    on_conn.push(all.len());
                    by_number.insert(*exchange, all.len());
                    all.push(Self {
                        conn,
                        reused: on_conn.len() > 1,
                        request: Arc::clone(request),
                        arrived_ms: entry.at_ms,
                        ..Self::default()
                    });
                }
                Event::Close { by } => {
                    for index in by_conn.remove(&conn).unwrap_or_default() {
                        all[index].closed_ms = Some(entry.at_ms);
                        all[index].closed_by = Some(*by);
                        if *by == Side::Device {
                            all[index].answered_ms.get_or_insert(entry.at_ms);
                        }
                    }
                }
                event => {
                    if let Some(&index) = event.exchange().and_then(|it| by_number.get(&it)) {
                        all[index].add(entry);
                    }
                }
            }
        }
        all
    }

    fn add(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Response {
                response,
                wire_length,
                truncated,
                unrecorded,
                ..
            } => {
                self.response = Some(Arc::clone(response));
                self.answered_ms = Some(entry.at_ms);
                self.wire_length = *wire_length;
                self.truncated = *truncated;
                self.unrecorded.clone_from(unrecorded);
            }
            Event::Fault { fault, .. } => self.fault = Some(Arc::clone(fault)),
            Event::Message { message, .. } => self.messages.push(message.clone()),
            _ => {}
        }
    }
}
