//! Carries a WebSocket between a client and a backend. It journals each message, and applies the faults on JSON-RPC.

use std::{
    collections::HashMap,
    future::pending,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, Sink, SinkExt, StreamExt, TryStreamExt, stream};
use hyper::HeaderMap;
use serde_json::value::RawValue;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Error, Message, protocol::Role},
};

use super::{
    backend::Arrival,
    body::BODY_LIMIT,
    client::Client,
    reply::Reply,
    websocket::{accepted, close_message, socket_config},
};
use crate::{
    faults::{Fault, Goodbye, Hangup, On, Subject},
    hub::{Call, Ending, MOST_WAITING, Notice, Push},
    journal::Event,
    json::Json,
    jsonrpc::{Envelope, id_key, params_value},
    message::{self, Side},
    net::Stream,
    sync::lock,
};

/// How many messages wait for a slow reader before their sender waits too.
const QUEUE: usize = 8;
const LAST_WORDS_WITHIN: Duration = Duration::from_secs(1);

/// The client, as a backend sees it.
pub(crate) struct Peer {
    /// Text, binary and close messages.
    pub incoming: mpsc::Receiver<Message>,
    /// An `Err` drops the connection without a close frame.
    pub outgoing: mpsc::Sender<Result<Message, Hangup>>,
}

impl Peer {
    /// The client's next text or binary message, until it leaves.
    pub async fn recv(&mut self) -> Option<Message> {
        self.incoming.recv().await.filter(|it| !it.is_close())
    }

    /// Says whether the client is still there.
    pub async fn send(&self, message: Message) -> bool {
        self.outgoing.send(Ok(message)).await.is_ok()
    }
}

fn envelope_of(message: &Message) -> Option<Envelope<'_>> {
    match message {
        Message::Text(text) => Envelope::of(text),
        _ => None,
    }
}

/// What the writer does next.
enum Write {
    /// With whether the journal also has it as a reply or a notification.
    Send(Message, bool),
    /// Sends the pong that the library has queued.
    Flush,
    Drop(Hangup),
}

impl From<Goodbye> for Write {
    fn from(Goodbye { how, code }: Goodbye) -> Self {
        match how {
            Hangup::Close => Self::Send(close_message(code), false),
            Hangup::Reset => Self::Drop(how),
        }
    }
}

struct Bridge {
    client: Arc<Client>,
    exchange: u64,
    method_writes: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    to_backend: mpsc::Sender<Message>,
    to_client: mpsc::Sender<Write>,
    /// The calls that the backend has yet to answer.
    open_calls: Mutex<HashMap<String, Call>>,
}

impl Reply {
    /// Accepts an upgrade, and lets `serve` talk to the client. When that returns, the WebSocket is closed.
    pub fn websocket<F>(
        arrival: &Arrival,
        headers: HeaderMap,
        serve: impl FnOnce(Peer) -> F,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (to_backend, incoming) = mpsc::channel(QUEUE);
        let (outgoing, from_backend) = mpsc::channel(QUEUE);
        let (to_client, writes) = mpsc::channel(QUEUE);
        let backend = serve(Peer { incoming, outgoing });
        let client = Arc::clone(&arrival.client);
        let pushes = client.hub.state().subscribe(&client.link);
        let bridge = Bridge {
            client,
            exchange: arrival.exchange,
            method_writes: Arc::clone(&arrival.method_writes),
            to_backend,
            to_client,
            open_calls: Mutex::default(),
        };
        accepted(&arrival.request, headers).then(|stream| async {
            let mut backend = pin!(backend.fuse());
            tokio::select! {
                biased;
                () = bridge.carry(stream, from_backend, writes, pushes) => {}
                () = (&mut backend).then(|()| pending()) => {}
            }
            // The backend passes on what the client said last.
            if !futures_util::future::FusedFuture::is_terminated(&*backend) {
                let _ = timeout(LAST_WORDS_WITHIN, backend).await;
            }
        })
    }
}

impl Bridge {
    async fn carry(
        self,
        stream: Stream,
        mut from_backend: mpsc::Receiver<Result<Message, Hangup>>,
        writes: mpsc::Receiver<Write>,
        pushes: mpsc::Receiver<Push>,
    ) {
        let mut socket =
            WebSocketStream::from_raw_socket(stream, Role::Server, socket_config(BODY_LIMIT)).await;
        let (sink, source) = (&mut socket).split();
        // Side by side, so that a delayed message holds up no other.
        let upward = source
            .chain(stream::iter([Err(Error::ConnectionClosed)]))
            .map(Ok)
            .try_for_each_concurrent(MOST_WAITING, |message| self.on_client_message(message));
        let downward = async {
            stream::poll_fn(|cx| from_backend.poll_recv(cx))
                .for_each_concurrent(MOST_WAITING, |message| self.on_backend_message(message))
                .await;
            self.write(Write::Send(close_message(Some(1000)), false))
                .await;
            pending::<()>().await;
        };
        tokio::select! {
            biased;
            _ = upward => {}
            () = downward => {}
            how = self.write_all(sink, writes, pushes) => self.client.link.will_hang_up(how),
        }
        self.client
            .hub
            .state()
            .audience
            .unsubscribe(self.client.link.id);
        if !self.client.link.is_reset() {
            let goodbye = async { (socket.flush().await, socket.get_mut().shutdown().await) };
            let _ = timeout(LAST_WORDS_WITHIN, goodbye).await;
        }
    }

