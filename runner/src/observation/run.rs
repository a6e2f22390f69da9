//! What became of one process.

use std::time::Instant;

use super::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    Signal(i32),
    EndedByUs(Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Timeout,
    Flood,
    Interrupt,
    /// The watcher had seen enough.
    Dismissed,
}

#[derive(Clone)]
pub struct Run {
    pub argv: Vec<String>,
    pub started: Instant,
    pub ended: Instant,
    pub ending: Ending,
    pub stdout: Stream,
    pub stderr: Stream,
    /// When the step's own signal was sent.
    pub signalled: Option<Instant>,
    /// Processes of its group outlived it.
    pub leftovers: bool,
    /// One of those, or a daemon, kept stdout or stderr open.
    pub pipes_held: bool,
}
