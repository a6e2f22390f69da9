//! The sources of answers. To add one, implement [`Backend`] and list it here.

mod relay;
mod replay;
mod routes;
mod zaparoo;

use std::{net::SocketAddr, sync::Arc};

use crate::{hub::Hub, server::Backend};

/// The backends of a new simulator, in the order in which they are asked.
pub(crate) fn all(hub: &Arc<Hub>, address: SocketAddr) -> Vec<Arc<dyn Backend>> {
    vec![
        Arc::new(routes::Routes::default()),
        Arc::new(replay::Replay::default()),
        Arc::new(relay::Relay::new(hub, address)),
        zaparoo::Core::start(hub, address),
    ]
}
