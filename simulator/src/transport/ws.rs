//! One WebSocket connection: its messages, heartbeats and ends.

use std::{
    collections::VecDeque,
    future::poll_fn,
    ops::ControlFlow::{self, Break, Continue},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::{FutureExt, SinkExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::{
    io::{Join, join},
    sync::mpsc,
    time::{Instant, Sleep, sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Error, Message,
        error::ProtocolError,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::{
    Link,
    lanes::{Admission, Lanes},
    link::Wire,
    relabel::Relabel,
};
use crate::{
    Hangup,
    device::{Channel, MOST_WAITING, Push},
    hub::Hub,
    rpc::{Call, Caller, Ending, Lane, Outcome, Progress},
};

const MESSAGE_LIMIT: usize = 4 << 20;
const PING_EVERY: Duration = Duration::from_secs(54);
const PONG_WITHIN: Duration = Duration::from_secs(60);
const WRITE_WITHIN: Duration = Duration::from_secs(10);
/// How many messages are read before the replies go out.
const BATCH: usize = 64;

enum End {
    /// The client closed, or went away.
    Left,
    /// A close frame, then an orderly close.
    Close(Option<CloseCode>),
    /// No close frame.
    Drop(Hangup),
}

impl From<Hangup> for End {
    fn from(how: Hangup) -> Self {
        if how == Hangup::Close {
            Self::Close(None)
        } else {
            Self::Drop(how)
        }
    }
}

type Socket = WebSocketStream<Join<Relabel<Wire>, Wire>>;
type Timer = Pin<Box<Sleep>>;

struct Connection<'a> {
    hub: &'a Hub,
    link: &'a Link,
    socket: Socket,
    channel: Channel,
    pushes: mpsc::Receiver<Push>,
    lanes: Lanes<Call>,
    running: FuturesUnordered<BoxFuture<'a, (Lane, Outcome)>>,
    outbox: VecDeque<Message>,
    /// A message that waits for the rate limiter.
    held: Option<(Timer, Bytes)>,
    next_ping: Timer,
    pong_due: Timer,
    write_due: Option<Timer>,
}

async fn open(link: &Arc<Link>, mut early: Vec<u8>) -> Socket {
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_frame_size(Some(MESSAGE_LIMIT))
        .max_message_size(Some(MESSAGE_LIMIT));
    let mut reader = Relabel::new(link.wire());
    reader.scan(&mut early);
    WebSocketStream::from_partially_read(
        join(reader, link.wire()),
        early,
        Role::Server,
        Some(config),
    )
    .await
}

pub(super) async fn serve(hub: &Hub, link: &Arc<Link>, early: Vec<u8>) {
    let (pushes, profile) = {
        let mut device = hub.device();
        (device.audience.take_pushes(link.id), device.profile())
    };
    let Some(pushes) = pushes else { return };
    let mut connection = Connection {
        hub,
        link,
        socket: open(link, early).await,
        channel: Channel::default(),
        pushes,
        lanes: Lanes::new(profile),
        running: FuturesUnordered::new(),
        outbox: VecDeque::new(),
        held: None,
        next_ping: Box::pin(sleep(PING_EVERY)),
        pong_due: Box::pin(sleep(PONG_WITHIN)),
        write_due: None,
    };
    let end = poll_fn(|cx| {
        connection
            .turn(cx)
            .break_value()
            .map_or(Poll::Pending, Poll::Ready)
    })
    .await;
    connection.end(end).await;
}

impl Connection<'_> {
    /// Does all that can be done without waiting.
    fn turn(&mut self, cx: &mut Context) -> ControlFlow<End> {
        self.read(cx)?;
        while !self.running.is_empty()
            && let Poll::Ready(Some((lane, outcome))) = self.running.poll_next_unpin(cx)
        {
            self.conclude(outcome)?;
            let next = self.next_in(lane);
            self.run(next, cx)?;
        }
        self.write(cx)?;
        // While the client is slow, notifications wait in their queue, which has its own limit.
        if self.write_due.is_none() {
            self.forward_pushes(cx)?;
        }
        if self.pong_due.poll_unpin(cx).is_ready() {
            return Break(End::Drop(Hangup::Close));
        }
        while self.next_ping.poll_unpin(cx).is_ready() {
            self.outbox.push_back(Message::Ping(Default::default()));
            self.next_ping.as_mut().reset(Instant::now() + PING_EVERY);
        }
        if self.outbox.is_empty() {
            Continue(())
        } else {
            self.write(cx)
        }
    }

    fn forward_pushes(&mut self, cx: &mut Context) -> ControlFlow<End> {
        for _ in 0..BATCH {
            match self.pushes.poll_recv(cx) {
                Poll::Ready(Some(Push::Text(text))) => self.send(text.to_string()),
                Poll::Ready(Some(Push::Hangup(how))) => return Break(how.into()),
                _ => return Continue(()),
            }
        }
        cx.waker().wake_by_ref();
        Continue(())
    }

    fn read(&mut self, cx: &mut Context) -> ControlFlow<End> {
        for _ in 0..BATCH {
            if let Some((_, text)) = self
                .held
                .take_if(|(timer, _)| timer.poll_unpin(cx).is_ready())
            {
                self.receive(&text, cx)?;
            }
            if self.held.is_some() {
                return Continue(());
            }
            let Poll::Ready(message) = self.socket.poll_next_unpin(cx) else {
                return Continue(());
            };
            match message {
                Some(Ok(Message::Binary(text)))
                    if self.socket.get_mut().reader_mut().was_text() =>
                {
                    self.pace(text, cx)?
                }
                Some(Ok(Message::Pong(_))) => {
                    self.pong_due.as_mut().reset(Instant::now() + PONG_WITHIN)
                }
                Some(Ok(Message::Close(_))) | None => return Break(End::Left),
                Some(Ok(_)) => {}
                Some(Err(Error::Utf8(reason))) => return self.refuse(reason, CloseCode::Protocol),
                Some(Err(Error::Capacity(_))) => {
                    return self.refuse("a message over 4 MiB".into(), CloseCode::Size);
                }
                Some(Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake))) => {
                    return Break(End::Left);
                }
                Some(Err(Error::Protocol(error))) => {
                    return self.refuse(error.to_string(), CloseCode::Protocol);
                }
                Some(Err(_)) => return Break(End::Left),
            }
        }
        cx.waker().wake_by_ref();
        Continue(())
    }

    fn refuse(&self, reason: String, code: CloseCode) -> ControlFlow<End> {
        self.hub.device().refuse(self.link.id, reason);
        Break(End::Close(Some(code)))
    }

    fn pace(&mut self, text: Bytes, cx: &mut Context) -> ControlFlow<End> {
        if self.lanes.profile == crate::Profile::Main {
            return self.receive(&text, cx);
        }
        let wait = self.hub.device().pace_message(self.link);
        match wait {
            Some(Duration::ZERO) => return self.receive(&text, cx),
            Some(wait) => self.held = Some((Box::pin(sleep(wait)), text)),
            None => return Break(End::Close(None)),
        }
        Continue(())
    }

    fn receive(&mut self, text: &[u8], cx: &mut Context) -> ControlFlow<End> {
        let text = &str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into);
        let mut device = self.hub.device();
        let caller = device.caller(self.link, None);
        let text = match device.unseal(caller, &mut self.channel, text) {
            Ok(text) => text,
            Err(last_words) => {
                self.outbox.extend(last_words.map(Message::text));
                return Break(End::Close(None));
            }
        };
        let caller = Caller {
            role: self.channel.role(),
            ..caller
        };
        let arrival = if text == "ping" {
            Err(Some("pong".into()))
        } else {
            device.arrive(caller, &text)
        };
        let reply = match arrival.map(|call| self.lanes.enter(call.lane(), call)) {
            Ok(Admission::Run(call)) => {
                let begun = (call.lane(), device.begin(call));
                drop(device);
                return self.run(Some(begun), cx);
            }
            Ok(Admission::Queued) => None,
            Ok(Admission::Full(call)) => Some(device.busy(&call)),
            Err(reply) => reply,
        };
        reply.into_iter().for_each(|reply| self.send(reply));
        Continue(())
    }

    /// Sees through a call that has its place in a lane, and those behind it that end at once.
    fn run(&mut self, mut next: Option<(Lane, Progress)>, cx: &mut Context) -> ControlFlow<End> {
        while let Some((lane, progress)) = next {
            let outcome = match progress {
                Progress::Ended(ending) => Outcome {
                    preface: Vec::new(),
                    ending,
                },
                waiting => {
                    let mut serving = waiting
                        .finish(self.hub)
                        .map(move |outcome| (lane, outcome))
                        .boxed();
                    let Poll::Ready((_, outcome)) = serving.poll_unpin(cx) else {
                        self.running.push(serving);
                        break;
                    };
                    outcome
                }
            };
            self.conclude(outcome)?;
            next = self.next_in(lane);
        }
        Continue(())
    }

    /// Frees a place in a lane, and begins the call that takes it.
    fn next_in(&mut self, lane: Lane) -> Option<(Lane, Progress)> {
        self.lanes
            .leave(lane)
            .map(|call| (lane, self.hub.device().begin(call)))
    }

    fn conclude(&mut self, outcome: Outcome) -> ControlFlow<End> {
        outcome.preface.into_iter().for_each(|text| self.send(text));
        match outcome.ending {
            Ending::Reply(text) => self.send(text),
            Ending::Hangup(how) => return Break(how.into()),
            Ending::Stalled | Ending::Lost => {}
        }
        Continue(())
    }

    fn send(&mut self, text: String) {
        self.outbox
            .extend(self.channel.seal(text).map(Message::text));
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<Result<(), Error>> {
        while !self.outbox.is_empty() {
            std::task::ready!(self.socket.poll_ready_unpin(cx))?;
            self.outbox
                .pop_front()
                .map(|message| self.socket.start_send_unpin(message))
                .transpose()?;
            self.write_due = None;
        }
        self.socket.poll_flush_unpin(cx)
    }

    fn write(&mut self, cx: &mut Context) -> ControlFlow<End> {
        match self.poll_flush(cx) {
            Poll::Ready(Ok(())) => self.write_due = None,
            Poll::Ready(Err(_)) => return Break(End::Left),
            Poll::Pending => {
                let due = self
                    .write_due
                    .get_or_insert_with(|| Box::pin(sleep(WRITE_WITHIN)));
                if due.poll_unpin(cx).is_ready() || self.outbox.len() >= MOST_WAITING {
                    self.hub
                        .device()
                        .refuse(self.link.id, "the client does not read".into());
                    return Break(End::Drop(Hangup::Close));
                }
            }
        }
        Continue(())
    }

    async fn end(mut self, end: End) {
        self.running.clear();
        self.hub.device().audience.unsubscribe(self.link.id);
        match end {
            End::Drop(how) => self.link.will_hang_up(how),
            End::Close(code) => {
                self.link.will_hang_up(Hangup::Close);
                self.outbox
                    .push_back(Message::Close(code.map(|code| CloseFrame {
                        code,
                        reason: "".into(),
                    })));
            }
            End::Left => self.outbox.clear(),
        }
        let patience = if matches!(end, End::Drop(_)) {
            Duration::ZERO
        } else {
            WRITE_WITHIN
        };
        let _ = timeout(patience, poll_fn(|cx| self.poll_flush(cx))).await;
    }
}
