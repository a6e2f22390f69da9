//! A case: a device, some steps, and the clause that they test.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use clivet_simulator::Script;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::source::{At, Source};
use crate::step::{Step, Values};

/// One file under a suite's `cases/`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    #[serde(default)]
    pub case: Vec<At<Case>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Case {
    pub id: String,
    /// The clause that this case is about. A step or an assertion may name another.
    pub clause: String,
    /// What it does, in words.
    #[serde(default)]
    pub about: String,
    /// Axes, each a list or a table of variants. There is a case for every combination, with
    /// `{axis}` and `{axis.key}` replaced when the file is loaded.
    pub matrix: Option<Values>,
    pub sim: Option<Script>,
    #[serde(default)]
    pub with: Values,
    /// Bindings that it needs although no step names them.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Bindings that it can do without. Unbound, they stand for an empty list.
    #[serde(default)]
    pub if_bound: Vec<String>,
    /// Its outcome rests on the program's own clock, so any failure is confirmed by a run alone.
    #[serde(default)]
    pub timed: bool,
    /// Also run the hygiene suite on the command of the first step, which prints this.
    pub hygiene: Option<Printed>,
    #[serde(default)]
    pub setup: Vec<At<Step>>,
    #[serde(default)]
    pub step: Vec<At<Step>>,
    #[serde(default)]
    pub teardown: Vec<At<Step>>,
    #[serde(skip)]
    pub source: Arc<Source>,
    #[serde(skip)]
    pub offset: usize,
    /// Every binding that it names, or that the contract names on its behalf.
    #[serde(skip)]
    pub bindings: BTreeSet<String>,
    /// If it is skipped, it does not apply to the program, and its clause does not need it.
    #[serde(skip)]
    pub may_not_apply: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Printed {
    /// JSON or JSON Lines.
    Json,
    /// Anything else, or nothing.
    Text,
}

impl Case {
    /// The clauses that cannot pass without this case, its own first.
    pub fn needed_by(&self) -> Vec<String> {
        let mut clauses = vec![self.clause.clone()];
        for clause in self.step.iter().flat_map(|step| step.named_clauses()) {
            if !clauses.contains(clause) {
                clauses.push(clause.clone());
            }
        }
        clauses
    }

    /// `file:line`, and the text from there to the next case.
    pub fn as_written(&self) -> (String, &str) {
        let rest = self.source.text.get(self.offset..).unwrap_or_default();
        (
            self.source.locate(self.offset),
            rest.split("\n[[case]]").next().unwrap_or(rest).trim_end(),
        )
    }

    /// Roughly how long it waits. Those that wait longest start first.
    pub fn expected_wait(&self) -> Duration {
        self.step.iter().map(|step| step.expected_wait()).sum()
    }
}
