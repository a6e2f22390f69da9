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
    io::AsyncWriteExt,
    sync::mpsc,
    time::{Instant, Sleep, sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Error, Message,
        error::ProtocolError,
        protocol::{CloseFrame, Role, frame::coding::CloseCode},
    },
};

use super::{
    lanes::{Admission, Lanes},
    relabel::Relabel,
};
use crate::{
    Event, Hangup, Side,
    backend::zaparoo::{
        device::{Call, Channel, Outcome, Progress, SharedDevice},
        rpc::{Caller, Lane},
    },
    faults::Goodbye,
    hub::{Ending, Hub, MOST_WAITING, Push},
    net::{Link, Stream},
    server::{Client, socket_config},
};

const MESSAGE_LIMIT: usize = 4 << 20;
const PING_EVERY: Duration = Duration::from_secs(54);
const PONG_WITHIN: Duration = Duration::from_secs(60);
const WRITE_WITHIN: Duration = Duration::from_secs(10);
/// How long Core 2.23 keeps notifications from a client that has not spoken, and how many.
const SILENCE: Duration = Duration::from_secs(2);
const MOST_WITHHELD: usize = 64;
/// How long it waits for the first message of a client that must encrypt.
const FIRST_MESSAGE_WITHIN: Duration = Duration::from_secs(10);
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

impl From<Goodbye> for End {
    fn from(Goodbye { how, code }: Goodbye) -> Self {
        if how == Hangup::Close {
            Self::Close(code.map(Into::into))
        } else {
            Self::Drop(how)
        }
    }
}

type Socket = WebSocketStream<Relabel<Stream>>;
type Timer = Pin<Box<Sleep>>;

/// The time before a client's first message, in which Core 2.23 sends it no notification.
struct Silence {
    ends: Timer,
    withheld: Vec<Arc<str>>,
    /// The connection is closed if the client has not spoken by the end.
    is_fatal: bool,
}

struct Connection<'a> {
    device: &'a SharedDevice,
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
    silence: Option<Silence>,
    next_ping: Timer,
    pong_due: Timer,
    write_due: Option<Timer>,
    /// How many pings have come since all was last written. The library queues a pong for each.
    unwritten_pongs: usize,
    /// The upgrade under which messages are journalled byte for byte, if they are.
    journal_as: Option<u64>,
}

