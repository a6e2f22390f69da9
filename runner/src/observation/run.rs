//! What became of one process.

use std::fmt;
use std::time::Instant;

use super::stream::Stream;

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

impl Run {
    /// One that ended at once, and printed nothing.
    pub fn new(started: Instant, ending: Ending) -> Self {
        Self {
            argv: Vec::new(),
            started,
            ended: started,
            ending,
            stdout: Stream::default(),
            stderr: Stream::default(),
            signalled: None,
            leftovers: false,
            pipes_held: false,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "signal {signal} ({name})"),
                None => write!(f, "signal {signal}"),
            },
            Self::EndedByUs(Cause::Timeout) => f.write_str("ended by clivet at the time limit"),
            Self::EndedByUs(Cause::Flood) => f.write_str("ended by clivet for flooding its output"),
            Self::EndedByUs(Cause::Interrupt) => {
                f.write_str("ended by clivet, which was interrupted")
            }
            Self::EndedByUs(Cause::Dismissed) => {
                f.write_str("ended by clivet, which had seen enough")
            }
        }
    }
}
