//! Judges: pure functions from an expectation and an observation to everything that is wrong.

pub mod backoff;
pub mod catalog;
pub mod encodings;
pub mod ending;
pub mod expect;
pub mod framing;
pub mod live;
pub mod pacing;
pub mod paging;
pub mod values;

use clivet_suites::{Nature, Rule};

use crate::framing::Flaw;

/// One fault, before it is given a clause and its text is redacted and shortened.
#[derive(Clone, Debug)]
pub struct Breach {
    pub rule: Rule,
    /// The id that an assertion gives its findings in place of the rule's.
    pub label: Option<String>,
    pub message: String,
    pub expected: Option<String>,
    pub seen: Option<String>,
    /// The stream's name and the offending bytes.
    pub excerpt: Option<(&'static str, Flaw)>,
    /// A busy machine could cause it, so it counts only when a run alone confirms it.
    pub timing: bool,
    /// It only warns, whatever its clause's level.
    pub advisory: bool,
}

/// Why a check could not be made. That is never a pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unjudged(pub String);

pub type Judged = Result<Vec<Breach>, Unjudged>;

impl Breach {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            label: None,
            message: message.into(),
            expected: None,
            seen: None,
            excerpt: None,
            timing: rule.nature() == Nature::Time,
            advisory: false,
        }
    }

    pub fn versus(self, expected: impl ToString, seen: impl ToString) -> Self {
        Self {
            expected: Some(expected.to_string()),
            seen: Some(seen.to_string()),
            ..self
        }
    }

    pub fn warning(self) -> Self {
        Self {
            advisory: true,
            ..self
        }
    }
}
