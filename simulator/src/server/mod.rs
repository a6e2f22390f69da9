//! The general fault server. It journals what arrives, applies faults, and asks a [`Backend`] for the rest.

mod backend;
mod body;
mod bridge;
mod client;
mod connection;
mod delivery;
mod exchange;
mod http;
mod linger;
mod reply;
mod services;
mod tunnel;
mod websocket;

pub use self::services::Direction;
pub(crate) use self::{
    backend::{Arrival, Backend, Needs},
    body::{BODY_LIMIT, Body, Payload},
    bridge::Peer,
    client::{Client, NoReply},
    connection::accept,
    reply::{JSON, PLAIN, Reply, scripted_body},
    services::Server,
    websocket::{accepted, socket_config},
};
