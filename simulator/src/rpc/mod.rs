//! JSON-RPC: messages, Core's table of methods, and the path of a call through the device.

mod dispatch;
pub(crate) mod duration;
mod frame;
mod params;
mod shape;
mod table;

pub(crate) use self::{
    dispatch::{Answer, Call, Caller, Ending, Handled, Outcome, Progress},
    frame::{Message, error_text, notification_text, parse},
    params::Params,
    table::{Access, CANNED, CannedAnswer, Lane, Method, embedded, find, writes},
};