pub(super) async fn serve(
    device: &SharedDevice,
    client: &Client,
    stream: Stream,
    pushes: mpsc::Receiver<Push>,
    journal_as: Option<u64>,
) {
    let profile = device.lock().profile();
    let silence = (profile == crate::Profile::V2_23).then(|| {
        let is_fatal = device.lock().must_encrypt(client.link.ip);
        let ends = Box::pin(sleep(if is_fatal {
            FIRST_MESSAGE_WITHIN
        } else {
            SILENCE
        }));
        Silence {
            ends,
            withheld: Vec::new(),
            is_fatal,
        }
    });
    let config = socket_config(MESSAGE_LIMIT);
    let mut connection = Connection {
        device,
        hub: &client.hub,
        link: &client.link,
        socket: WebSocketStream::from_raw_socket(Relabel::new(stream), Role::Server, config).await,
        channel: Channel::default(),
        pushes,
        lanes: Lanes::new(profile),
        running: FuturesUnordered::new(),
        outbox: VecDeque::new(),
        held: None,
        silence,
        next_ping: Box::pin(sleep(PING_EVERY)),
        pong_due: Box::pin(sleep(PONG_WITHIN)),
        write_due: None,
        unwritten_pongs: 0,
        journal_as,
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
        // What came before the first message is withheld, whichever is polled first.
        if self.silence.is_some() {
            self.forward_pushes(cx)?;
        }
        self.read(cx)?;
        if let Some(silence) = &mut self.silence
            && silence.ends.poll_unpin(cx).is_ready()
        {
            if silence.is_fatal {
                self.hub
                    .state()
                    .refuse(self.link.id, "no first message within 10 s".into());
                return Break(End::Close(None));
            }
            self.end_silence();
        }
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
                Poll::Ready(Some(push)) => self.forward(push)?,
                _ => return Continue(()),
            }
        }
        cx.waker().wake_by_ref();
        Continue(())
    }

    fn forward(&mut self, push: Push) -> ControlFlow<End> {
        match (push, &mut self.silence) {
            (Push::Text(text), None) => self.send(text.to_string()),
            (Push::Text(text), Some(Silence { withheld, .. })) => {
                withheld.extend(Some(text).filter(|_| withheld.len() < MOST_WITHHELD));
            }
            (Push::Hangup(goodbye), _) => return Break(goodbye.into()),
        }
        Continue(())
    }

    /// A client that has turned to encryption does not get what was withheld.
    fn end_silence(&mut self) {
        if let Some(silence) = self
            .silence
            .take()
            .filter(|_| self.channel.role().is_none())
        {
            silence
                .withheld
                .iter()
                .for_each(|text| self.send(text.to_string()));
        }
    }

    fn read(&mut self, cx: &mut Context) -> ControlFlow<End> {
        for _ in 0..BATCH {
            if let Some((_, text)) = self
                .held
                .take_if(|(timer, _)| timer.poll_unpin(cx).is_ready())
            {
                self.receive(&text, false, cx)?;
            }
            if self.held.is_some() {
                return Continue(());
            }
            let Poll::Ready(message) = self.socket.poll_next_unpin(cx) else {
                return Continue(());
            };
            match message {
                Some(Ok(Message::Binary(text))) if self.socket.get_mut().was_text() => {
                    self.journal(Side::Client, &text, false);
                    self.pace(text, cx)?
                }
                Some(Ok(Message::Binary(bytes))) if self.lanes.profile == crate::Profile::V2_23 => {
                    self.journal(Side::Client, &bytes, true);
                    self.receive(&bytes, true, cx)?
                }
                Some(Ok(Message::Pong(_))) => {
                    self.pong_due.as_mut().reset(Instant::now() + PONG_WITHIN)
                }
                Some(Ok(Message::Ping(_))) => self.unwritten_pongs += 1,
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
        self.hub.state().refuse(self.link.id, reason);
        Break(End::Close(Some(code)))
    }

    fn pace(&mut self, text: Bytes, cx: &mut Context) -> ControlFlow<End> {
        if self.lanes.profile != crate::Profile::V2_16_1 {
            return self.receive(&text, false, cx);
        }
        let wait = self.device.lock().pace_message(self.link);
        match wait {
            Some(Duration::ZERO) => return self.receive(&text, false, cx),
            Some(wait) => self.held = Some((Box::pin(sleep(wait)), text)),
            None => return Break(End::Close(None)),
        }
        Continue(())
    }

    fn receive(&mut self, bytes: &[u8], is_binary: bool, cx: &mut Context) -> ControlFlow<End> {
        let text =
            &str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let mut device = self.device.lock();
        let caller = device.caller(self.link, None);
        let unsealed = match is_binary {
            true => (device.unseal_binary(caller, &mut self.channel, bytes)).map(Into::into),
            false => device.unseal(caller, &mut self.channel, text),
        };
        let text = match unsealed {
            Ok(text) => text,
            Err(last_words) => {
                self.outbox.extend(last_words.map(Message::text));
                return Break(End::Close(None));
            }
        };
        self.end_silence();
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
                        .finish(self.device)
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
            .map(|call| (lane, self.device.lock().begin(call)))
    }

    fn conclude(&mut self, outcome: Outcome) -> ControlFlow<End> {
        // Core 2.23 answers once the work is done, so the notifications of that work come first.
        if self.lanes.profile == crate::Profile::V2_23 {
            for _ in 0..BATCH {
                let Ok(push) = self.pushes.try_recv() else {
                    break;
                };
                self.forward(push)?;
            }
        }
        outcome.preface.into_iter().for_each(|text| self.send(text));
        match outcome.ending {
            Ending::Reply(text) => self.send(text),
            Ending::Hangup(goodbye) => return Break(goodbye.into()),
            Ending::Stalled | Ending::Lost => {}
        }
        Continue(())
    }

    fn send(&mut self, text: String) {
        if let Some(sealed) = self.channel.seal(text) {
            if self.journal_as.is_some() {
                self.journal(
                    Side::Device,
                    &sealed.clone().into_data(),
                    sealed.is_binary(),
                );
            }
            self.outbox.push_back(sealed);
        }
    }

    fn journal(&self, from: Side, text: &Bytes, binary: bool) {
        if let Some(exchange) = self.journal_as {
            let mut state = self.hub.state();
            let message = crate::Message {
                at_ms: state.now_ms(),
                from,
                binary,
                data: text.clone(),
            };
            state.record(
                Some(self.link.id),
                Event::Message {
                    exchange,
                    message,
                    parsed: true,
                },
            );
        }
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
            Poll::Ready(Ok(())) => (self.write_due, self.unwritten_pongs) = (None, 0),
            Poll::Ready(Err(_)) => return Break(End::Left),
            Poll::Pending => {
                let due = self
                    .write_due
                    .get_or_insert_with(|| Box::pin(sleep(WRITE_WITHIN)));
                if due.poll_unpin(cx).is_ready()
                    || self.outbox.len() + self.unwritten_pongs >= MOST_WAITING
                {
                    self.hub
                        .state()
                        .refuse(self.link.id, "the client does not read".into());
                    return Break(End::Drop(Hangup::Close));
                }
            }
        }
        Continue(())
    }

    async fn end(mut self, end: End) {
        self.running.clear();
        self.hub.state().audience.unsubscribe(self.link.id);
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
        let goodbye = async {
            let _ = poll_fn(|cx| self.poll_flush(cx)).await;
            if !self.link.is_reset() {
                let _ = self.socket.get_mut().shutdown().await;
            }
        };
        let _ = timeout(patience, goodbye).await;
    }
}
