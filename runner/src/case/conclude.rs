//! Turns what a case found into its report.

use clivet_reports::{CaseReport, CaseStatus, Finding, Severity};
use clivet_simulator::Entry;

use super::context::Context;
use super::sandbox::Sandbox;
use super::signs::Signs;
use super::stop::Stop;
use super::tally::{self, Tally};
use crate::evidence::{Budget, Evidence};
use crate::observation::Observation;

/// A finished attempt at a case.
pub struct Attempt {
    pub report: CaseReport,
    /// A busy machine could explain something that it found, or why it is undecided.
    pub needs_confirming: bool,
    /// The findings that no load explains, and so no rerun excuses.
    pub lasting: Vec<Finding>,
    /// It did not pass, perhaps only because the machine ran short of something. A rerun alone replaces it.
    pub was_starved: bool,
    pub signs: Signs,
    /// Its last run, with the middle of each long stream left out.
    pub last_run: Option<Observation>,
}

impl Attempt {
    /// What the simulator saw of its last run.
    pub fn journal(&self) -> &[Entry] {
        self.last_run.as_ref().map_or(&[], |run| &run.journal)
    }
}

pub fn conclude(
    sandbox: &Sandbox,
    mut tally: Tally,
    evidence: Evidence,
    outcome: Result<(), Stop>,
) -> Attempt {
    let Context { plan, case, .. } = sandbox.scope.context;
    let contract = &plan.suite.contract;
    tally.suspect_load(case.timed && evidence.runs() > 0);
    let needed_by = case.needed_by();
    let decided = matches!(outcome, Ok(()) | Err(Stop::Failed));
    let judged = tally.judged().into_iter();
    let mut judged: Vec<String> = judged
        .filter(|clause| decided || !needed_by.contains(clause))
        .cloned()
        .collect();
    if outcome.is_ok() && !tally.has_checked(&case.clause) {
        judged.push(case.clause.clone());
    }
    let (status, reason) = tally.status(outcome, contract);
    let was_starved =
        status == CaseStatus::Error || (sandbox.was_starved && status != CaseStatus::Pass);
    let (mut findings, mut lasting) = (Vec::new(), Vec::new());
    for (entry, breach) in tally.breaches() {
        let finding = Finding {
            clause: entry.clause.clone(),
            severity: if tally::fails(contract, entry, breach) {
                Severity::Error
            } else {
                Severity::Warning
            },
            symptom: breach.symptom.as_deref().map(|text| evidence.message(text)),
            step: entry.run,
            source: entry
                .source
                .clone()
                .filter(|_| !plan.suite.origin.is_empty()),
            ..evidence.finding(breach)
        };
        let lasts = if was_starved {
            breach.is_inexcusable()
        } else {
            !breach.timing
        };
        lasting.extend(lasts.then(|| finding.clone()));
        findings.push(finding);
    }
    let needs_confirming = was_starved
        || lasting.len() < findings.len()
        || (status == CaseStatus::Inconclusive && tally.may_be_decided_alone());
    let mut report = CaseReport {
        id: case.id.clone(),
        status,
        about: case.about.clone(),
        reason: reason.map(|reason| evidence.message(&reason)),
        duration_ms: sandbox.epoch.elapsed().as_millis() as u64,
        findings,
        needed_by,
        judged,
        ..CaseReport::default()
    };
    let budget = match status {
        // Whether it has failed to work at all is known only when the other cases have run.
        _ if tally.signs.is_in_doubt() => Some(Budget::OF_TROUBLE),
        CaseStatus::Pass | CaseStatus::Skip => plan.options.saved.then_some(Budget::OF_SUCCESS),
        _ => Some(Budget::OF_TROUBLE),
    };
    if let Some(budget) = budget {
        let offences = |run| {
            let of_run = tally.breaches().filter(|(entry, _)| entry.run == Some(run));
            of_run.filter_map(|(_, breach)| breach.moment).collect()
        };
        report.steps = evidence.steps(budget, sandbox.epoch, offences);
        report.rerun = plan.rerun_line(["--case", &case.id], evidence.secrets());
    }
    let last_run = evidence.finish(&mut report);
    Attempt {
        report,
        needs_confirming,
        lasting,
        was_starved,
        signs: tally.signs,
        last_run,
    }
}
