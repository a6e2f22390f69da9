//! What a case has found so far, and the status that follows from it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use clivet_reports::{Backoff, CaseStatus};
use clivet_suites::{Contract, Level};

use crate::judge::{Breach, Judged, Unjudged};

/// Why a case goes no further.
#[derive(Clone, Debug)]
pub enum Stop {
    /// A finding makes its later steps meaningless.
    Failed,
    Skip(String),
    Inconclusive(String),
    /// Inconclusive for want of readable output, which a finding may explain.
    Unreadable(String),
    /// A fault of clivet or of the machine.
    Error(String),
}

impl Stop {
    pub fn interrupted() -> Self {
        Self::Inconclusive("the run was interrupted".into())
    }

    pub fn unbound(names: &[&str]) -> Self {
        Self::Skip(format!("bind `{}`", names.join("` and `")))
    }

    pub fn without_stimulus(why: &str) -> Self {
        Self::Inconclusive(format!("the stimulus never happened: {why}"))
    }

    pub fn without_thread(error: io::Error) -> Self {
        Self::Error(format!("no thread could be started: {error}"))
    }

    pub fn panicked() -> Self {
        Self::Error("clivet itself panicked; please report this".into())
    }

    /// The same stop, when it is for a check that could not be made.
    pub fn for_check(self, judged: &Judged) -> Self {
        match (self, judged) {
            (Self::Inconclusive(why), Err(_)) => Self::Unreadable(why),
            (stop, _) => stop,
        }
    }
}

pub struct Found {
    pub clause: String,
    pub breach: Breach,
    /// An index into the session's runs.
    pub run: Option<usize>,
    /// `file:line` of what asked for it.
    pub source: String,
    /// It is a fault whether or not the case's stimulus happened.
    pub unconditional: bool,
}

impl Found {
    /// Otherwise it warns.
    pub fn fails(&self, contract: &Contract) -> bool {
        is_must(contract, &self.clause) && !self.breach.advisory
    }
}

#[derive(Default)]
pub struct Tally {
    pub found: Vec<Found>,
    /// Clauses with a check that was made, and whether one of those rested on the stimulus.
    checked: BTreeMap<String, bool>,
    /// Clauses with a check that could not be made.
    unjudged: BTreeMap<String, Unjudged>,
    pub notes: Vec<String>,
    pub backoff: Option<Backoff>,
    /// Something other than a finding may be due to a busy machine.
    pub stopped_by_timing: bool,
}

/// Where the outcome of one check goes.
pub struct Charge<'a> {
    pub clause: &'a str,
    pub run: Option<usize>,
    pub source: &'a dyn Fn() -> String,
    pub unconditional: bool,
}

impl Tally {
    pub fn record(&mut self, charge: &Charge, judged: Judged) {
        let breaches = match judged {
            Ok(breaches) => breaches,
            Err(why) => return self.leave_unjudged(charge.clause, why),
        };
        *self.checked.entry(charge.clause.to_owned()).or_default() |= !charge.unconditional;
        for breach in breaches {
            let repeats = |old: &Found| {
                old.run == charge.run
                    && old.clause == charge.clause
                    && old.breach.message == breach.message
            };
            if !self.found.iter().any(repeats) {
                let Charge {
                    clause,
                    run,
                    unconditional,
                    ..
                } = *charge;
                self.found.push(Found {
                    clause: clause.to_owned(),
                    breach,
                    run,
                    source: (charge.source)(),
                    unconditional,
                });
            }
        }
    }

    pub fn leave_unjudged(&mut self, clause: &str, why: Unjudged) {
        self.unjudged.entry(clause.to_owned()).or_insert(why);
    }

    /// The stimulus never happened, so what rested on it shows nothing, for better or worse.
    pub fn void(&mut self) {
        self.stopped_by_timing |= self.found.iter().any(|found| found.breach.timing);
        self.found.retain(|found| found.unconditional);
        self.checked.retain(|_, conditional| !*conditional);
    }

    /// Whether any check, made or not, belongs to the clause.
    pub fn has_checked(&self, clause: &str) -> bool {
        self.checked.contains_key(clause) || self.unjudged.contains_key(clause)
    }

    pub fn judged(&self) -> BTreeSet<&String> {
        self.checked
            .keys()
            .filter(|clause| !self.unjudged.contains_key(*clause))
            .collect()
    }

    pub fn status(
        &self,
        outcome: Result<(), Stop>,
        contract: &Contract,
    ) -> (CaseStatus, Option<String>) {
        let is_must = |clause: &String| is_must(contract, clause);
        if self.found.iter().any(|found| found.fails(contract)) {
            // The findings may be expected ones, and then this decides.
            let also = match outcome {
                Err(Stop::Inconclusive(why) | Stop::Error(why)) => Some(why),
                _ => None,
            };
            return (CaseStatus::Fail, also);
        }
        let explained = |clause: &String| {
            !self.found.is_empty() && (!is_must(clause) || matches!(outcome, Err(Stop::Failed)))
        };
        let doubt = self
            .unjudged
            .iter()
            .find(|(clause, _)| !explained(clause))
            .map(|(_, why)| why.0.clone());
        match (outcome, doubt) {
            (Err(Stop::Error(why)), _) => (CaseStatus::Error, Some(why)),
            (Err(Stop::Skip(why)), _) if self.found.is_empty() => (CaseStatus::Skip, Some(why)),
            (Err(Stop::Skip(_)), _) => (CaseStatus::Warn, None),
            (Err(Stop::Inconclusive(why) | Stop::Unreadable(why)), _) | (_, Some(why)) => {
                (CaseStatus::Inconclusive, Some(why))
            }
            _ if self.found.is_empty() => (CaseStatus::Pass, None),
            _ => (CaseStatus::Warn, None),
        }
    }
}

fn is_must(contract: &Contract, clause: &str) -> bool {
    contract
        .clause
        .get(clause)
        .is_some_and(|clause| clause.level == Level::Must)
}
