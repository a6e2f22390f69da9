//! The reader, the tokens that people tap on it, and the launch guard that holds those back.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Device, answer, done,
    tokens::{Origin, Token},
};
use crate::backend::zaparoo::rpc::{Handled, Params};

const DRIVER: &str = "pn532";
const PATH: &str = "/dev/ttyUSB0";
const READER_ID: &str = "pn532-simreadr";
/// How long a tapped token rests on the reader.
const TAP: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Guard {
    /// A token that waits to be confirmed, and the id of its prompt.
    staged: Option<(Token, String)>,
    revision: u64,
}

impl Guard {
    fn ui(&self, resolved: Option<Value>) -> Value {
        let prompt = |(token, id): &(Token, String)| json!({ "createdAt": token.scan_time, "id": id, "kind": "confirm", "title": "Change game?", "dismissible": true });
        json!({ "events": self.staged.as_ref().map(prompt).as_slice(), "resolved": resolved.as_slice(), "revision": self.revision })
    }

    fn shows(&self, prompt: &str) -> bool {
        self.staged.as_ref().is_some_and(|(_, id)| id == prompt)
    }
}

impl Device {
    pub(super) fn announce_reader(&mut self, connected: bool) {
        let method = if connected {
            "readers.added"
        } else {
            "readers.removed"
        };
        self.notify(
            method,
            json!({ "driver": DRIVER, "path": PATH, "connected": connected }),
        );
    }

    pub fn tap(&mut self, text: &str) {
        let token = Token {
            scan_time: Timestamp::now(),
            r#type: "NTAG".into(),
            uid: "04a1b2c3d4e5f6".into(),
            text: text.into(),
            data: String::new(),
        };
        self.hold(&token);
        if self.is_playing() && self.settings.is_on("launchGuardEnabled") {
            self.stage(token.clone());
        } else {
            self.perform(token.clone(), Origin::Reader);
        }
        self.after(TAP, move |device| {
            if device
                .tokens
                .active
                .take_if(|active| *active == token)
                .is_some()
            {
                device.notify("tokens.removed", Value::Null);
            }
        });
    }

    fn stage(&mut self, token: Token) {
        self.resolve_prompt("superseded");
        let (id, params) = (Uuid::new_v4().to_string(), json!(token));
        self.notify("tokens.staged", params.clone());
        self.guard.staged = Some((token, id.clone()));
        self.announce_ui(None);
        let seconds = |name| {
            self.settings
                .effective(name)
                .as_f64()
                .filter(|seconds| *seconds > 0.0)
                .map(|seconds| Duration::from_secs_f64(seconds.min(86400.0)))
        };
        let (delay, timeout, prompt) = (
            seconds("launchGuardDelay"),
            seconds("launchGuardTimeout"),
            id.clone(),
        );
        if let Some(delay) = delay {
            self.after(delay, move |device| {
                if device.guard.shows(&prompt) {
                    device.notify("tokens.staged.ready", params);
                }
            });
        }
        if let Some(timeout) = timeout {
            self.after(timeout, move |device| {
                if device.guard.shows(&id) {
                    device.resolve_prompt("timed_out");
                }
            });
        }
    }

    fn announce_ui(&mut self, resolved: Option<Value>) {
        self.guard.revision += 1;
        self.notify("ui.changed", self.guard.ui(resolved));
    }

    fn resolve_prompt(&mut self, outcome: &str) -> Option<Token> {
        let (token, id) = self.guard.staged.take()?;
        self.announce_ui(Some(json!({ "id": id, "outcome": outcome })));
        Some(token)
    }

    pub(super) fn confirm(&mut self, _: &Params) -> Handled {
        let token = self
            .resolve_prompt("confirmed")
            .ok_or("confirm failed: no staged token to confirm")?;
        self.perform(token, Origin::Reader);
        done()
    }

    pub(super) fn read_ui(&mut self, _: &Params) -> Handled {
        answer(self.guard.ui(None))
    }

    pub(super) fn respond_to_ui(&mut self, params: &Params) -> Handled {
        let why = match params.text("action") {
            _ if self.guard.staged.is_none() => "no active UI event",
            _ if !self.guard.shows(params.text("id")) => "UI event is not active",
            "confirm" => return self.confirm(params),
            "dismiss" => {
                self.resolve_prompt("dismissed");
                return done();
            }
            _ => "invalid UI response action",
        };
        Err(format!("UI response failed: {why}"))
    }

    fn has_reader(&self) -> bool {
        self.script.reader == Some(true)
    }

    pub(super) fn list_readers(&mut self, _: &Params) -> Handled {
        let reader = json!({ "id": PATH, "readerId": READER_ID, "driver": DRIVER, "info": "PN532", "capabilities": ["write", "removable"], "connected": true });
        answer(json!({ "readers": self.has_reader().then_some(reader).as_slice() }))
    }

    fn select_reader(&self, params: &Params, job: &str) -> Handled {
        match params.text("readerId") {
            "" => done(),
            READER_ID if self.has_reader() => done(),
            id => Err(format!("failed to select {job}: reader not found: {id}")),
        }
    }

    pub(super) fn write_tag(&mut self, params: &Params) -> Handled {
        self.select_reader(params, "writer")?;
        if self.has_reader() {
            done()
        } else {
            Err("failed to select writer: no readers with write capability connected".into())
        }
    }

    pub(super) fn cancel_write(&mut self, params: &Params) -> Handled {
        self.select_reader(params, "reader")
    }
}
