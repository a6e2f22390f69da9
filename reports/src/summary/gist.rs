//! What tells one failure from another, less what differs between two runs of the same one.

use crate::{CaseReport, Lane, StepEvidence, StreamEvidence};

/// A number this short, such as an exit code or an HTTP status, tells failures apart.
const TELLING_DIGITS: usize = 3;

/// A text without its ports, times, offsets and ids.
pub(super) fn gist(text: &str) -> String {
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '.';
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_word) {
        let (between, from_word) = rest.split_at(start);
        let end = from_word.find(|c| !is_word(c)).unwrap_or(from_word.len());
        let (word, after) = from_word.split_at(end);
        kept.push_str(between);
        if !varies(word.trim_end_matches('.'), &kept, after) {
            kept.push_str(word);
        }
        rest = after;
    }
    kept + rest
}

fn varies(word: &str, before: &str, after: &str) -> bool {
    if !word.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let next = after.trim_start_matches(' ');
    let unit = next.split(|c: char| !c.is_ascii_alphabetic()).next();
    word.len() > TELLING_DIGITS
        || word.ends_with('s')
        || matches!(unit, Some("ms" | "s" | "bytes"))
        || ["byte ", "line ", "column "]
            .iter()
            .any(|place| before.ends_with(place))
}

impl CaseReport {
    /// The step that a finding names, or else the last one. An audit's last is like any other.
    pub(crate) fn step_or_last(&self, step: Option<usize>) -> Option<&StepEvidence> {
        let is_audit = self.audit.as_ref().is_some_and(|t| !t.rows.is_empty());
        step.and_then(|step| self.steps.get(step))
            .or(self.steps.last().filter(|_| !is_audit))
    }
}

impl StepEvidence {
    /// Where a run that failed said why: on stderr, or else on stdout.
    pub(crate) fn complaint(&self) -> Option<(Lane, &StreamEvidence)> {
        let streams = [(Lane::Stderr, &self.stderr), (Lane::Stdout, &self.stdout)];
        let said = streams.into_iter().find(|(_, stream)| stream.bytes > 0);
        said.filter(|_| self.ending != "exit 0")
    }

    /// The gist of its complaint. A line that is said again, as in each retry, counts once.
    pub(super) fn complaint_gist(&self) -> Vec<String> {
        let lines = self.complaint().into_iter().flat_map(|(_, s)| s.lines());
        let mut lines: Vec<_> = lines.map(gist).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

impl StreamEvidence {
    /// The lines that the report holds, but for the blank ones.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &str> {
        let parts = std::iter::once(&self.head).chain(&self.tail);
        let lines = parts.flat_map(|part| part.split('\n'));
        lines.filter(|line| !line.trim().is_empty())
    }
}
