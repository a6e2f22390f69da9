//! Who gets in, and as whom.

mod channel;
mod gate;
mod pairing;

pub(crate) use self::{channel::Channel, gate::Entrance};
pub(super) use self::{
    gate::{Gate, whole_match},
    pairing::Pairing,
};
