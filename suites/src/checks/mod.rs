//! The parameters of the named checks.

pub mod backoff;
pub mod catalog;
pub mod pacing;
pub mod paging;
