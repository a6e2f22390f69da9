//! The parts of a report that describe the suite and the target, and not what the program did.

use std::collections::HashMap;

use clivet_reports::{
    CaseReport, CaseStatus, ClauseReport, ClauseStatus, KnownReport, Level, Report, Unbound,
    count_matches,
};
use clivet_suites::checks::Check;
use clivet_suites::{Case, Rule};

use super::proofs::Proofs;
use crate::plan::{Origin, Plan};
use crate::toml_line::{binding_line, example_of};

pub fn clauses(plan: &Plan) -> Vec<ClauseReport> {
    let mut needs = HashMap::new();
    for clause in plan.suite.cases.iter().flat_map(Case::needed_by) {
        *needs.entry(clause).or_default() += 1;
    }
    clauses_where(plan, &needs, |clause| plan.suite.contract.covers(clause))
}

/// `needs` counts, for each clause, the cases of the whole suite that it needs.
pub fn clauses_where(
    plan: &Plan,
    needs: &HashMap<String, usize>,
    wanted: impl Fn(&clivet_suites::Clause) -> bool,
) -> Vec<ClauseReport> {
    let contract = &plan.suite.contract;
    let covered = contract
        .clauses()
        .into_iter()
        .filter(|(_, clause)| wanted(clause));
    let report = covered.map(|(id, clause)| ClauseReport {
        id: id.clone(),
        level: level_of(clause),
        text: clause.text.clone(),
        unobservable: clause.unobservable.clone(),
        cases_needed: needs.get(id).copied().unwrap_or_default(),
        ..ClauseReport::default()
    });
    report.collect()
}

pub fn level_of(clause: &clivet_suites::Clause) -> Level {
    match clause.level {
        clivet_suites::Level::Must => Level::Must,
        clivet_suites::Level::Should => Level::Should,
        clivet_suites::Level::May => Level::May,
    }
}

pub fn known(plan: &Plan) -> Vec<KnownReport> {
    let entries = plan.target.known.iter().map(|known| KnownReport {
        case: known.case.clone(),
        clause: known.clause.clone(),
        rule: known.rule.clone(),
        symptom: known.symptom.clone(),
        reason: plan.secrets.hide(&known.reason),
        cases_matched: 0,
        stale: false,
    });
    let mut entries: Vec<_> = entries.collect();
    let ids = plan.suite.cases.iter().map(|case| case.id.as_str());
    count_matches(&mut entries, ids);
    entries
}

/// The bindings that have no value, or only a guess that proved wrong.
pub fn unbound(plan: &Plan, proofs: &Proofs, ran: &[CaseReport]) -> Vec<Unbound> {
    let missing: Vec<&str> = plan
        .selected_cases()
        .flat_map(|case| plan.unbound(case))
        .collect();
    // A case that can do without any one of several bindings asks for them in its reason for skipping.
    let asking = |name: &str| {
        let skipped = ran.iter().filter(|case| case.status == CaseStatus::Skip);
        let asked = skipped.filter_map(|case| Some(case.reason.as_ref()?.split_once("bind `")?.1));
        asked
            .filter(|names| names.split('`').any(|other| other == name))
            .count()
    };
    let waiting_for = |name: &String| {
        let requires = |case: &&Case| case.bindings.contains(name) && !case.if_bound.contains(name);
        let lacking = match plan.bound(name) {
            Some((_, Origin::Target)) => return 0,
            Some((_, Origin::Guess)) if proofs.has_failed(name) => {
                plan.selected_cases().filter(requires).count()
            }
            _ => missing.iter().filter(|other| *other == name).count(),
        };
        lacking.max(asking(name))
    };
    let bindings = plan.suite.contract.bindings().into_iter();
    let waiting = bindings.map(|(name, binding)| Unbound {
        name: name.clone(),
        about: binding.about.clone(),
        line: binding_line(name, example_of(binding)),
        cases: waiting_for(name),
    });
    waiting.filter(|unbound| unbound.cases > 0).collect()
}

/// A command that sends no body has no `changed-retry` to test, and that is no gap in its audit.
pub fn drop_inapplicable(plan: &Plan, report: &mut Report) {
    let steps = plan.suite.cases.iter().flat_map(|case| &case.step);
    let mut checks = steps.flat_map(|step| &step.checks);
    let audits = checks.any(|check| matches!(check, Check::Audit(_)))
        || plan.suite.cases.iter().any(|case| case.may_not_apply);
    // The shards of one run list the same clauses.
    if audits && plan.options.shard.is_none() {
        let mut released = Vec::new();
        for case in &mut report.cases {
            if case.status == CaseStatus::Skip && plan.suite.cases[case.position].may_not_apply {
                released.append(&mut case.needed_by);
            }
        }
        report.clauses.retain_mut(|clause| {
            let fewer = released.iter().filter(|id| **id == clause.id).count();
            clause.cases_needed -= fewer;
            let is_idle = clause.status == ClauseStatus::Untested && clause.cases_needed == 0;
            !(is_idle && (fewer > 0 || Rule::named(&clause.id).is_some()))
        });
        report.conclude();
    }
}
