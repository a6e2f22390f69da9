//! The parameters of the named check `pacing`.

use std::collections::BTreeMap;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use super::parameters::{Kind, Parameters};
use crate::error::unknown;
use crate::rule::Rule;

/// The rules that `clauses` may name.
const RULES: [Rule; 8] = [
    Rule::PollGap,
    Rule::TightLoop,
    Rule::Unsettled,
    Rule::BackToBack,
    Rule::RepeatedWrite,
    Rule::WriteAfterMismatch,
    Rule::NoPause,
    Rule::WriteWhileCollecting,
];

/// How patiently a caller drives a device that takes time to start and stop media.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pacing {
    /// The clause of each rule to judge.
    pub clauses: BTreeMap<String, String>,
    /// The least time between two like status checks.
    pub poll_gap: Span,
    /// The least time between two starts or stops. From then on, the device should show the result.
    pub settle: Span,
    /// How long a caller is watched once it has broken a rule, or waits for what never comes.
    pub observe: Span,
    /// The calls that start media.
    pub start: Vec<CallPattern>,
    /// The calls that stop it.
    pub stop: Vec<CallPattern>,
    /// The methods whose answer shows the running media.
    pub shows_media: Vec<String>,
    /// Other methods that count as status checks.
    #[serde(default)]
    pub status: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallPattern {
    pub method: String,
    /// Text that the params hold.
    pub contains: Option<String>,
    /// Text that they do not.
    pub lacks: Option<String>,
}

impl CallPattern {
    pub fn matches(&self, method: &str, params: &str) -> bool {
        let holds = |text: &String| params.contains(text.as_str());
        self.method == method
            && self.contains.as_ref().is_none_or(holds)
            && !self.lacks.as_ref().is_some_and(holds)
    }
}

impl Parameters for Pacing {
    fn kind(&self) -> Kind {
        Kind::Runs
    }

    fn refusal(&self) -> Option<String> {
        let rules = RULES.map(Rule::id);
        let mut named = self.clauses.keys();
        match named.find(|name| !rules.contains(&name.as_str())) {
            Some(name) => Some(unknown("pacing rule", name, rules)),
            None if self.clauses.is_empty() => Some("`clauses` names no rule to judge".into()),
            None => [self.poll_gap, self.settle, self.observe]
                .iter()
                .any(|span| span.get().is_zero())
                .then(|| "`poll-gap`, `settle` and `observe` must be longer than zero".into()),
        }
    }

    fn clauses(&self) -> Vec<&String> {
        self.clauses.values().collect()
    }
}
