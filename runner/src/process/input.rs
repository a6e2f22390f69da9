//! Feeds a program's stdin without ever blocking.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::launch::{Input, Launch};

/// A terminal's way to say that input has ended.
const END_OF_INPUT: u8 = 4;
/// After this long, a program on a terminal is taken to wait for a line that it did not ask for.
const SILENCE: Duration = Duration::from_secs(1);

pub struct Feeder {
    pipe: Option<OwnedFd>,
    stay_open: bool,
    unwritten: Vec<u8>,
    /// Text for a terminal that no prompt has asked for yet.
    untyped: Vec<u8>,
    last_typed: Instant,
}

impl Feeder {
    pub fn new(launch: &Launch, pipe: Option<OwnedFd>, started: Instant) -> Self {
        let (mut unwritten, stay_open) = match &launch.stdin {
            Input::Text { bytes, stay_open } => (bytes.clone(), *stay_open),
            Input::Empty | Input::Inherited => (Vec::new(), false),
        };
        let [on_terminal, ..] = launch.terminal;
        let is_typed = on_terminal && !unwritten.is_empty();
        if on_terminal && !stay_open {
            unwritten.extend([END_OF_INPUT; 2]);
        }
        Self {
            pipe,
            // Closing a terminal would hang the program up.
            stay_open: stay_open || on_terminal,
            untyped: unwritten.split_off(if is_typed { 0 } else { unwritten.len() }),
            unwritten,
            last_typed: started,
        }
    }

    /// The pipe, while something waits to be written to it.
    pub fn pending(&self) -> Option<&OwnedFd> {
        self.pipe.as_ref().filter(|_| !self.unwritten.is_empty())
    }

    pub fn write(&mut self) {
        if let Some(pipe) = self.pending() {
            match rustix::io::write(pipe, &self.unwritten) {
                Ok(written) => drop(self.unwritten.drain(..written)),
                Err(Errno::AGAIN | Errno::INTR) => {}
                // A program need not read its input.
                Err(_) => self.unwritten.clear(),
            }
        }
        if self.unwritten.is_empty() && !self.stay_open {
            self.pipe = None;
        }
    }

    /// A password prompt throws away what was typed ahead, so each line waits for a prompt or a silence.
    pub fn is_prompted(&self, last_output: Instant, now: Instant) -> bool {
        !self.untyped.is_empty()
            && (last_output > self.last_typed || now > self.last_typed + SILENCE)
    }

    pub fn type_line(&mut self, now: Instant) {
        let line = memchr::memchr(b'\n', &self.untyped).map_or(self.untyped.len(), |at| at + 1);
        self.unwritten.extend(self.untyped.drain(..line));
        self.last_typed = now;
    }
}
