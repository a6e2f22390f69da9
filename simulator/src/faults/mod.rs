//! The rules that make the simulator misbehave, and how one is chosen.

mod fault;
mod pattern;
mod rules;

pub use self::fault::{Action, Coding, Fault, Hangup, On, RpcError};
pub(crate) use self::{
    fault::Goodbye,
    pattern::RequestPattern,
    rules::{Hit, Rules, Subject},
};
