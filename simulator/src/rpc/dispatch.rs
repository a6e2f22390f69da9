//! The path of a call: journalled on arrival, met by its fault, handled, answered.

use std::{net::IpAddr, time::Duration};

use serde_json::Value;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    Lane, Message, Method, error_text, find,
    frame::{Request, reply_text},
    parse, writes,
};
use crate::{
    Action, Event, Fault, Hangup, Json, On, Profile, Role, RpcError,
    device::Device,
    faults::{Hit, Subject},
    hub::Hub,
    json::value_or_text,
};

/// How long a method may wait for something.
const METHOD_TIME: Duration = Duration::from_secs(30);

/// A value takes some forty times the memory of its text, so params with more parts stay text.
const MOST_PARTS: usize = 50_000;

fn params_value(text: &str) -> Value {
    if memchr::memchr2_iter(b',', b'[', text.as_bytes())
        .nth(MOST_PARTS)
        .is_some()
    {
        text.into()
    } else {
        value_or_text(text)
    }
}

/// Who makes a call.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub conn: u64,
    pub ip: IpAddr,
    pub local: bool,
    /// The role of a paired client, on an encrypted connection.
    pub role: Option<Role>,
}

/// A request that has arrived and earns a reply.
pub(crate) struct Call {
    seq: u64,
    id: String,
    /// The name of a method that Core lacks, as it was sent.
    method: Result<&'static Method, String>,
    params: Option<Value>,
    caller: Caller,
    hit: Option<Box<Hit>>,
}

impl Call {
    pub fn lane(&self) -> Lane {
        self.method
            .as_ref()
            .map_or(Lane::Normal, |method| method.lane)
    }

    fn name(&self) -> &str {
        self.method
            .as_ref()
            .map_or_else(String::as_str, |method| method.name)
    }
}

/// What a handler gives.
pub(crate) enum Answer {
    Now(Json),
    /// `{}`, once the sender fires or is dropped.
    Later {
        done: oneshot::Receiver<()>,
        waits_for: &'static str,
    },
}

/// A handler's answer, or the text of its failure.
pub(crate) type Handled<T = Answer> = Result<T, String>;

pub(crate) enum Ending {
    Reply(String),
    Stalled,
    /// The call took effect and its reply is dropped.
    Lost,
    Hangup(Hangup),
}

pub(crate) struct Outcome {
    pub preface: Vec<String>,
    pub ending: Ending,
}

impl Device {
    /// Takes in one message. If it is no call to answer, gives the reply that it earns instead.
    pub(crate) fn arrive(&mut self, caller: Caller, text: &str) -> Result<Call, Option<String>> {
        match parse(text) {
            Message::Request(request) => {
                let mut call = self.note_call(caller, &request);
                request.id.ok_or(None)?;
                call.hit = self
                    .fault(Some(caller.conn), On::Call, Subject::Method(call.name()))
                    .map(Box::new);
                Ok(call)
            }
            Message::Response => Err(None),
            Message::Invalid { id, error } => {
                let reply = error_text(id, &error);
                self.refuse(caller.conn, error.message);
                Err(Some(reply))
            }
        }
    }

    /// Journals a request, whatever becomes of it.
    pub(crate) fn note_call(&mut self, caller: Caller, request: &Request) -> Call {
        self.calls += 1;
        let method = find(&request.method);
        let call = Call {
            seq: self.calls,
            id: request.id.unwrap_or("null").into(),
            method: method.ok_or_else(|| request.method.to_string()),
            params: request.params.map(params_value),
            caller,
            hit: None,
        };
        let event = Event::Call {
            seq: call.seq,
            method: call.name().into(),
            id: value_or_text(&call.id),
            params: call.params.clone().unwrap_or_default(),
            write: writes(method),
            encrypted: caller.role.is_some(),
        };
        self.record(Some(caller.conn), event);
        call
    }

    /// The reply to a call that finds its lane full.
    pub(crate) fn busy(&mut self, call: &Call) -> String {
        let (id, error) = match self.profile() {
            Profile::Main => (&*call.id, RpcError::new(-32000, "Server busy")),
            Profile::V2_16_1 => ("null", RpcError::new(-32603, "Internal error")),
        };
        let text = error_text(id, &error);
        self.note_reply(call, None, Some(error));
        text
    }

