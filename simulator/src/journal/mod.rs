//! The record of all that a simulator saw and did.

mod entry;
mod exchange;
mod store;

pub(crate) use self::store::Journal;
pub use self::{
    entry::{Entry, Event, Layer},
    exchange::Exchange,
};
