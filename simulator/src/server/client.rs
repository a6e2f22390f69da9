//! What the requests of one connection share, and how one of them ends the connection.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::BoxFuture;
use tokio::{sync::Notify, time::sleep};

use crate::{
    faults::{Action, Fault, Hangup, Hit},
    hub::{Hub, Success},
    net::{Link, Stream},
    sync::lock,
};

/// Why a request gets no answer, or no more of one.
pub(crate) enum NoReply {
    /// The client has left.
    Gone,
    /// Keep silent until it does.
    Stall,
    Hangup(Hangup),
    /// Write exactly this, then close.
    Raw(String),
}

impl From<Action> for NoReply {
    fn from(action: Action) -> Self {
        match action {
            Action::Stall => Self::Stall,
            Action::Reset => Self::Hangup(Hangup::Reset),
            Action::Close | Action::DropReply => Self::Hangup(Hangup::Close),
        }
    }
}

impl NoReply {
    /// What a fault does that leaves no room for any answer.
    pub(super) fn check(fault: &Fault) -> Result<(), Self> {
        match (&fault.raw, fault.action_at_once()) {
            (Some(raw), _) => Err(Self::Raw(raw.clone())),
            // A close code needs an open WebSocket first.
            _ if fault.close_code.is_some() => Ok(()),
            (_, None | Some(Action::DropReply)) => Ok(()),
            (_, Some(action)) => Err(action.into()),
        }
    }
}

/// Serves the protocol that follows a 101 answer.
pub(super) type Takeover = Box<dyn FnOnce(Stream) -> BoxFuture<'static, ()> + Send>;

/// What happens on a connection once HTTP is over.
pub(super) enum Sequel {
    End(NoReply),
    Takeover(Takeover),
    /// A tunnel to this `HOST:PORT`.
    Tunnel(String),
}

pub(crate) struct Client {
    pub hub: Arc<Hub>,
    pub link: Arc<Link>,
    sequel: Mutex<Option<Sequel>>,
    interrupted: Notify,
}

impl Client {
    pub(super) fn new(hub: Arc<Hub>, link: Arc<Link>) -> Arc<Self> {
        Arc::new(Self {
            hub,
            link,
            sequel: Mutex::default(),
            interrupted: Notify::new(),
        })
    }

    /// Does `work`, unless the client leaves while it waits.
    pub async fn attend<T>(&self, work: impl Future<Output = T>) -> Result<T, NoReply> {
        self.link.unless_gone(work).await.ok_or(NoReply::Gone)
    }

    pub(super) async fn wait_out(&self, hit: &Hit) -> Result<(), NoReply> {
        if hit.delay.is_zero() {
            return Ok(());
        }
        self.attend(sleep(hit.delay)).await
    }

    /// Waits this long, and then for as long as the client is slow to take what was written.
    pub(super) async fn pause(&self, at_least: Duration) {
        sleep(at_least).await;
        while self.link.is_blocked() {
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// Notes something that keeps the run from being judged. See `State::obstruct`.
    pub fn obstruct(&self, reason: String, unless: Option<Success>) {
        self.hub.state().obstruct(self.link.id, reason, unless);
    }

    /// Says what follows the answer that is about to be sent.
    pub(super) fn follow_with(&self, sequel: Sequel) {
        lock(&self.sequel).get_or_insert(sequel);
    }

    /// Leaves a request without its answer. In HTTP/2 a silence holds up only that request.
    pub(super) async fn give_up<T>(&self, why: NoReply, http2: bool) -> T {
        if !(http2 && matches!(why, NoReply::Gone | NoReply::Stall)) {
            self.follow_with(Sequel::End(why));
            self.interrupted.notify_one();
        }
        pending().await
    }

    /// Completes when a request wants the connection ended.
    pub(super) async fn interrupted(&self) {
        self.interrupted.notified().await;
    }

    pub(super) fn take_sequel(&self) -> Option<Sequel> {
        lock(&self.sequel).take()
    }
}