    pub(crate) fn note_reply(
        &mut self,
        call: &Call,
        result: Option<Json>,
        error: Option<RpcError>,
    ) {
        let event = Event::Reply {
            seq: call.seq,
            method: call.name().into(),
            result,
            error,
        };
        self.record(Some(call.caller.conn), event);
    }

    fn reply(&mut self, call: &Call, result: Result<Json, RpcError>) -> Ending {
        if call
            .hit
            .as_ref()
            .is_some_and(|hit| hit.fault.action == Some(Action::DropReply))
        {
            return Ending::Lost;
        }
        let text = match &result {
            Ok(result) => reply_text(&call.id, "result", result.text(), false),
            Err(error) => error_text(&call.id, error),
        };
        self.note_reply(call, result.as_ref().ok().cloned(), result.err());
        Ending::Reply(text)
    }

    /// How a fault ends a call that the device then does not act on.
    fn scripted(&mut self, call: &Call, fault: &Fault) -> Option<Ending> {
        if let Some(raw) = &fault.raw {
            self.note_reply(call, None, None);
            return Some(Ending::Reply(raw.replace("{{id}}", &call.id)));
        }
        if let Some(json) = &fault.result_json {
            self.note_reply(call, Some(Json::of(&value_or_text(json))), None);
            return Some(Ending::Reply(reply_text(&call.id, "result", json, true)));
        }
        if let Some(result) = fault
            .result
            .as_ref()
            .map(|result| Ok(Json::of(result)))
            .or(fault.error.clone().map(Err))
        {
            return Some(self.reply(call, result));
        }
        match fault.action? {
            Action::Stall => Some(Ending::Stalled),
            Action::Close => Some(Ending::Hangup(Hangup::Close)),
            Action::Reset => Some(Ending::Hangup(Hangup::Reset)),
            Action::DropReply => None,
        }
    }
}

/// A call that has either ended or has to wait.
pub(crate) enum Progress {
    Ended(Ending),
    Waiting(Box<(Call, Wait)>),
}

pub(crate) enum Wait {
    /// For its fault to play out.
    Fault,
    Handler {
        done: oneshot::Receiver<()>,
        waits_for: &'static str,
    },
}

impl Device {
    /// Takes a call as far as it goes without waiting, which for most is all the way.
    pub(crate) fn begin(&mut self, call: Call) -> Progress {
        if call.hit.is_some() {
            Progress::Waiting(Box::new((call, Wait::Fault)))
        } else {
            self.handle(call)
        }
    }

    fn handle(&mut self, mut call: Call) -> Progress {
        let result = match call
            .method
            .as_ref()
            .map(|method| self.invoke(method, call.caller, call.params.take()))
        {
            Ok(Ok(Answer::Later { done, waits_for })) => {
                return Progress::Waiting(Box::new((call, Wait::Handler { done, waits_for })));
            }
            Ok(Ok(Answer::Now(result))) => Ok(result),
            Ok(Err(message)) => Err(RpcError::new(1, message)),
            Err(_) => Err(RpcError::new(-32601, "Method not found")),
        };
        Progress::Ended(self.reply(&call, result))
    }
}

impl Progress {
    pub async fn finish(mut self, hub: &Hub) -> Outcome {
        let mut preface = Vec::new();
        loop {
            self = match self {
                Self::Ended(ending) => return Outcome { preface, ending },
                Self::Waiting(waiting) => match *waiting {
                    (call, Wait::Fault) => meet_fault(hub, call, &mut preface).await,
                    (call, Wait::Handler { done, waits_for }) => {
                        let result = match timeout(METHOD_TIME, done).await {
                            Ok(_) => Ok(Json::of(&serde_json::Map::new())),
                            Err(_) => Err(RpcError::new(
                                1,
                                format!("wait for {waits_for}: context deadline exceeded"),
                            )),
                        };
                        Self::Ended(hub.device().reply(&call, result))
                    }
                },
            };
        }
    }
}

async fn meet_fault(hub: &Hub, call: Call, preface: &mut Vec<String>) -> Progress {
    if let Some(hit) = &call.hit {
        if !hit.delay.is_zero() {
            sleep(hit.delay).await;
        }
        preface.extend(
            hit.fault
                .preface
                .iter()
                .flatten()
                .map(|text| text.replace("{{id}}", &call.id)),
        );
        if let Some(ending) = hub.device().scripted(&call, &hit.fault) {
            return Progress::Ended(ending);
        }
    }
    hub.device().handle(call)
}
