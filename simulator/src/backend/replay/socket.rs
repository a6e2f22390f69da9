//! Plays the server's side of a recorded WebSocket. Each message of the client is matched as a request is.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use tokio_tungstenite::tungstenite::{self, Utf8Bytes};

use super::{
    ids::{Renaming, ids},
    order::Order,
};
use crate::{
    faults::RpcError,
    journal::Exchange,
    jsonrpc::error_text,
    message::{Message, Request, Response, Side},
    recording::{Recorded, Recording},
    server::Peer,
};

const INTERNAL_ERROR: i64 = -32603;

/// One message of the client, and the server's messages that it brought about.
struct Turn {
    sent: Bytes,
    answers: Vec<Message>,
}

pub async fn play(entry: Recorded, mut peer: Peer, on_miss: impl Fn(String)) {
    let (greeting, turns) = turns(entry.messages);
    let recording = as_recording(&entry.request, &greeting, &turns);
    let (mut order, mut renaming) = (Order::default(), Renaming::default());
    let mut unplayed = turns.len();
    let mut is_played = vec![false; turns.len()];
    let mut answers = &greeting[..];
    loop {
        for answer in answers {
            if !peer.send(framed(answer, &renaming)).await {
                return;
            }
        }
        if unplayed == 0 && entry.is_closed_by_server {
            return;
        }
        let Some(sent) = peer.recv().await.map(tungstenite::Message::into_data) else {
            return;
        };
        let request = as_request(&entry.request, &sent);
        answers = &[];
        if let Some(index) = order.next(recording.matching(&request)) {
            renaming.learn(&turns[index].sent, &sent);
            unplayed -= usize::from(!std::mem::replace(&mut is_played[index], true));
            answers = &turns[index].answers;
            continue;
        }
        let why = format!(
            "a WebSocket message to {}",
            recording.describe_miss(&request).trim_start()
        );
        for call in ids(&sent).into_iter().filter(|id| id.is_call) {
            let error = RpcError::new(INTERNAL_ERROR, &why);
            peer.send(error_text(call.text, &error).into()).await;
        }
        on_miss(why);
    }
}

/// Gives what the server said unasked, and the turns. A reply belongs to the message with its id, and anything else to the latest.
fn turns(messages: Vec<Message>) -> (Vec<Message>, Vec<Turn>) {
    let (mut greeting, mut turns) = (Vec::new(), Vec::<Turn>::new());
    let mut by_id = HashMap::new();
    for message in messages {
        let first = ids(&message.data).into_iter().next();
        if message.from == Side::Client {
            by_id.extend(first.map(|id| (id.key(), turns.len())));
            turns.push(Turn {
                sent: message.data,
                answers: Vec::new(),
            });
            continue;
        }
        let asked = first
            .filter(|id| !id.is_call)
            .and_then(|id| by_id.remove(&id.key()));
        match asked.or(turns.len().checked_sub(1)) {
            Some(index) => turns[index].answers.push(message),
            None => greeting.push(message),
        }
    }
    (greeting, turns)
}

/// Its answers are there to show which values the server handed out.
fn as_recording(upgrade: &Request, greeting: &[Message], turns: &[Turn]) -> Recording {
    let exchanges = turns.iter().enumerate().map(|(index, turn)| {
        let said = greeting.iter().filter(|_| index == 0).chain(&turn.answers);
        let said: Vec<&[u8]> = said.map(|message| &message.data[..]).collect();
        Exchange {
            request: Arc::new(as_request(upgrade, &turn.sent)),
            response: Some(Arc::new(Response {
                body: said.join(&b'\n').into(),
                ..Response::default()
            })),
            ..Exchange::default()
        }
    });
    Recording::of(&exchanges.collect::<Vec<_>>())
}

/// Its id is left out, since protocols that are not JSON-RPC number their messages too.
fn as_request(upgrade: &Request, sent: &Bytes) -> Request {
    let mut body = sent.clone();
    if let Ok(serde_json::Value::Object(mut members)) = serde_json::from_slice(sent) {
        members.remove("id");
        body = serde_json::Value::Object(members).to_string().into();
    }
    Request {
        scheme: upgrade.scheme.replacen("http", "ws", 1),
        host: upgrade.host.clone(),
        path: upgrade.path.clone(),
        body,
        ..Request::default()
    }
}

fn framed(message: &Message, renaming: &Renaming) -> tungstenite::Message {
    let data = renaming.apply(&message.data);
    match Utf8Bytes::try_from(data.clone()) {
        Ok(text) if !message.binary => tungstenite::Message::Text(text),
        _ => tungstenite::Message::Binary(data),
    }
}
