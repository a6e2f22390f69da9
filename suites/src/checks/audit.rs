//! The parameters of the named check `audit`.

use std::path::PathBuf;
use std::time::Duration;

use clivet_simulator::{Script, Span};
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};
use crate::rule::Rule;

const OBSERVE: Duration = Duration::from_secs(20);

/// The rules that fail a program. A contract that has a clause with a rule's id sets its level itself.
pub const MUST: [Rule; 9] = [
    Rule::SilentLoss,
    Rule::WrongResult,
    Rule::Crash,
    Rule::RetryStorm,
    Rule::ChangedRetry,
    Rule::CredentialForwarded,
    Rule::TooSlow,
    Rule::ChangedResult,
    Rule::ChangedCurve,
];

/// How the common runtimes report an uncaught exception or a panic.
pub const STACK_TRACE: &str = concat!(
    r"(?m)^Traceback \(most recent call last\):",
    r"|^goroutine [0-9]+ \[running\]:",
    r"|^thread .* panicked at .*",
    r"|^ +at .*:[0-9]+:[0-9]+\)?(?: \{)?$",
    r#"|^Exception in thread ".*"#,
    r"|^Unhandled [eE]xception[.:] .*",
    r"|^\S+\.rb:[0-9]+:in .*\([A-Z][A-Za-z:]+\)$",
    r"|^(?:PHP )?Fatal error: +Uncaught .*",
);

/// Each request of a healthy run meets each fault, and each such run is held to the rules of `resilience`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    /// The clause of each rule for which the contract has no clause with the rule's own id.
    pub clause: Option<String>,
    /// How long a faulted run is watched. The default is 20 s.
    pub observe: Option<Span>,
    /// A faulted run ends at most this long after its first request.
    pub within: Option<Span>,
    /// The file, from the suite's folder, with the result and the retry curves that must not change.
    pub saved: Option<PathBuf>,
    /// Try no faults but the case's own. This change to its script makes the healthy run to compare with.
    pub healthy: Option<Box<Script>>,
}

impl Audit {
    pub fn observation(&self) -> Duration {
        self.observe.map_or(OBSERVE, Span::get)
    }
}

impl Parameters for Audit {
    fn kind(&self) -> Kind {
        Kind::Repeats
    }

    fn refusal(&self) -> Option<String> {
        if self
            .observe
            .iter()
            .chain(&self.within)
            .any(|span| span.get().is_zero())
        {
            return Some("`observe` and `within` must be longer than zero".into());
        }
        let is_mixed = self.healthy.is_some() && (self.saved.is_some() || self.observe.is_some());
        is_mixed.then(|| "`saved` and `observe` have no meaning beside `healthy`".into())
    }

    fn clauses(&self) -> Vec<&String> {
        self.clause.iter().collect()
    }

    fn reads_output(&self) -> bool {
        true
    }

    fn expected_wait(&self) -> Duration {
        self.observation()
    }
}
