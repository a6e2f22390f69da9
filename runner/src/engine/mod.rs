//! Executes a plan: each case in a session of its own, overlapped, and all of them into one report.

mod assess;
mod capture;
mod evidence;
mod fields;
mod launch;
mod paced;
mod paging;
mod proofs;
mod replay;
mod running;
mod schedule;
mod scope;
mod session;
mod sweep;
mod tally;
mod trials;
mod view;

use std::collections::HashMap;
use std::time::Instant;

use clivet_reports::{
    CaseReport, ClauseReport, FORMAT, KnownReport, Level, ProgramInfo, Report, Scope, SuiteInfo,
    Unbound, count_matches,
};
use clivet_suites::Case;

pub(crate) use self::replay::{conclude_one_run, replay};
pub(crate) use self::session::Attempt;
use self::session::{Role, Session};
use crate::observation::Run;
use crate::plan::{Origin, Plan};
use crate::process::interrupt;
use crate::program;
use crate::toml_line::{binding_line, example_of};

/// Runs the selected cases. `finished` hears of each as it ends, in no fixed order.
pub fn run(plan: &Plan, finished: &mut dyn FnMut(&CaseReport)) -> Report {
    let bench = Bench::new(plan);
    bench.report(schedule::run_all(plan, &bench.proofs, finished))
}

/// One run of a plan, for cases that need not be its suite's.
pub(crate) struct Bench<'a> {
    pub plan: &'a Plan,
    proofs: proofs::Proofs<'a>,
    started: jiff::Timestamp,
    began: Instant,
    digest: Option<String>,
}

impl<'a> Bench<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            proofs: proofs::Proofs::new(plan),
            started: jiff::Timestamp::now(),
            began: Instant::now(),
            // Before the run, which could change the files.
            digest: plan
                .options
                .saved
                .then(|| program::digest_of_all(&plan.artifacts()).ok())
                .flatten(),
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

    pub fn report(&self, cases: Vec<CaseReport>) -> Report {
        let Self {
            plan,
            proofs,
            started,
            began,
            digest,
        } = self;
        let (suite, contract) = (&plan.suite, &plan.suite.contract);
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
                command: plan
                    .command
                    .iter()
                    .map(|word| plan.secrets.hide(&word.to_string_lossy()))
                    .collect(),
                digest: digest.clone(),
            },
            started: format!("{started:.3}"),
            duration_ms: began.elapsed().as_millis() as u64,
            strict: plan.options.strict,
            scope: Scope {
                shard: plan.options.shard,
                filtered: plan.filtered,
                interrupted: interrupt::received().is_some(),
            },
            clauses: clauses(plan),
            // No case can test these.
            release_clauses: clauses_where(plan, &HashMap::new(), |clause| {
                clause.binds == clivet_suites::Binds::Releases
            }),
            backoff: cases.iter().find_map(|case| case.backoff.clone()),
            known: known(plan),
            unbound: unbound(plan, proofs),
            cases,
            ..Report::default()
        };
        report.conclude();
        report
    }
}

/// Runs the first step of the plan's first case, and judges nothing.
pub(crate) fn sample(plan: &Plan) -> Result<Run, String> {
    let mut session = Session::new(plan, &plan.suite.cases[0], 0, None);
    let first = session.steps(Role::Judged)[0];
    let observation = session
        .open()
        .and_then(|()| session.observe(first, &mut |_, _| false));
    session.close();
    observation
        .map(|observation| observation.run)
        .map_err(|stop| {
            session
                .conclude(Err(stop))
                .report
                .reason
                .unwrap_or_default()
        })
}

/// Whether a binding of the plan's target passes its proof.
pub(crate) fn proves(plan: &Plan, binding: &str) -> bool {
    let proof = plan.suite.contract.binding[binding].proof.as_ref();
    let mut needed = proof.into_iter().flat_map(|proof| {
        proof
            .bindings
            .iter()
            .filter(|other| !proof.if_bound.contains(other))
    });
    needed.all(|other| plan.bound(other).is_some())
        // Its value is a guess even though it is in the target, so a `guess-only` proof runs too.
        && proof.is_none_or(|proof| proofs::Proofs::new(plan).prove(binding, proof).is_ok())
}

/// Whether each case of the suite is sure to be skipped. Of the program, only the guessed bindings are tried.
pub(crate) fn foreseen_skips(plan: &Plan) -> Vec<bool> {
    let proofs = proofs::Proofs::new(plan);
    let wrong_guess = |name: &str| {
        let is_guess = matches!(plan.bound(name), Some((_, Origin::Guess)));
        is_guess && matches!(proofs.is_usable(name, true), Ok(false))
    };
    let is_skipped = |case: &Case| {
        !plan.unbound(case).is_empty() || plan.required_bindings(case).into_iter().any(wrong_guess)
    };
    let cases = plan.suite.cases.iter();
    cases
        .map(|case| plan.executable.is_some() && is_skipped(case))
        .collect()
}

fn clauses(plan: &Plan) -> Vec<ClauseReport> {
    let mut needs = HashMap::new();
    for clause in plan.suite.cases.iter().flat_map(Case::needed_by) {
        *needs.entry(clause).or_default() += 1;
    }
    clauses_where(plan, &needs, |clause| plan.suite.contract.covers(clause))
}

/// `needs` counts, for each clause, the cases of the whole suite that it needs.
fn clauses_where(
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

pub(crate) fn level_of(clause: &clivet_suites::Clause) -> Level {
    match clause.level {
        clivet_suites::Level::Must => Level::Must,
        clivet_suites::Level::Should => Level::Should,
        clivet_suites::Level::May => Level::May,
    }
}

pub(crate) fn known(plan: &Plan) -> Vec<KnownReport> {
    let entries = plan.target.known.iter().map(|known| KnownReport {
        case: known.case.clone(),
        clause: known.clause.clone(),
        rule: known.rule.clone(),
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
fn unbound(plan: &Plan, proofs: &proofs::Proofs) -> Vec<Unbound> {
    let cases = || {
        plan.selected
            .iter()
            .map(|&position| &plan.suite.cases[position])
    };
    let missing: Vec<&str> = cases().flat_map(|case| plan.unbound(case)).collect();
    let waiting = plan
        .suite
        .contract
        .bindings()
        .into_iter()
        .map(|(name, binding)| Unbound {
            name: name.clone(),
            about: binding.about.clone(),
            line: binding_line(name, example_of(binding)),
            cases: match plan.bound(name) {
                Some((_, Origin::Guess)) if proofs.has_failed(name) => cases()
                    .filter(|case| case.bindings.contains(name) && !case.if_bound.contains(name))
                    .count(),
                _ => missing.iter().filter(|other| *other == name).count(),
            },
        });
    waiting.filter(|unbound| unbound.cases > 0).collect()
}
