//! The open connections, and the notifications that go to those that listen.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use tokio::sync::mpsc::{self, error::TrySendError};

use super::Device;
use crate::{
    Action, Event, Fault, Hangup, Json, On,
    faults::{Hit, Subject},
    json::{push_escaped, value_or_text},
    rpc::notification_text,
    transport::Link,
};

/// With this many messages waiting for a client, Core drops it.
pub(crate) const MOST_WAITING: usize = 256;

pub(crate) enum Push {
    Text(Arc<str>),
    Hangup(Hangup),
}

/// A notification on its way out.
pub(super) struct Notice {
    method: String,
    params: Value,
    text: String,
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
}

struct Listener {
    link: Arc<Link>,
    pushes: mpsc::Sender<Push>,
}

#[derive(Default)]
pub(crate) struct Audience {
    links: BTreeMap<u64, Arc<Link>>,
    /// The WebSockets and event streams among the links.
    listeners: BTreeMap<u64, Listener>,
    /// What waits for a listener whose task has yet to take it.
    unclaimed: BTreeMap<u64, mpsc::Receiver<Push>>,
    accepted: u64,
}

impl Audience {
    pub fn links(&self) -> Vec<Arc<Link>> {
        self.links.values().cloned().collect()
    }

    pub fn take_pushes(&mut self, conn: u64) -> Option<mpsc::Receiver<Push>> {
        self.unclaimed.remove(&conn)
    }

    pub fn unsubscribe(&mut self, conn: u64) {
        self.listeners.remove(&conn);
        self.unclaimed.remove(&conn);
    }

    pub(super) fn is_listening(&self) -> bool {
        !self.listeners.is_empty()
    }

    /// Whether a burst should pause. It goes at the pace of the clients that read, and of the last one left.
    pub(super) fn is_congested(&self) -> bool {
        let behind = || {
            self.listeners
                .values()
                .filter(|listener| listener.pushes.capacity() < MOST_WAITING / 2)
        };
        behind().any(|listener| !listener.link.is_blocked())
            || (self.is_listening() && behind().count() == self.listeners.len())
    }

    /// Ends every connection, a listener's after what was sent to it. Says whether there was one.
    pub fn hang_up(&mut self, how: Hangup) -> bool {
        for (conn, link) in &self.links {
            let listener = self.listeners.remove(conn);
            let told = |listener: Listener| {
                !link.is_blocked() && listener.pushes.try_send(Push::Hangup(how)).is_ok()
            };
            if !listener.is_some_and(told) {
                link.sever(how);
            }
        }
        !self.links.is_empty()
    }

    fn send(&mut self, text: &Arc<str>) {
        self.listeners.retain(|_, listener| {
            let sent = listener.pushes.try_send(Push::Text(Arc::clone(text)));
            if let Err(TrySendError::Full(_)) = sent {
                listener.link.sever(Hangup::Close);
            }
            sent.is_ok()
        });
    }
}

impl Device {
    pub fn connect(&mut self, link: impl FnOnce(u64) -> Link) -> (Arc<Link>, Option<Hit>) {
        self.audience.accepted += 1;
        let link = Arc::new(link(self.audience.accepted));
        self.audience.links.insert(link.id, Arc::clone(&link));
        self.first_contact.get_or_insert(self.now);
        self.record(Some(link.id), Event::Connect);
        let hit = self.fault(Some(link.id), On::Connect, Subject::Connection);
        (link, hit)
    }

    pub fn disconnect(&mut self, link: &Link) {
        self.audience.links.remove(&link.id);
        self.audience.unsubscribe(link.id);
        self.record(
            Some(link.id),
            Event::Close {
                by: link.ended_by(),
            },
        );
    }

    pub fn subscribe(&mut self, conn: u64) {
        if let Some(link) = self.audience.links.get(&conn).cloned() {
            let (pushes, receiver) = mpsc::channel(MOST_WAITING);
            self.audience
                .listeners
                .insert(conn, Listener { link, pushes });
            self.audience.unclaimed.insert(conn, receiver);
            self.start_emits();
        }
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.announce(Notice::new(method, params), |_| {});
    }

    /// Sends a notification past the faults, and calls `heard` if a client then gets it.
    pub(super) fn announce(
        &mut self,
        notice: Notice,
        heard: impl FnOnce(&mut Device) + Send + 'static,
    ) {
        if !self.audience.is_listening() {
            return;
        }
        match self.fault(None, On::Notification, Subject::Method(&notice.method)) {
            Some(Hit { fault, delay, .. }) if delay.is_zero() => {
                self.deliver(notice, Some(&fault), heard)
            }
            Some(Hit { fault, delay, .. }) => self.after(delay, move |device| {
                device.deliver(notice, Some(&fault), heard)
            }),
            None => self.deliver(notice, None, heard),
        }
    }

    fn deliver(&mut self, notice: Notice, fault: Option<&Fault>, heard: impl FnOnce(&mut Device)) {
        if !self.audience.is_listening() {
            return;
        }
        // A notification that a fault spoils on purpose has served its script too.
        heard(self);
        match fault.and_then(|fault| fault.action) {
            Some(Action::Stall | Action::DropReply) => {}
            Some(Action::Close) => drop(self.audience.hang_up(Hangup::Close)),
            Some(Action::Reset) => drop(self.audience.hang_up(Hangup::Reset)),
            None => {
                let Notice {
                    method,
                    params,
                    text,
                } = fault
                    .and_then(|fault| fault.raw.clone())
                    .map_or(notice, Notice::raw);
                self.record(None, Event::Notification { method, params });
                self.audience.send(&text.into());
            }
        }
    }
}
