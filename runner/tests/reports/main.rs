//! All that follows a verdict, end to end: reports, CI, diffs, certificates and the Rust API.

mod acme;
mod action;
mod browser;
mod certificates;
mod ci;
mod diff;
mod formats;
mod packages;
mod page;
mod rust;
#[path = "../support/mod.rs"]
mod support;
