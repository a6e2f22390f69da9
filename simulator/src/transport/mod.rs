//! Sockets, HTTP and WebSocket.

mod doors;
mod endpoints;
mod http;
mod lanes;
mod link;
mod origin;
mod relabel;
mod response;
mod upstream;
mod ws;

pub(crate) use self::{
    doors::{Doors, Port},
    link::Link,
};
