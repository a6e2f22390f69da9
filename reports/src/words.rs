//! How values are put into words, the same way in every format.

use std::borrow::{Borrow, Cow};
use std::fmt::{self, Display};

use crate::text::is_dangerous;
use crate::{
    Backoff, CaseStatus, ClauseStatus, Finding, KnownReport, Lane, Level, Mark, Severity, Shape,
    Verdict, visible,
};

macro_rules! spelled {
    ($($kind:ident { $($variant:ident => $word:literal),+ })+) => {$(
        impl Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }
    )+};
}

spelled! {
    Verdict { Pass => "pass", Partial => "partial", Fail => "fail" }
    CaseStatus {
        Pass => "pass", Warn => "warn", Fail => "fail", Known => "known", Flaky => "flaky",
        Skip => "skip", Inconclusive => "inconclusive", Error => "error"
    }
    ClauseStatus {
        Pass => "pass", Warn => "warn", Fail => "fail", Known => "known",
        Untested => "untested", Unobservable => "unobservable"
    }
    Severity { Error => "error", Warning => "warning" }
    Level { Must => "MUST", Should => "SHOULD", May => "MAY" }
    Lane {
        Process => "process", Stdout => "stdout", Stderr => "stderr", Device => "server",
        Screen => "screen"
    }
    Mark { Fault => "fault", Offence => "offence" }
    Shape {
        None => "none", Immediate => "immediate", Constant => "constant", Linear => "linear",
        Exponential => "exponential", Undetermined => "undetermined"
    }
}

/// `exponential, 6 attempts, base 100 ms, factor 2.00, cap 800 ms, jitter 25%`
impl Display for Backoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.shape, counted(self.attempts, "attempt"))?;
        if self.endless {
            f.write_str(" and still retrying")?;
        }
        if let Some(base) = self.base_ms {
            write!(f, ", base {}", duration(base))?;
        }
        if let Some(factor) = self.factor {
            write!(f, ", factor {factor:.2}")?;
        }
        if let Some(cap) = self.cap_ms {
            write!(f, ", cap {}", duration(cap))?;
        }
        if let Some(jitter) = self.jitter {
            write!(f, ", jitter {:.0}%", jitter * 100.0)?;
        }
        Ok(())
    }
}

impl Finding {
    /// `error`, `warning` or `known`
    pub(crate) fn label(&self) -> String {
        match self.known {
            Some(_) => "known".to_owned(),
            None => self.severity.to_string(),
        }
    }

    /// `error[exit-code]`
    pub(crate) fn title(&self) -> String {
        format!("{}[{}]", self.label(), self.rule)
    }

    /// The status of a case that has this finding alone.
    pub(crate) fn status(&self) -> CaseStatus {
        match self.severity {
            _ if self.known.is_some() => CaseStatus::Known,
            Severity::Error => CaseStatus::Fail,
            Severity::Warning => CaseStatus::Warn,
        }
    }
}

impl KnownReport {
    /// What is wrong with a stale entry, and what to do about it.
    pub fn staleness(&self) -> String {
        let narrowed = [&self.clause, &self.rule, &self.symptom]
            .into_iter()
            .flatten();
        let narrowed: String = narrowed.map(|part| format!(", {part}")).collect();
        let why = match self.cases_matched {
            0 => "matches no case",
            _ => "no longer fails",
        };
        let case = &self.case;
        format!("the [[known]] entry for {case}{narrowed} {why}; remove it from the target")
    }
}

/// `1 case`, `2 cases`
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `250 ms`, `12.5 s`
pub(crate) fn duration(ms: f64) -> String {
    if ms < 10_000.0 {
        format!("{ms:.0} ms")
    } else {
        format!("{:.1} s", ms / 1000.0)
    }
}

/// `a, b, c and 37 more`
pub(crate) fn some_of<S: Borrow<str>>(
    names: impl Iterator<Item = S>,
    count: usize,
    limit: usize,
) -> String {
    let rest = count.saturating_sub(limit);
    let shown = names.take(limit).collect::<Vec<_>>().join(", ");
    match rest {
        0 => shown,
        _ => format!("{shown} and {rest} more"),
    }
}

/// The parts of a sentence, each with whether it stood between backticks.
pub(crate) fn code_spans(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let paired = text.matches('`').count().is_multiple_of(2);
    let parts = text.splitn(if paired { usize::MAX } else { 1 }, '`');
    parts.zip([false, true].into_iter().cycle())
}

/// A command as one line that a shell would run.
///
/// A word with a line break or a control character is quoted as `$'…'`, so that the line still
/// means the same once it is shown.
///
/// ```
/// let line = clivet_reports::shell_line(&["python3", "-c", "import os\nprint('a b')"]);
/// assert_eq!(line, r"python3 -c $'import os\nprint(\'a b\')'");
/// ```
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let quoted = words.iter().map(|word| shell_word(word.as_ref()));
    quoted.collect::<Vec<_>>().join(" ")
}

fn shell_word(word: &str) -> Cow<'_, str> {
    match shlex::try_quote(word) {
        Ok(quoted) if visible(word) == word => return quoted,
        _ => {}
    }
    let mut quoted = String::from("$'");
    for character in word.chars() {
        match character {
            '\n' | '\r' | '\t' | '\\' | '\'' => quoted.extend(character.escape_default()),
            // Octal, as shells disagree on where a hexadecimal escape ends.
            _ if is_dangerous(character) || (character == '#' && quoted.ends_with('#')) => {
                let mut bytes = [0; 4];
                let bytes = character.encode_utf8(&mut bytes).bytes();
                quoted.extend(bytes.map(|byte| format!("\\{byte:03o}")));
            }
            _ => quoted.push(character),
        }
    }
    Cow::Owned(quoted + "'")
}
