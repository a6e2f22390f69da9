//! The parameters of the named check `pacing`.

use std::collections::BTreeMap;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::unknown;
use crate::load::suite::Suite;

/// The rules that any caller is held to.
pub const OF_READS: [&str; 2] = ["poll-gap", "tight-loop"];
/// Those that need a start or a stop to be tested.
pub const OF_WRITES: [&str; 3] = ["unsettled", "back-to-back", "repeated-write"];
/// Those that need a start, which the device may then fail to show.
pub const OF_MISMATCH: [&str; 3] = ["write-after-mismatch", "no-pause", "write-while-collecting"];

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

impl Pacing {
    /// Why these parameters make no sense.
    pub(crate) fn refusal(&self) -> Option<String> {
        let rules = || OF_READS.into_iter().chain(OF_WRITES).chain(OF_MISMATCH);
        let mut named = self.clauses.keys();
        match named.find(|name| !rules().any(|rule| rule == *name)) {
            Some(name) => Some(unknown("pacing rule", name, rules())),
            None if self.clauses.is_empty() => Some("`clauses` names no rule to judge".into()),
            None => [self.poll_gap, self.settle, self.observe]
                .iter()
                .any(|span| span.get().is_zero())
                .then(|| "`poll-gap`, `settle` and `observe` must be longer than zero".into()),
        }
    }
}

impl Suite {
    /// Gives every `pacing` check other times. Its device keeps its pace relative to the settling time.
    pub fn retime(
        &mut self,
        poll_gap: Option<Span>,
        settle: Option<Span>,
        observe: Option<Span>,
    ) -> Result<(), String> {
        for case in &mut self.cases {
            for pacing in case.step.iter_mut().flat_map(|step| &mut step.value.pacing) {
                let before = pacing.settle.get();
                pacing.poll_gap = poll_gap.unwrap_or(pacing.poll_gap);
                pacing.settle = settle.unwrap_or(pacing.settle);
                pacing.observe = observe.unwrap_or(pacing.observe);
                pacing.refusal().map_or(Ok(()), Err)?;
                for lifecycle in case.sim.iter_mut().flat_map(|script| &mut script.lifecycle) {
                    lifecycle.stretch(pacing.settle.get().div_duration_f64(before));
                }
            }
        }
        Ok(())
    }
}
