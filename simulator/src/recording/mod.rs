//! Requests with their answers: kept as HAR, cleared of credentials, and matched with new requests.

mod entry;
mod fields;
mod har;
mod index;
mod nearest;
mod origins;
mod scrub;
#[cfg(test)]
mod tests;
mod tolerance;
mod variants;

use std::{fmt, io, path::Path, sync::Arc};

pub use entry::Recorded;
pub use har::RecordingError;

use crate::{journal::Exchange, message::Request};
use index::Index;

/// What a program asked, and what it was answered.
#[derive(Default)]
pub struct Recording {
    entries: Vec<Recorded>,
    index: Index,
}

impl Recording {
    /// The size in bytes of the largest HAR file that is read.
    pub const LARGEST: u64 = har::LARGEST;

    /// Reads a HAR file.
    pub fn load(path: &Path) -> Result<Arc<Self>, RecordingError> {
        Ok(Arc::new(Self::new(har::load(path)?)))
    }

    /// Reads HAR that is already in memory. Errors call it `name`.
    pub fn parse(name: &Path, har: &[u8]) -> Result<Self, RecordingError> {
        har::parse(name, har).map(Self::new)
    }

    /// The exchanges that got a real answer, credentials included. It takes the last to have just happened.
    pub fn of(exchanges: &[Exchange]) -> Self {
        let now_ms = exchanges.last().map_or(0.0, |last| last.arrived_ms);
        let entries = exchanges.iter().filter_map(|it| Recorded::of(it, now_ms));
        Self::new(entries.collect())
    }

    fn new(entries: Vec<Recorded>) -> Self {
        let index = Index::new(&entries);
        Self { entries, index }
    }

    /// In the order in which they were asked.
    pub fn entries(&self) -> &[Recorded] {
        &self.entries
    }

    /// The positions of the entries that are like this request, in recorded order. Empty when none will do.
    ///
    /// Two requests that give equal slices are the same request, but for nonces, times and credentials.
    pub fn matching(&self, request: &Request) -> &[usize] {
        self.index.matching(&self.entries, request)
    }

    /// Says that the recording has no answer to a request, and names the nearest request that it has.
    pub fn describe_miss(&self, request: &Request) -> String {
        nearest::describe(&self.entries, request)
    }

    /// A copy with a stand-in for each credential, and for each of the known `secrets`.
    /// Also gives the (credential, stand-in) pairs that are safe to replace in any other text.
    pub fn scrubbed(&self, secrets: &[String]) -> (Self, Vec<(String, String)>) {
        let (entries, pairs) = scrub::scrub(&self.entries, secrets);
        (Self::new(entries), pairs)
    }

    /// Writes HAR 1.2.
    pub fn write_har(&self, out: impl io::Write) -> io::Result<()> {
        har::write(&self.entries, out)
    }
}

impl PartialEq for Recording {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

/// Without the entries, which may hold credentials.
impl fmt::Debug for Recording {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Recording({} entries)", self.entries.len())
    }
}
