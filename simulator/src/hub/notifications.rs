//! Notifications on their way to every client that listens.

use serde_json::Value;

use super::state::State;
use crate::{
    faults::{Fault, Hit, On, Subject},
    journal::Event,
    json::{Json, push_escaped, value_or_text},
    jsonrpc::notification_text,
};

/// A notification on its way out.
pub(crate) struct Notice {
    pub method: String,
    pub params: Value,
    pub text: String,
}

impl Notice {
    /// `params` is JSON text, which goes out as it is.
    pub fn verbatim(method: &str, params: &str) -> Self {
        let text = notification_text(method, Some(params));
        Self {
            method: method.into(),
            params: value_or_text(params),
            text,
        }
    }

    pub fn new(method: &str, params: Value) -> Self {
        let mut escaped = String::new();
        push_escaped(&mut escaped, Json::of(&params).text());
        let text = notification_text(method, (!params.is_null()).then_some(&escaped));
        Self {
            method: method.into(),
            params,
            text,
        }
    }

    pub fn raw(text: String) -> Self {
        let value = value_or_text(&text);
        match value["method"].as_str() {
            Some(method) => Self {
                method: method.into(),
                params: value["params"].clone(),
                text,
            },
            None => Self {
                method: String::new(),
                params: text.as_str().into(),
                text,
            },
        }
    }

    /// What is left of it after a fault: the same, other text, or nothing.
    pub fn spoilt_by(self, fault: Option<&Fault>) -> Option<Self> {
        match fault {
            Some(fault) if fault.action_at_once().is_some() => None,
            Some(Fault { raw: Some(raw), .. }) => Some(Self::raw(raw.clone())),
            _ => Some(self),
        }
    }
}

impl State {
    pub fn notify(&mut self, method: &str, params: Value) {
        if self.audience.is_listening() {
            self.announce(Notice::new(method, params), |_| {});
        }
    }

    /// Journals a notification that is about to be sent, and gives its text.
    pub fn note_notice(&mut self, conn: Option<u64>, notice: Notice) -> String {
        let Notice {
            method,
            params,
            text,
        } = notice;
        self.record(conn, Event::Notification { method, params });
        text
    }

    /// Sends a notification past the faults, and calls `heard` if a client then gets it.
    pub(super) fn announce(
        &mut self,
        notice: Notice,
        heard: impl FnOnce(&mut State) + Send + 'static,
    ) {
        if !self.audience.is_listening() {
            return;
        }
        match self.fault(None, On::Notification, Subject::Method(&notice.method)) {
            Some(Hit { fault, delay, .. }) if !delay.is_zero() => {
                let deliver = move |state: &mut State| state.deliver(notice, Some(&fault), heard);
                self.agenda.at(self.now + delay, deliver);
            }
            hit => self.deliver(notice, hit.as_ref().map(|hit| &*hit.fault), heard),
        }
    }

    fn deliver(&mut self, notice: Notice, fault: Option<&Fault>, heard: impl FnOnce(&mut State)) {
        if !self.audience.is_listening() {
            return;
        }
        // A notification that a fault spoils on purpose has served its script too.
        heard(self);
        if let Some(goodbye) = fault.and_then(Fault::goodbye) {
            self.audience.hang_up(goodbye);
        } else if let Some(notice) = notice.spoilt_by(fault) {
            let text = self.note_notice(None, notice);
            self.audience.send(&text.into());
        }
    }
}
