//! The path of a call: journalled on arrival, met by its fault, handled, answered.

use std::time::Duration;

use serde_json::Value;
use tokio::{sync::oneshot, time::timeout};

use super::{Device, SharedDevice};
use crate::{
    Json, Profile, RpcError,
    backend::zaparoo::rpc::{
        Answer, Caller, Lane, Message, Method, Request, find, find_in_any, parse, sample, writes,
    },
    hub::{self, Ending},
    jsonrpc::{error_text, params_value},
};

/// How long a method may wait for something.
const METHOD_TIME: Duration = Duration::from_secs(30);

/// A request that has arrived and earns a reply.
pub(crate) struct Call {
    pub(super) noted: hub::Call,
    /// `None` for a method that Core lacks.
    method: Option<&'static Method>,
    params: Option<Value>,
    caller: Caller,
}

impl Call {
    pub fn lane(&self) -> Lane {
        self.method.map_or(Lane::Normal, |method| method.lane)
    }
}

pub(crate) struct Outcome {
    pub preface: Vec<String>,
    pub ending: Ending,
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
        done: oneshot::Receiver<Result<(), RpcError>>,
        late: RpcError,
    },
}

impl Device {
    /// Takes in one message. If it is no call to answer, gives the reply that it earns instead.
    pub(crate) fn arrive(&mut self, caller: Caller, text: &str) -> Result<Call, Option<String>> {
        match parse(text) {
            Message::Request(request) => {
                let mut call = self.note_call(caller, &request);
                request.id.ok_or(None)?;
                self.shared().fault_call(&mut call.noted);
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
    pub(super) fn note_call(&self, caller: Caller, request: &Request) -> Call {
        let method = find(&request.method, self.profile());
        // A read that only a later Core has is still a read.
        let is_write = writes(method.or_else(|| find_in_any(&request.method)));
        let name = method.map_or_else(
            || request.method.to_string().into(),
            |method| method.name.into(),
        );
        let mut noted = hub::Call::new(caller.conn, request.id, name);
        let params = request.params.map(params_value);
        let (journalled, encrypted) = (params.clone().unwrap_or_default(), caller.role.is_some());
        (self.shared()).note_call(&mut noted, journalled, is_write, encrypted);
        Call {
            noted,
            method,
            params,
            caller,
        }
    }

    /// The reply to a call that finds its lane full.
    pub(crate) fn busy(&self, call: &Call) -> String {
        let (id, error) = match self.profile() {
            Profile::Main | Profile::V2_23 => {
                (&*call.noted.id, RpcError::new(-32000, "Server busy"))
            }
            Profile::V2_16_1 => ("null", RpcError::new(-32603, "Internal error")),
        };
        let text = error_text(id, &error);
        self.shared().note_reply(&call.noted, None, Some(error));
        text
    }

    /// Takes a call as far as it goes without waiting, which for most is all the way.
    pub(crate) fn begin(&mut self, call: Call) -> Progress {
        if call.noted.fault().is_some() {
            Progress::Waiting(Box::new((call, Wait::Fault)))
        } else {
            self.handle(call)
        }
    }

    fn handle(&mut self, mut call: Call) -> Progress {
        let params = call.params.take();
        let result = match call
            .method
            .map(|method| self.invoke(method, call.caller, params))
        {
            Some(Ok(Answer::Later { done, late })) => {
                return Progress::Waiting(Box::new((call, Wait::Handler { done, late })));
            }
            Some(Ok(Answer::Now(result))) => Ok(result),
            Some(Err(message)) => Err(RpcError::new(1, message)),
            None => Err(RpcError::new(-32601, "Method not found")),
        };
        self.conclude(&call, result)
    }

    fn conclude(&self, call: &Call, mut result: Result<Json, RpcError>) -> Progress {
        if let Some(length) = self.script.samples {
            let method = call.method.or_else(|| find_in_any(&call.noted.method));
            let schema = method.map_or(&Value::Null, Method::result_schema);
            let mut value = result.map_or_else(|_| sample::full(schema), |result| result.value());
            sample::lengthen(&mut value, schema, length.into());
            result = Ok(Json::of(&value));
        }
        Progress::Ended(self.shared().reply(&call.noted, result))
    }
}

impl Progress {
    pub async fn finish(mut self, device: &SharedDevice) -> Outcome {
        let mut preface = Vec::new();
        loop {
            self = match self {
                Self::Ended(ending) => return Outcome { preface, ending },
                Self::Waiting(waiting) => match *waiting {
                    (call, Wait::Fault) => {
                        call.noted.wait().await;
                        preface = call.noted.preface();
                        let mut device = device.lock();
                        let scripted = device.shared().scripted(&call.noted);
                        scripted.map_or_else(|| device.handle(call), Self::Ended)
                    }
                    (call, Wait::Handler { done, late }) => {
                        let outcome = timeout(METHOD_TIME, done).await;
                        let outcome = outcome.ok().and_then(Result::ok).unwrap_or(Err(late));
                        let mut empty = Value::Object(serde_json::Map::new());
                        sample::complete(
                            &mut empty,
                            call.method.map_or(&Value::Null, Method::result_schema),
                        );
                        device
                            .lock()
                            .conclude(&call, outcome.map(|()| Json::of(&empty)))
                    }
                },
            };
        }
    }
}
