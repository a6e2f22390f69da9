//! What a judge answers: the faults that it found, or why it could not tell.

use std::time::Instant;

use clivet_suites::{Nature, Rule};

use crate::framing::Flaw;

/// One fault, as a judge sees it.
///
/// A [`Flaw`] is less: a place in a stream's bytes, which a step's rules may waive. A report's `Finding`
/// is what may be published: a breach that has a clause, with its texts masked and shortened.
#[derive(Clone, Debug)]
pub struct Breach {
    pub rule: Rule,
    /// The id that an assertion gives its findings in place of the rule's.
    pub label: Option<String>,
    pub message: String,
    pub expected: Option<String>,
    pub seen: Option<String>,
    /// What was seen, in words that are the same in every run.
    pub symptom: Option<String>,
    /// The stream's name and the offending bytes.
    pub excerpt: Option<(&'static str, Flaw)>,
    /// A busy machine could cause it, so it counts only when a run alone confirms it.
    pub timing: bool,
    /// It shows only that something did not happen, as when a program's own deadline passes first.
    /// That is about time in a case that is `timed`.
    pub shortfall: bool,
    /// When it happened, which a timeline then marks.
    pub moment: Option<Instant>,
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
            symptom: None,
            excerpt: None,
            timing: rule.nature() == Nature::Time,
            shortfall: matches!(rule, Rule::ExitCode | Rule::NoOutput | Rule::NoObject),
            moment: None,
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

    pub fn showing(self, symptom: impl ToString) -> Self {
        Self {
            symptom: Some(symptom.to_string()),
            ..self
        }
    }

    pub fn at(self, moment: Instant) -> Self {
        Self {
            moment: Some(moment),
            ..self
        }
    }

    /// It shows something that must never appear, which no fault of clivet's or the machine's explains.
    pub fn is_inexcusable(&self) -> bool {
        self.rule == Rule::SecretPrinted || (self.rule == Rule::Lacks && !self.shortfall)
    }

    /// Its id in a report.
    pub fn id(&self) -> &str {
        self.label.as_deref().unwrap_or(self.rule.id())
    }

    pub fn warning(self) -> Self {
        Self {
            advisory: true,
            ..self
        }
    }
}

/// The first thing that is wrong, or why that is unknown.
pub fn objection(judged: &Judged) -> Option<&str> {
    match judged {
        Ok(breaches) => breaches.first().map(|breach| breach.message.as_str()),
        Err(Unjudged(why)) => Some(why),
    }
}
