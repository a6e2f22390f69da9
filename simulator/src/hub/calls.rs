//! JSON-RPC calls, as the journal and the faults see them, whoever answers.

use std::borrow::Cow;

use serde_json::Value;
use tokio::time::sleep;

use super::state::State;
use crate::{
    faults::{Action, Fault, Goodbye, Hit, On, RpcError, Subject},
    journal::Event,
    json::{Json, value_or_text},
    jsonrpc::{error_text, reply_text},
};

/// A request that has arrived.
pub(crate) struct Call {
    pub conn: u64,
    /// As JSON text.
    pub id: String,
    pub method: Cow<'static, str>,
    seq: u64,
    hit: Option<Box<Hit>>,
}

/// What becomes of a call.
pub(crate) enum Ending {
    Reply(String),
    Stalled,
    /// The call took effect and its reply is dropped.
    Lost,
    Hangup(Goodbye),
}

impl Call {
    pub fn new(conn: u64, id: Option<&str>, method: Cow<'static, str>) -> Self {
        Self {
            conn,
            id: id.unwrap_or("null").into(),
            method,
            seq: 0,
            hit: None,
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.hit.as_ref().map(|hit| &*hit.fault)
    }

    pub fn loses_reply(&self) -> bool {
        (self.fault()).is_some_and(|fault| fault.action == Some(Action::DropReply))
    }

    /// Waits as long as its fault says.
    pub async fn wait(&self) {
        if let Some(hit) = self.hit.as_ref().filter(|hit| !hit.delay.is_zero()) {
            sleep(hit.delay).await;
        }
    }

    /// The messages that its fault sends just ahead of the reply.
    pub fn preface(&self) -> Vec<String> {
        let texts = self.fault().and_then(|fault| fault.preface.as_ref());
        let texts = texts.into_iter().flatten();
        texts.map(|text| text.replace("{{id}}", &self.id)).collect()
    }
}

impl State {
    /// Numbers and journals a call, whatever becomes of it.
    pub fn note_call(&mut self, call: &mut Call, params: Value, write: bool, encrypted: bool) {
        self.calls += 1;
        call.seq = self.calls;
        let event = Event::Call {
            seq: call.seq,
            method: call.method.to_string(),
            id: value_or_text(&call.id),
            params,
            write,
            encrypted,
        };
        self.record(Some(call.conn), event);
    }

    /// Gives a call the fault that applies to it, if one does.
    pub fn fault_call(&mut self, call: &mut Call) {
        let hit = self.fault(Some(call.conn), On::Call, Subject::Method(&call.method));
        call.hit = hit.map(Box::new);
    }

    pub fn note_reply(&mut self, call: &Call, result: Option<Json>, error: Option<RpcError>) {
        let event = Event::Reply {
            seq: call.seq,
            method: call.method.to_string(),
            result,
            error,
        };
        self.record(Some(call.conn), event);
    }

    pub fn reply(&mut self, call: &Call, result: Result<Json, RpcError>) -> Ending {
        if call.loses_reply() {
            return Ending::Lost;
        }
        let text = match &result {
            Ok(result) => reply_text(&call.id, "result", result.text(), false),
            Err(error) => error_text(&call.id, error),
        };
        self.note_reply(call, result.as_ref().ok().cloned(), result.err());
        Ending::Reply(text)
    }

    /// How its fault ends a call that the backend then does not get.
    pub fn scripted(&mut self, call: &Call) -> Option<Ending> {
        let fault = call.fault()?;
        if let Some(raw) = &fault.raw {
            self.note_reply(call, None, None);
            return Some(Ending::Reply(raw.replace("{{id}}", &call.id)));
        }
        if let Some(json) = &fault.result_json {
            self.note_reply(call, Some(Json::of(&value_or_text(json))), None);
            return Some(Ending::Reply(reply_text(&call.id, "result", json, true)));
        }
        let result = fault.result.as_ref().map(|result| Ok(Json::of(result)));
        if let Some(result) = result.or(fault.error.clone().map(Err)) {
            return Some(self.reply(call, result));
        }
        let stalls = fault.action == Some(Action::Stall);
        (fault.goodbye().map(Ending::Hangup)).or(stalls.then_some(Ending::Stalled))
    }
}
