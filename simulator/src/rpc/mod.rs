//! JSON-RPC: messages, Core's table of methods, and the path of a call through the device.

mod dispatch;
mod frame;
mod table;

pub(crate) use self::{
    dispatch::{Answer, Call, Caller, Ending, Handled, Outcome, serve},
    frame::{Message, error_text, notification_text, parse},
    table::{Lane, Method, find, writes},
};
