//! One run of a plan, from its start to its report.

use std::collections::HashMap;
use std::time::Instant;

use clivet_reports::{CaseReport, FORMAT, ProgramInfo, Report, Scope, SuiteInfo};
use clivet_suites::Case;

use super::proofs::Proofs;
use super::report::{clauses, clauses_where, drop_inapplicable, known, unbound};
use super::schedule;
use crate::case::Attempt;
use crate::plan::Plan;
use crate::process::interrupt;

/// Runs the selected cases. `finished` hears of each as it ends, in no fixed order.
pub fn run(plan: &Plan, finished: &mut dyn FnMut(&CaseReport)) -> Report {
    let runner = Runner::new(plan);
    runner.report(schedule::run_all(plan, &runner.proofs, finished))
}

/// One run of a plan, for cases that need not be its suite's.
pub struct Runner<'a> {
    pub plan: &'a Plan,
    proofs: Proofs<'a>,
    started: jiff::Timestamp,
    began: Instant,
    digest: Option<String>,
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            proofs: Proofs::new(plan),
            started: jiff::Timestamp::now(),
            began: Instant::now(),
            // Before the run, which could change the files.
            digest: plan.options.saved.then(|| plan.digest()).flatten(),
        }
    }

    /// Makes one attempt at each case. Its number becomes the position in its report.
    pub fn overlap(
        &self,
        cases: impl Iterator<Item = (usize, Case)>,
        done: &mut dyn FnMut(Attempt),
    ) {
        schedule::overlap(self.plan, &self.proofs, cases, done);
    }

    pub fn report(&self, mut cases: Vec<CaseReport>) -> Report {
        let Self {
            plan,
            proofs,
            started,
            began,
            digest,
        } = self;
        let (suite, contract) = (&plan.suite, &plan.suite.contract);
        if let Some(first) = cases.first_mut() {
            first.notes.extend(
                plan.guarded
                    .as_ref()
                    .and_then(|guarded| guarded.guard.gaps()),
            );
        }
        let mut report = Report {
            format: FORMAT,
            clivet: env!("CARGO_PKG_VERSION").into(),
            suite: SuiteInfo {
                name: contract.name.clone(),
                revision: contract.revision,
                digest: suite.digest.clone(),
                builtin: suite.builtin,
            },
            program: ProgramInfo {
                command: plan.masked_command(),
                digest: digest.clone(),
            },
            started: format!("{started:.3}"),
            duration_ms: began.elapsed().as_millis() as u64,
            strict: plan.options.strict,
            scope: Scope {
                shard: plan.options.shard,
                filtered: plan.filtered,
                case_file: plan.options.case_file.is_some(),
                interrupted: interrupt::received().is_some(),
                ..Scope::default()
            },
            clauses: clauses(plan),
            // No case can test these.
            release_clauses: clauses_where(plan, &HashMap::new(), |clause| {
                clause.binds == clivet_suites::Binds::Releases
            }),
            backoff: cases.iter().find_map(|case| case.backoff.clone()),
            known: known(plan),
            unbound: unbound(plan, proofs, &cases),
            cases,
            ..Report::default()
        };
        report.conclude();
        drop_inapplicable(plan, &mut report);
        report
    }
}
