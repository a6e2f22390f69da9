//! Core's HTTP paths and its WebSocket.

pub(super) mod endpoints;
mod lanes;
pub(super) mod origin;
mod relabel;
mod ws;
