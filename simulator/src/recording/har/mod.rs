//! HAR 1.2, the format in which browsers and proxies export traffic.

mod format;
mod read;
mod write;

pub use read::{LARGEST, RecordingError, load, parse};
pub use write::write;
