//! The report as data. A saved report holds all that any renderer needs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// The version of the saved report format.
pub const FORMAT: u32 = 1;

/// One run of one suite on one program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: u32,
    pub verdict: Verdict,
    /// The version of clivet that judged.
    pub clivet: String,
    pub suite: SuiteInfo,
    pub program: ProgramInfo,
    /// RFC 3339, in UTC.
    pub started: String,
    pub duration_ms: u64,
    /// Warnings and untested MUST clauses fail.
    pub strict: bool,
    pub scope: Scope,
    /// The selected cases, in the suite's order.
    pub cases: Vec<CaseReport>,
    /// The clauses that bind the program, in the contract's order.
    pub clauses: Vec<ClauseReport>,
    /// The clauses that compare releases, which `clivet diff` cites.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub release_clauses: Vec<ClauseReport>,
    /// The retry curve, when the run measured one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Backoff>,
    /// The target's expected failures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known: Vec<KnownReport>,
    /// What the target could bind to unlock skipped cases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unbound: Vec<Unbound>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// Nothing failed, but an observable MUST is untested or known to fail.
    #[default]
    Partial,
    Fail,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteInfo {
    pub name: String,
    pub revision: u32,
    /// SHA-256 of the suite's files, in hex.
    pub digest: String,
    pub builtin: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProgramInfo {
    pub command: Vec<String>,
    /// SHA-256 over the program's files, in hex; absent when the report is only shown on a terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// Which part of the suite ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// `--case` or `--failed` left cases out.
    pub filtered: bool,
    /// The cases came from `--case-file`, so the verdict is never the suite's `pass`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub case_file: bool,
    /// A signal ended the run early.
    pub interrupted: bool,
    /// Of a shard: a digest of each setting that can change a verdict, such as `env` or `bind`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseReport {
    pub id: String,
    /// The case's place in the whole suite, from 0.
    pub position: usize,
    pub status: CaseStatus,
    /// What the case does, in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// Why it was skipped or could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub duration_ms: u64,
    #[serde(deserialize_with = "without_spare_room")]
    pub findings: Vec<Finding>,
    /// The clauses that cannot pass without this case, the one it is about first.
    pub needed_by: Vec<String>,
    /// The clauses whose every check in this case was made, whatever it found.
    pub judged: Vec<String>,
    /// A shell line that reruns only this case.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rerun: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "without_spare_room")]
    pub steps: Vec<StepEvidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Backoff>,
    /// What each fault did at each request, when the case is an audit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditTable>,
    /// What a reader should know even of a pass, such as how much of a sweep proved nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The overlapped run whose timing finding this run, made alone, confirmed or did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_attempt: Option<Box<CaseReport>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    Pass,
    Warn,
    Fail,
    Known,
    Flaky,
    Skip,
    #[default]
    Inconclusive,
    /// A fault of clivet or of the machine.
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// What kind of fault this is, such as `exit-code`. Stable across releases.
    pub rule: String,
    pub clause: String,
    pub severity: Severity,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<String>,
    /// What was seen, in words that are the same in every run, such as `exit 4`.
    /// A `[[known]]` entry can be narrowed to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symptom: Option<String>,
    /// An index into the case's `steps`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
    /// Where the suite asks for this, as `file:line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The reason given by the `[[known]]` entry that covers this finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

/// The offending bytes of a stream, with their neighbours on the same line.
///
/// Here and in all evidence, a byte that is not UTF-8 is written `\xNN`. Control characters stay as
/// they are, so every renderer has to make them visible.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// `stdout` or `stderr`.
    pub stream: String,
    /// Of the first marked byte, from 0.
    pub offset: u64,
    /// From 1.
    pub line: u64,
    pub before: String,
    pub marked: String,
    pub after: String,
}

/// What one run of the program did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepEvidence {
    pub argv: Vec<String>,
    /// How the process ended, in words: `exit 4`, `signal 11`, `ended by clivet after 10s`.
    pub ending: String,
    pub duration_ms: u64,
    pub stdout: StreamEvidence,
    pub stderr: StreamEvidence,
    /// Program and device on one clock, which starts with the case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "without_spare_room")]
    pub timeline: Vec<Moment>,
    /// The JSON types seen at each path of the output that the program itself defines, such as
    /// `stdout.meta.policy` or `stdout.rows[].id`. `clivet diff` compares these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StreamEvidence {
    /// The length of the whole stream.
    pub bytes: u64,
    pub head: String,
    /// Present when the middle was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub at_ms: f64,
    pub lane: Lane,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

/// Why a moment stands out on its timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// clivet injected a fault here.
    Fault,
    /// A finding is about what the program did here.
    Offence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    /// The start and end of the program, and signals sent to it.
    Process,
    Stdout,
    Stderr,
    Device,
    Screen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClauseReport {
    pub id: String,
    pub level: Level,
    pub status: ClauseStatus,
    pub text: String,
    /// Why no run can show this clause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unobservable: Option<String>,
    /// How many cases of the whole suite it needs, selected or not.
    pub cases_needed: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Must,
    Should,
    May,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClauseStatus {
    Pass,
    Warn,
    Fail,
    Known,
    #[default]
    Untested,
    Unobservable,
}

/// A `[[known]]` entry of the target. It covers the findings that match all it gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnownReport {
    /// A glob over case ids.
    pub case: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symptom: Option<String>,
    pub reason: String,
    /// How many cases of the whole suite the glob matches, selected or not.
    pub cases_matched: usize,
    /// It no longer fails, which fails the run.
    pub stale: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unbound {
    pub name: String,
    pub about: String,
    /// An example line for the target's `[bind]` table.
    pub line: String,
    /// How many selected cases wait for it.
    pub cases: usize,
}

/// The outcome of an audit: a row for each request, and a column for each fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditTable {
    /// The names of the columns, such as `503` or `cut body`.
    pub faults: Vec<String>,
    pub rows: Vec<AuditRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditRow {
    /// Such as `GET api.test/items?p=2`.
    pub request: String,
    /// How many further requests this one was sampled for.
    #[serde(default)]
    pub alike: usize,
    /// One for each fault; null where the fault does not apply.
    pub cells: Vec<Option<AuditCell>>,
}

/// What the program did when one request met one fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditCell {
    /// Such as `3 tries`, `exit 1` or `LOSS`.
    pub text: String,
    /// `pass`, `warn`, `fail` or `inconclusive`.
    pub status: CaseStatus,
    /// The rules that it broke.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// An index into the case's `steps`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
}

/// A measured retry curve.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Backoff {
    /// The request whose retries were measured, such as `GET api.test/items`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    pub shape: Shape,
    pub attempts: usize,
    /// The mean gap before each retry.
    pub gaps_ms: Vec<f64>,
    /// Each trial's own gaps.
    pub trials_ms: Vec<Vec<f64>>,
    pub base_ms: Option<f64>,
    pub factor: Option<f64>,
    pub cap_ms: Option<f64>,
    /// The gaps' deviation between trials, as a share of their mean.
    pub jitter: Option<f64>,
    /// The client was still retrying when clivet ended it.
    pub endless: bool,
}

impl Backoff {
    /// The gap before one retry, from 0, in each trial that got that far.
    pub fn gaps_before(&self, retry: usize) -> impl Iterator<Item = f64> + Clone {
        self.trials_ms
            .iter()
            .filter_map(move |gaps| gaps.get(retry).copied())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    None,
    Immediate,
    Constant,
    Linear,
    Exponential,
    #[default]
    Undetermined,
}

/// A list that is read grows room for four large items, and most here hold one.
fn without_spare_room<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    let mut items = Vec::deserialize(deserializer)?;
    items.shrink_to_fit();
    Ok(items)
}
