//! Tokens, and the scripts that they run.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::{
    Device, answer, done,
    zapscript::{self, Command},
};
use crate::backend::zaparoo::{
    go_json::present,
    rpc::{Handled, Params},
};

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
        self.hold(&token);
        self.perform(token);
        done()
    }

    /// Makes a token the active one.
    pub(super) fn hold(&mut self, token: &Token) {
        (self.tokens.active, self.tokens.last) = (Some(token.clone()), Some(token.clone()));
        self.notify("tokens.added", json!(token));
    }

    pub(super) fn perform(&mut self, token: Token) {
        let commands = if self.settings.is_on("runZapScript") {
            zapscript::parse(self.mapped(&token))
        } else {
            Vec::new()
        };
        self.resume(
            Job {
                token,
                commands: commands.into_iter(),
            },
            true,
        );
    }

    /// Goes on with a script, until a command fails or has to wait.
    pub(super) fn resume(&mut self, mut job: Job, mut success: bool) {
        while success && let Some(command) = job.commands.next() {
            match command {
                Command::Launch(target) => return self.launch(&target, job),
                // By way of the agenda, so that a long chain of stops does not nest.
                Command::Stop => {
                    let go_on = move |device: &mut Device| device.resume(job, true);
                    return self.stop_then(move |device| device.after(Duration::ZERO, go_on));
                }
                Command::Delay(milliseconds) => {
                    return self.after(Duration::from_millis(milliseconds.into()), move |device| {
                        device.resume(job, true)
                    });
                }
                Command::Harmless => {}
                Command::Invalid => success = false,
            }
        }
        let Token {
            scan_time,
            r#type,
            uid,
            text,
            data,
        } = job.token;
        self.tokens.history.truncate(HISTORY_LENGTH - 1);
        self.tokens.history.push_front(json!({ "time": scan_time, "type": r#type, "uid": uid, "text": text, "data": data, "success": success }));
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
