//! One run of the program: how it starts, what is done to it, and what must hold.

mod keys;

use std::collections::BTreeMap;
use std::time::Duration;

use clivet_simulator::{Script, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::assertion::Assertion;
use crate::checks::{Check, Kind};
use crate::forms::{Form, List};
use crate::source::At;

/// Values for placeholders. A nested table gives dotted names.
pub type Values = Map<String, Value>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    remote = "Self",
    default,
    deny_unknown_fields,
    rename_all = "kebab-case"
)]
#[schemars(!remote)]
pub struct Step {
    /// Later steps see this one as `$.steps.NAME`.
    pub name: Option<String>,
    /// The clause of this step's exit and assertions. By default the case's.
    pub clause: Option<String>,
    /// A binding that the case can do without. When it is unbound, this step is left out.
    pub if_bound: Option<String>,
    /// The arguments after the target's command.
    pub run: Vec<String>,
    /// Another program to start in place of the target's command.
    pub program: Option<Vec<String>>,
    pub with: Values,
    pub env: BTreeMap<String, String>,
    /// The folder to start in, below the scratch folder.
    pub cwd: Option<String>,
    /// Start from a new scratch folder and HOME.
    pub fresh: bool,
    /// Files to write first, below the scratch folder or HOME.
    pub files: BTreeMap<String, Form<String, File>>,
    /// Only the files below this folder count as `$.files`.
    pub files_below: Option<String>,
    /// A change to the device before this step.
    pub sim: Option<Script>,
    /// Wait this long before starting.
    pub pause: Option<Span>,
    /// Text for stdin, which is otherwise empty.
    pub stdin: Option<Form<String, Stdin>>,
    /// `true` puts stdin and stdout on a terminal; a list names the streams.
    pub tty: Option<Form<bool, Vec<Channel>, true>>,
    /// What happens at the far end of stdout.
    pub reader: Reader,
    pub signal: Option<Signal>,
    /// Go on to the next step once the program waits. Without `exit`, it is ended with the case.
    pub background: bool,
    /// Running longer is a hang.
    pub timeout: Option<Span>,
    /// It may be a stream that never ends: at the time limit it is ended, and judged as far as it got.
    pub endless: bool,
    /// The program ends at most this long after it first reached the device, or else after it started.
    pub within: Option<Span>,
    pub mode: Option<String>,
    /// A name, a number, a list of them, or "failure".
    pub exit: Option<List<Exit>>,
    pub expect: Vec<At<Assertion>>,
    /// Shows that the stimulus happened. If one fails, the case is inconclusive.
    pub proof: Vec<At<Assertion>>,
    /// Shows that the stimulus can apply to this program. If one fails, the case is skipped.
    pub requires: Vec<At<Assertion>>,
    /// Its `exit` and `expect` only prepare or calibrate: if they fail, the case is inconclusive.
    pub control: bool,
    /// Values for later placeholders, each the first match of a JSONPath.
    pub capture: BTreeMap<String, Form<String, Capture>>,
    /// JSONPaths of the output whose fields the program itself defines, in place of the mode's.
    pub fields: Option<Vec<String>>,
    /// Its named checks, each written under a key of its own.
    #[serde(skip)]
    #[schemars(!skip, flatten, with = "keys::CheckKeys")]
    pub checks: Vec<Check>,
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut checks = Vec::new();
        let step = Self::deserialize(keys::WithoutChecks::new(deserializer, &mut checks))?;
        Ok(Self { checks, ..step })
    }
}

impl Step {
    pub fn is_on_terminal(&self, channel: Channel) -> bool {
        match &self.tty {
            Some(Form::Short(on)) => *on && channel != Channel::Stderr,
            Some(Form::Long(channels)) => channels.contains(&channel),
            None => false,
        }
    }

    pub fn assertions(&self) -> impl Iterator<Item = &At<Assertion>> {
        self.requires.iter().chain(&self.proof).chain(&self.expect)
    }

    /// The clauses that cannot pass without it, besides its case's.
    pub fn named_clauses(&self) -> impl Iterator<Item = &String> {
        let asserted = self.expect.iter().flat_map(|assertion| &assertion.clause);
        self.clause
            .iter()
            .chain(asserted)
            .chain(self.checks.iter().flat_map(|check| check.clauses()))
            .filter(|_| !self.control && self.if_bound.is_none())
    }

    /// Whether anything but a crash could fail it.
    pub fn checks_something(&self) -> bool {
        let asserts = !self.expect.is_empty()
            || self.exit.is_some()
            || self.within.or(self.timeout).is_some();
        self.mode.is_some()
            || (!self.control && (asserts || self.checks.iter().any(|check| check.judges())))
    }

    pub fn expected_wait(&self) -> Duration {
        self.pause
            .iter()
            .chain(&self.within)
            .map(|span| span.get())
            .chain(self.checks.iter().map(|check| check.expected_wait()))
            .sum()
    }

    /// The named checks that run it. A step that has been loaded has at most one.
    pub fn running_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks
            .iter()
            .filter(|check| check.kind() != Kind::Reads)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Form<u8, String>")]
pub enum Exit {
    Code(u8),
    /// A name from the contract's `[exit]`, `success`, `failure`, or a placeholder.
    Name(String),
}

impl TryFrom<Value> for Exit {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(name) => Ok(name.parse().map_or(Self::Name(name), Self::Code)),
            other => u8::deserialize(other)
                .map(Self::Code)
                .map_err(|_| "an exit is a name, or a number from 0 to 255"),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub text: String,
    /// Permission bits, such as 0o640.
    pub mode: Option<u32>,
    /// Leave the file alone if it exists.
    pub keep: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stdin {
    pub text: String,
    /// Stay open and silent after the text.
    pub open: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    pub select: List<String>,
    /// A regular expression. The value is then the list of all that its first group finds in the selected values.
    pub pattern: Option<String>,
    /// Keep the value out of reports.
    #[serde(default)]
    pub secret: bool,
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

impl From<String> for Stdin {
    fn from(text: String) -> Self {
        Self { text, open: false }
    }
}

impl From<String> for Capture {
    fn from(path: String) -> Self {
        Self {
            select: Form::Short(path),
            pattern: None,
            secret: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Stdin,
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    /// A pipe that is read at once.
    #[default]
    Prompt,
    /// A small pipe that is left unread until the program exits or has been blocked for a while.
    Stalled,
    /// A pipe that nobody will ever read.
    Closed,
    /// A pipe that is closed after the first line.
    FirstLine,
    /// A regular file, read after the exit.
    File,
    /// A device on which every write fails.
    Full,
}

/// Sent once the program has started up and waits. A case whose program ends before it is skipped.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub name: SignalName,
    /// How long after the start, at the earliest.
    pub after: Span,
    /// To the whole process group, as a terminal does, and not to the program alone.
    #[serde(default)]
    pub group: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SignalName {
    Hup,
    Int,
    Term,
}
