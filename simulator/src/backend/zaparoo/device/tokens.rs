//! Tokens, and the scripts that they run.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use unicode_normalization::UnicodeNormalization;

use super::{
    Device, answer, done,
    run_failure::{MOST_SCRIPT_BYTES, RunFailure},
    zapscript::{self, Command},
};
use crate::backend::zaparoo::{
    go_json::present,
    rpc::{Answer, Handled, Params},
};
use crate::{Profile, RpcError};

const HISTORY_LENGTH: usize = 25;

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Token {
    pub scan_time: Timestamp,
    pub r#type: String,
    pub uid: String,
    pub text: String,
    pub data: String,
}

#[derive(Default)]
pub(super) struct Tokens {
    pub active: Option<Token>,
    last: Option<Token>,
    /// Newest first.
    history: VecDeque<Value>,
}

/// A token whose script is running.
pub(super) struct Job {
    token: Token,
    commands: std::vec::IntoIter<Command>,
    origin: Origin,
}

pub(super) enum Origin {
    Reader,
    /// With the way to the caller, who may be waiting for the script's end.
    Api(oneshot::Sender<Result<(), RpcError>>),
}

impl Device {
    pub(super) fn run(&mut self, params: &Params) -> Handled {
        let token = Token {
            scan_time: Timestamp::now(),
            r#type: params.text("type").into(),
            uid: params.text("uid").into(),
            text: params.text("text").nfc().collect(),
            data: params.text("data").replace(' ', "").to_lowercase(),
        };
        if [&token.uid, &token.text, &token.data]
            .iter()
            .all(|part| part.is_empty())
        {
            return Err("invalid params".into());
        }
        let (reply, ended) = oneshot::channel();
        let is_later = self.profile() == Profile::V2_23;
        if self.is_too_long(&token.text) {
            self.tell_of_end(Origin::Api(reply), None, Err(RunFailure::TooLong));
        } else {
            self.hold(&token);
            self.perform(token, Origin::Api(reply));
        }
        if is_later && !params.caller.is_rest {
            Ok(Answer::Later {
                done: ended,
                late: RunFailure::Timeout.into(),
            })
        } else {
            done()
        }
    }

    pub fn is_too_long(&self, script: &str) -> bool {
        self.profile() == Profile::V2_23 && script.len() > MOST_SCRIPT_BYTES
    }

    /// Makes a token the active one.
    pub(super) fn hold(&mut self, token: &Token) {
        (self.tokens.active, self.tokens.last) = (Some(token.clone()), Some(token.clone()));
        self.notify("tokens.added", json!(token));
    }

    pub(super) fn perform(&mut self, token: Token, origin: Origin) {
        let (commands, outcome) = match self.settings.is_on("runZapScript") {
            true => (zapscript::parse(self.mapped(&token)), Ok(())),
            false if self.profile() == Profile::V2_23 => (Vec::new(), Err(RunFailure::Disabled)),
            false => (Vec::new(), Ok(())),
        };
        let commands = commands.into_iter();
        self.resume(
            Job {
                token,
                commands,
                origin,
            },
            outcome,
        );
    }

    /// Answers a caller who waits, and sends `run.failed` where Core does.
    fn tell_of_end(&self, origin: Origin, script: Option<&str>, outcome: Result<(), RunFailure>) {
        if let Some(failure) = outcome
            .err()
            .filter(|failure| *failure != RunFailure::Disabled)
            && self.profile() == Profile::V2_23
        {
            let source = if matches!(origin, Origin::Reader) {
                "Reader"
            } else {
                "API"
            };
            let (category, message) = failure.words();
            let failed = json!({ "source": source, "script": script, "category": category, "message": message });
            self.notify("run.failed", present(failed));
        }
        if let Origin::Api(reply) = origin {
            reply.send(outcome.map_err(Into::into)).ok();
        }
    }

    /// Goes on with a script, until a command fails or has to wait.
    pub(super) fn resume(&mut self, mut job: Job, mut outcome: Result<(), RunFailure>) {
        while outcome.is_ok()
            && let Some(command) = job.commands.next()
        {
            match command {
                Command::Launch(target) => return self.launch(&target, job),
                // By way of the agenda, so that a long chain of stops does not nest.
                Command::Stop => {
                    let go_on = move |device: &mut Device| device.resume(job, Ok(()));
                    return self.stop_then(move |device| device.after(Duration::ZERO, go_on));
                }
                Command::Delay(milliseconds) => {
                    return self.after(Duration::from_millis(milliseconds.into()), move |device| {
                        device.resume(job, Ok(()))
                    });
                }
                Command::Harmless => {}
                Command::Invalid => outcome = Err(RunFailure::Invalid),
            }
        }
        self.tell_of_end(job.origin, Some(&job.token.text), outcome);
        let Token {
            scan_time,
            r#type,
            uid,
            text,
            data,
        } = job.token;
        self.tokens.history.truncate(HISTORY_LENGTH - 1);
        self.tokens.history.push_front(json!({ "time": scan_time, "type": r#type, "uid": uid, "text": text, "data": data, "success": outcome.is_ok() }));
    }

    pub(super) fn read_tokens(&mut self, _: &Params) -> Handled {
        answer(present(
            json!({ "last": self.tokens.last, "active": self.tokens.active.as_slice() }),
        ))
    }

    pub(super) fn token_history(&mut self, _: &Params) -> Handled {
        answer(json!({ "entries": self.tokens.history }))
    }
}
