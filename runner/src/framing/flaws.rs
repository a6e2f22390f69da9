//! Collects what a reader finds, in bounded memory.

use std::sync::Arc;

use clivet_suites::{Rule, Schema};

use super::{
    Flaw, NESTING_LIMIT, Reading,
    conform::Conformance,
    diagnose::diagnose,
    scan::{Halt, Scanner},
    validation::Validation,
    window::Window,
};

pub const KEPT_OF_A_RULE: usize = 3;

/// The first few flaws of each rule, and how many there were.
#[derive(Default)]
pub struct Flaws {
    kept: Vec<Flaw>,
    totals: Vec<(Rule, u64)>,
}

impl Flaws {
    pub fn add(&mut self, rule: Rule, flaw: impl FnOnce() -> Flaw) {
        if self.count(rule, 1) <= KEPT_OF_A_RULE as u64 {
            self.kept.push(flaw());
        }
    }

    /// Counts flaws without keeping them, and returns the total of their rule.
    pub fn count(&mut self, rule: Rule, more: u64) -> u64 {
        if let Some((_, total)) = self.totals.iter_mut().find(|(known, _)| *known == rule) {
            *total += more;
            return *total;
        }
        self.totals.push((rule, more));
        more
    }

    fn into_flaws(mut self) -> Vec<Flaw> {
        self.kept.sort_by_key(|flaw| flaw.offset);
        for (rule, total) in self.totals.into_iter().filter(|(_, total)| *total > 1) {
            if let Some(first) = self.kept.iter_mut().find(|flaw| flaw.rule == rule) {
                first.message += &format!(" (the first of {total})");
            }
        }
        self.kept
    }
}

/// A reading in the making.
pub struct Findings {
    pub flaws: Flaws,
    pub validation: Validation,
    pub records: u64,
    pub spoiled: bool,
    pub limit: Option<String>,
}

impl Findings {
    pub fn new(schemas: Vec<Arc<Schema>>) -> Self {
        Self {
            flaws: Flaws::default(),
            validation: Validation::new(schemas),
            records: 0,
            spoiled: false,
            limit: None,
        }
    }

    /// Records a flaw that keeps a value from parsing.
    pub fn spoil(&mut self, rule: Rule, flaw: impl FnOnce() -> Flaw) {
        self.spoiled = true;
        self.flaws.add(rule, flaw);
    }

    /// Records why a scanner stopped.
    pub fn halted(&mut self, halt: Halt, scanner: &Scanner, window: &Window) {
        if halt == Halt::TooDeep {
            return self.too_deep();
        }
        let cause = diagnose(scanner, window);
        self.spoil(cause.rule, || {
            window.flaw(cause.rule, cause.advice.into(), scanner.at, cause.marked)
        });
    }

    pub fn too_deep(&mut self) {
        self.limit.get_or_insert_with(|| {
            format!("JSON is nested deeper than the limit of {NESTING_LIMIT} levels")
        });
    }

    pub fn too_long(&mut self, what: &str, limit: usize) {
        self.limit.get_or_insert_with(|| {
            format!("{what} is longer than the limit of {} MiB", limit >> 20)
        });
    }

    pub fn into_reading(self, whole: bool) -> Reading {
        let schemas = self.validation.finish();
        Reading {
            flaws: self.flaws.into_flaws(),
            readable: whole && !self.spoiled && self.limit.is_none(),
            records: self.records,
            limit: self
                .limit
                .or_else(|| schemas.iter().find_map(Conformance::limit)),
            schema_flaws: schemas.into_iter().map(Conformance::into_flaws).collect(),
        }
    }
}