    fn journal(&self, from: Side, message: &Message, parsed: bool) {
        if message.is_text() || message.is_binary() {
            let mut state = self.client.hub.state();
            let message = message::Message {
                at_ms: state.now_ms(),
                from,
                binary: message.is_binary(),
                data: message.clone().into_data(),
            };
            let exchange = self.exchange;
            state.record(
                Some(self.client.link.id),
                Event::Message {
                    exchange,
                    message,
                    parsed,
                },
            );
        }
    }

    async fn write(&self, write: Write) {
        let _ = self.to_client.send(write).await;
    }

    /// Returns once the simulator ends the connection.
    async fn write_all(
        &self,
        mut sink: impl Sink<Message> + Unpin,
        mut writes: mpsc::Receiver<Write>,
        mut pushes: mpsc::Receiver<Push>,
    ) -> Hangup {
        loop {
            let write = tokio::select! {
                biased;
                Some(push) = pushes.recv() => match push {
                    Push::Text(text) => Write::Send(Message::text(&*text), true),
                    Push::Hangup(goodbye) => goodbye.into(),
                },
                Some(write) = writes.recv() => write,
            };
            match write {
                Write::Send(message, parsed) => {
                    self.journal(Side::Device, &message, parsed);
                    let is_last = message.is_close();
                    let _ = sink.send(message).await;
                    if is_last {
                        return Hangup::Close;
                    }
                }
                Write::Flush => drop(sink.flush().await),
                Write::Drop(how) => return how,
            }
        }
    }

    /// An `Err` means that the client has left.
    async fn on_client_message(&self, message: Result<Message, Error>) -> Result<(), ()> {
        let message = match message {
            Ok(Message::Pong(_)) => return Ok(()),
            // Waiting for the writer slows a client that pings and never reads.
            Ok(Message::Ping(_)) => return self.to_client.send(Write::Flush).await.map_err(drop),
            Ok(message) => message,
            Err(error) => {
                if matches!(error, Error::Capacity(_)) {
                    let limit = BODY_LIMIT >> 20;
                    let reason = format!(
                        "a WebSocket message is larger than the simulator's limit of {limit} MiB"
                    );
                    self.client.obstruct(reason, None);
                }
                // Earlier messages are ahead in this queue.
                let _ = self.to_backend.reserve().await;
                return Err(());
            }
        };
        let envelope = envelope_of(&message).filter(|envelope| envelope.method.is_some());
        self.journal(Side::Client, &message, envelope.is_some());
        if let Some(call) = envelope.and_then(|envelope| self.note_call(envelope)) {
            call.wait().await;
            let ending = self.client.hub.state().scripted(&call);
            if let Some(ending) = ending {
                self.conclude(&call, ending).await;
                return Ok(());
            }
            lock(&self.open_calls).insert(id_key(&call.id), call);
        }
        let is_last = message.is_close();
        let _ = self.to_backend.send(message).await;
        if is_last { Err(()) } else { Ok(()) }
    }

    /// Journals a request, and gives it back if it earns a reply.
    fn note_call(&self, envelope: Envelope) -> Option<Call> {
        let (params, id) = (envelope.params(), envelope.id.map(RawValue::get));
        let mut call = Call::new(self.client.link.id, id, envelope.method?.into());
        let write = (self.method_writes)(&call.method);
        let mut state = self.client.hub.state();
        state.note_call(&mut call, params, write, false);
        id?;
        state.fault_call(&mut call);
        Some(call)
    }

    async fn conclude(&self, call: &Call, ending: Ending) {
        for text in call.preface() {
            self.write(Write::Send(text.into(), false)).await;
        }
        match ending {
            Ending::Reply(text) => self.write(Write::Send(text.into(), true)).await,
            Ending::Hangup(goodbye) => self.write(goodbye.into()).await,
            Ending::Stalled | Ending::Lost => {}
        }
    }

    async fn on_backend_message(&self, message: Result<Message, Hangup>) {
        let message = match message {
            Ok(message) => message,
            Err(how) => return self.write(Write::Drop(how)).await,
        };
        let text = || message.to_text().unwrap_or_default().to_owned();
        match envelope_of(&message) {
            Some(
                ref envelope @ Envelope {
                    method: Some(ref method),
                    id: None,
                    ..
                },
            ) => {
                let (method, params, text) = (method.clone(), envelope.params(), text());
                return self
                    .on_notification(Notice {
                        method,
                        params,
                        text,
                    })
                    .await;
            }
            Some(Envelope {
                method: None,
                id: Some(id),
                result,
                error,
                ..
            }) => {
                let call = lock(&self.open_calls).remove(&id_key(id.get()));
                if let Some(call) = call {
                    if call.loses_reply() {
                        return self.conclude(&call, Ending::Lost).await;
                    }
                    let result = result.map(|result| Json::of(&params_value(result.get())));
                    let error = error.and_then(|error| serde_json::from_str(error.get()).ok());
                    self.client.hub.state().note_reply(&call, result, error);
                    return self.conclude(&call, Ending::Reply(text())).await;
                }
            }
            _ => {}
        }
        self.write(Write::Send(message, false)).await;
    }

    async fn on_notification(&self, notice: Notice) {
        let (hub, conn) = (&self.client.hub, Some(self.client.link.id));
        let hit = hub
            .state()
            .fault(conn, On::Notification, Subject::Method(&notice.method));
        if let Some(hit) = hit.as_ref().filter(|hit| !hit.delay.is_zero()) {
            sleep(hit.delay).await;
        }
        let fault = hit.as_ref().map(|hit| &*hit.fault);
        if let Some(goodbye) = fault.and_then(Fault::goodbye) {
            hub.state().audience.hang_up(goodbye);
        } else if let Some(notice) = notice.spoilt_by(fault) {
            let text = hub.state().note_notice(conn, notice);
            self.write(Write::Send(text.into(), true)).await;
        }
    }
}
