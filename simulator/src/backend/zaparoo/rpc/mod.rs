//! JSON-RPC: messages and params as Core reads them, and its table of methods.

pub(crate) mod duration;
mod frame;
mod handler;
mod params;
pub(crate) mod sample;
mod shape;
mod table;

pub(crate) use self::{
    frame::{Message, Request, parse},
    handler::{Answer, Caller, Handled},
    params::Params,
    table::{
        Access, CANNED, CannedAnswer, Lane, Method, denial, embedded, find, find_in_any,
        typical_params, writes,
    },
};
