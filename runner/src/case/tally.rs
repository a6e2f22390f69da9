//! The checks that a case has made so far, and the status that follows from them.

use std::collections::BTreeSet;

use clivet_reports::CaseStatus;
use clivet_suites::{Contract, Level, Rule};

use super::signs::Signs;
use super::stop::Stop;
use crate::judge::{Breach, Judged, Unjudged};

/// One check, made or not.
pub struct Entry {
    pub clause: String,
    /// The index of its run in the evidence.
    pub run: Option<usize>,
    /// `file:line` of what asked for it. Only a breach needs that.
    pub source: Option<String>,
    /// What it found is a fault whether or not the case's stimulus happened.
    pub unconditional: bool,
    pub judged: Judged,
}

#[derive(Default)]
pub struct Tally {
    pub signs: Signs,
    entries: Vec<Entry>,
    /// Clauses with a check that showed nothing, as when its stimulus never came.
    void: BTreeSet<String>,
    /// Why a named check left a clause untested.
    untested: Option<String>,
    /// Something other than a finding may be due to a busy machine.
    suspects_load: bool,
    /// A voided check saw something that must never appear.
    suspects_leak: bool,
}

impl Tally {
    pub fn record(&mut self, mut entry: Entry) {
        if let Ok(breaches) = &mut entry.judged {
            let mut new: Vec<Breach> = Vec::new();
            for breach in breaches.drain(..) {
                let alike = self
                    .breaches()
                    .filter(|(old, _)| old.run == entry.run && old.clause == entry.clause);
                if !alike
                    .map(|(_, old)| old)
                    .chain(&new)
                    .any(|old| old.message == breach.message)
                {
                    new.push(breach);
                }
            }
            *breaches = new;
        }
        self.entries.push(entry);
    }

    pub fn leave_unjudged(&mut self, clause: &str, why: &str) {
        self.record(Entry {
            clause: clause.to_owned(),
            run: None,
            source: None,
            unconditional: false,
            judged: Err(Unjudged(why.to_owned())),
        });
    }

    /// The case goes on and its findings stand, but it cannot pass: with no finding it is skipped.
    pub fn leave_untested(&mut self, clause: &str, why: impl Into<String>) {
        self.void.insert(clause.to_owned());
        self.untested.get_or_insert(why.into());
    }

    pub fn breaches(&self) -> impl Iterator<Item = (&Entry, &Breach)> {
        self.entries.iter().flat_map(|entry| {
            entry
                .judged
                .iter()
                .flatten()
                .map(move |breach| (entry, breach))
        })
    }

    /// The stimulus never happened, so what rested on it shows nothing, for better or worse.
    pub fn void(&mut self) {
        for entry in self
            .entries
            .extract_if(.., |entry| entry.judged.is_ok() && !entry.unconditional)
        {
            for breach in entry.judged.iter().flatten() {
                self.suspects_load |= breach.timing;
                self.suspects_leak |= breach.is_inexcusable();
            }
            self.void.insert(entry.clause);
        }
    }

    /// If the case ends undecided, a busy machine may be why.
    pub fn suspect_load(&mut self, is_suspected: bool) {
        self.suspects_load |= is_suspected;
    }

    /// Whether a rerun alone may decide a case that is undecided. A clean one must not hide a leak.
    pub fn may_be_decided_alone(&self) -> bool {
        self.suspects_load && !self.suspects_leak
    }

    /// Whether any check, made or not, belongs to the clause.
    pub fn has_checked(&self, clause: &str) -> bool {
        self.void.contains(clause) || self.entries.iter().any(|entry| entry.clause == clause)
    }

    /// The clauses whose every check was made.
    pub fn judged(&self) -> BTreeSet<&String> {
        let mut clauses: BTreeSet<_> = self.entries.iter().map(|entry| &entry.clause).collect();
        for clause in self.unjudged().map(|(clause, _)| clause).chain(&self.void) {
            clauses.remove(clause);
        }
        clauses
    }

    fn unjudged(&self) -> impl Iterator<Item = (&String, &Unjudged)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((&entry.clause, entry.judged.as_ref().err()?)))
    }

    pub fn status(
        &self,
        outcome: Result<(), Stop>,
        contract: &Contract,
    ) -> (CaseStatus, Option<String>) {
        if self
            .breaches()
            .any(|(entry, breach)| fails(contract, entry, breach))
        {
            // The findings may be expected ones, and then this decides.
            let also = match outcome {
                Err(Stop::Inconclusive(why) | Stop::Error(why)) => Some(why),
                _ => None,
            };
            return (CaseStatus::Fail, also);
        }
        let is_clean = self.breaches().next().is_none();
        // A warning about the ending explains why the rest was not judged.
        let has_ended_badly = self
            .breaches()
            .any(|(_, breach)| matches!(breach.rule, Rule::ExitCode | Rule::Crash | Rule::Timeout));
        let explained = |clause: &String| {
            !is_clean
                && (!is_must(contract, clause)
                    || (has_ended_badly && matches!(outcome, Err(Stop::Failed))))
        };
        let doubts = self.unjudged().filter(|(clause, _)| !explained(clause));
        let doubt = doubts
            .min_by_key(|(clause, _)| *clause)
            .map(|(_, why)| why.0.clone());
        match (outcome, doubt) {
            (Err(Stop::Error(why)), _) => (CaseStatus::Error, Some(why)),
            (Err(Stop::Skip(why)), _) if is_clean => (CaseStatus::Skip, Some(why)),
            (Err(Stop::Skip(_)), _) => (CaseStatus::Warn, None),
            (Err(Stop::Inconclusive(why) | Stop::Unreadable(why)), _) | (_, Some(why)) => {
                (CaseStatus::Inconclusive, Some(why))
            }
            _ if is_clean && self.untested.is_some() => (CaseStatus::Skip, self.untested.clone()),
            _ if is_clean => (CaseStatus::Pass, None),
            _ => (CaseStatus::Warn, None),
        }
    }
}

/// Otherwise it warns.
pub fn fails(contract: &Contract, entry: &Entry, breach: &Breach) -> bool {
    is_must(contract, &entry.clause) && !breach.advisory
}

fn is_must(contract: &Contract, clause: &str) -> bool {
    contract
        .clause
        .get(clause)
        .is_some_and(|clause| clause.level == Level::Must)
}
