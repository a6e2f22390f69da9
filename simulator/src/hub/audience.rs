//! The open connections, and those among them that listen for notifications.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::mpsc::{self, error::TrySendError};

use crate::{
    faults::{Goodbye, Hangup},
    net::Link,
};

/// With this many messages waiting for a client, it is dropped.
pub(crate) const MOST_WAITING: usize = 256;

pub(crate) enum Push {
    Text(Arc<str>),
    Hangup(Goodbye),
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
    accepted: u64,
}

impl Audience {
    pub fn links(&self) -> Vec<Arc<Link>> {
        self.links.values().cloned().collect()
    }

    pub(super) fn add(&mut self, link: impl FnOnce(u64) -> Link) -> Arc<Link> {
        self.accepted += 1;
        let link = Arc::new(link(self.accepted));
        self.links.insert(link.id, Arc::clone(&link));
        link
    }

    pub(super) fn remove(&mut self, conn: u64) {
        self.links.remove(&conn);
        self.unsubscribe(conn);
    }

    pub(super) fn subscribe(&mut self, link: &Arc<Link>) -> mpsc::Receiver<Push> {
        let (link, (pushes, receiver)) = (Arc::clone(link), mpsc::channel(MOST_WAITING));
        self.listeners.insert(link.id, Listener { link, pushes });
        receiver
    }

    pub fn unsubscribe(&mut self, conn: u64) {
        self.listeners.remove(&conn);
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
    pub fn hang_up(&mut self, goodbye: Goodbye) -> bool {
        for (conn, link) in &self.links {
            let listener = self.listeners.remove(conn);
            let told = |listener: Listener| {
                !link.is_blocked() && listener.pushes.try_send(Push::Hangup(goodbye)).is_ok()
            };
            if !listener.is_some_and(told) {
                link.sever(goodbye.how);
            }
        }
        !self.links.is_empty()
    }

    pub(super) fn send(&mut self, text: &Arc<str>) {
        self.listeners.retain(|_, listener| {
            let sent = listener.pushes.try_send(Push::Text(Arc::clone(text)));
            if let Err(TrySendError::Full(_)) = sent {
                listener.link.sever(Hangup::Close);
            }
            sent.is_ok()
        });
    }
}
