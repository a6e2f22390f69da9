//! The live log. A thread of its own writes it, so that a slow reader does not slow the device.

use std::{
    io::{self, Write},
    path::Path,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use clivet_reports::{visible, write_inert};
use clivet_simulator::{Entry, Event, Simulator, credentials};
use serde_json::{Map, json};

/// With this much unwritten, the device waits for the reader.
const BACKLOG_BYTES: usize = 512 << 10;
/// A reader that takes nothing for this long has stopped, and lines are dropped until it goes on.
const PATIENCE: Duration = Duration::from_millis(500);
/// After a write, a busy device's lines gather for the next one: this many bytes, or for `GATHER`.
const BATCH_BYTES: usize = 48 << 10;
const GATHER: Duration = Duration::from_millis(4);

const LONGEST_LINE: usize = 300;

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    dropped: u64,
    /// The writer has nothing in hand, and waits.
    idle: bool,
}

#[derive(Default)]
pub struct Log {
    json: bool,
    backlog: Mutex<Backlog>,
    filled: Condvar,
    drained: Condvar,
}

/// A log for people ends up in terminals and CI pages, so it shows no credential.
fn masked(entry: &Entry) -> String {
    let mut text = format!("{entry:#}").into_bytes();
    for found in credentials::in_text(&text).into_iter().rev() {
        text.splice(found.range, *b"***");
    }
    let text = String::from_utf8_lossy(&text);
    match text.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

fn write_readable(out: &mut Vec<u8>, entry: &Entry) -> io::Result<()> {
    let style = match &entry.event {
        Event::Message { parsed: true, .. } => return Ok(()),
        Event::Fault { .. } | Event::Refused { .. } | Event::Reply { error: Some(_), .. } => {
            AnsiColor::Yellow.on_default()
        }
        Event::Response { response, .. } if response.status >= 400 => {
            AnsiColor::Yellow.on_default()
        }
        Event::Call { .. } | Event::Http { .. } | Event::Upgrade { .. } => Style::new().bold(),
        Event::State { .. } | Event::Paired { .. } => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    };
    let conn = entry.conn.map_or(String::new(), |conn| format!("#{conn}"));
    writeln!(
        out,
        "{:9.3}s {conn:>4}  {style}{}{style:#}",
        entry.at_ms / 1000.0,
        visible(&masked(entry))
    )
}

fn write_json(out: &mut Vec<u8>, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

impl Log {
    pub fn start(json: bool) -> Arc<Self> {
        let log = Arc::new(Self {
            json,
            ..Self::default()
        });
        let writer = Arc::clone(&log);
        thread::spawn(move || writer.write_for_ever());
        log
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, busy: fn(&mut Backlog) -> bool) -> MutexGuard<'_, Backlog> {
        let waited = self
            .drained
            .wait_timeout_while(self.backlog(), PATIENCE, busy);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn add(&self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
        let mut backlog =
            self.wait_while(|backlog| backlog.dropped == 0 && backlog.bytes.len() > BACKLOG_BYTES);
        let before = backlog.bytes.len();
        if before > BACKLOG_BYTES || write(&mut backlog.bytes).is_err() {
            backlog.dropped += 1;
        }
        if std::mem::take(&mut backlog.idle) || (before..backlog.bytes.len()).contains(&BATCH_BYTES)
        {
            self.filled.notify_one();
        }
    }

    fn write_for_ever(&self) {
        let mut batch = Vec::new();
        loop {
            let waited = self.filled.wait_while(self.backlog(), |backlog| {
                backlog.idle = backlog.bytes.is_empty();
                self.drained.notify_all();
                backlog.idle
            });
            let mut backlog = waited.unwrap_or_else(PoisonError::into_inner);
            std::mem::swap(&mut backlog.bytes, &mut batch);
            let dropped = std::mem::take(&mut backlog.dropped);
            drop(backlog);
            if dropped > 0 {
                self.write_note(
                    &mut batch,
                    "dropped",
                    &format!("{dropped} lines, which nobody read"),
                )
                .ok();
            }
            // A client may still want the device after its log has lost its reader.
            if self.json {
                str::from_utf8(&batch)
                    .map_err(io::Error::other)
                    .and_then(|lines| write_inert(lines, &mut io::stdout().lock()))
            } else {
                anstream::stdout().write_all(&batch)
            }
            .ok();
            let gathering = |backlog: &mut Backlog| backlog.bytes.len() <= BATCH_BYTES;
            drop(
                self.filled
                    .wait_timeout_while(self.backlog(), GATHER, gathering),
            );
            batch.clear();
            batch.shrink_to(2 * BACKLOG_BYTES);
        }
    }

    fn write_note(&self, out: &mut Vec<u8>, event: &str, text: &str) -> io::Result<()> {
        if self.json {
            return write_json(out, &json!({ "event": event, "text": text }));
        }
        writeln!(
            out,
            "{event}: {}",
            text.lines().map(visible).collect::<Vec<_>>().join("\n")
        )
    }

    /// A line that is about the command, not from the device's journal.
    pub fn note(&self, event: &str, text: &str) {
        self.add(|out| self.write_note(out, event, text));
    }

    pub fn listening(&self, simulator: &Simulator, ca: &Path, plays_core: bool) {
        let variables = simulator.environment();
        self.add(|out| {
            if self.json {
                let mut line = json!({ "event": "listening", "address": simulator.address(), "ca": ca.to_string_lossy() });
                if !variables.is_empty() {
                    let pairs = variables.into_iter().map(|(name, value)| (name, value.into()));
                    line["env"] = Map::from_iter(pairs).into();
                }
                return write_json(out, &line);
            }
            if plays_core {
                writeln!(out, "The simulated device is at {}", simulator.ws_url())?;
            } else {
                writeln!(out, "The simulator is at {}", simulator.url())?;
            }
            if !variables.is_empty() {
                writeln!(out, "To send a program through it:")?;
            }
            for (name, value) in &variables {
                let value = shlex::try_quote(value).map_err(io::Error::other)?;
                writeln!(out, "  export {name}={value}")?;
            }
            writeln!(out, "Type `help` for commands, or Ctrl-C to stop.")
        });
    }

    pub fn entry(&self, entry: &Entry) {
        self.add(|out| {
            if self.json {
                write_json(out, entry)
            } else {
                write_readable(out, entry)
            }
        });
    }

    pub fn journal(&self, entries: &[Entry]) {
        self.add(|out| match self.json {
            true => write_json(out, &json!({ "event": "journal", "entries": entries })),
            false => entries
                .iter()
                .try_for_each(|entry| write_readable(out, entry)),
        });
    }

    /// Waits until all is written, unless the reader has stopped.
    pub fn finish(&self) {
        drop(self.wait_while(|backlog| !backlog.idle));
    }
}
