//! What a report shows of a run: redacted, and then shortened.

pub mod redact;
