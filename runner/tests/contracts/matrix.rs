//! One row of a kill matrix: a reference CLI, in one style or with one fault, under its suite.

use std::collections::BTreeSet;
use std::time::Duration;

use clivet::Report;
use clivet_fixtures::Fault;
use clivet_reports::{CaseReport, CaseStatus, ClauseStatus, Verdict, case_matches};
use clivet_suites::Case;
use clivet_suites::Suite;
use libtest_mimic::Failed;

use crate::support::{Folder, rendered};

/// Starting a program for a step takes about this long, on top of what the step waits for.
const STEP_COST: Duration = Duration::from_millis(100);

pub fn style_passes(suite: &str, style: &str) -> Result<(), Failed> {
    let report = judge(suite, ["--style", style], &[]);
    let clean = report.cases.iter().all(|case| {
        matches!(
            case.status,
            CaseStatus::Pass | CaseStatus::Flaky | CaseStatus::Skip
        )
    });
    if report.verdict == Verdict::Pass && clean {
        Ok(())
    } else {
        Err(rendered(&report).into())
    }
}

pub fn row_is_exact(suite: &str, fault: &Fault) -> Result<(), Failed> {
    let report = judge(suite, ["--break", fault.name], &[]);
    breaks(&report, fault, fault.breaks)
}

/// One clause of a fault, with every case that can break it.
pub struct Sample {
    pub fault: &'static Fault,
    pub clause: &'static str,
    cases: Vec<String>,
    cost: Duration,
}

impl Sample {
    /// Takes the clause that is the cheapest to try.
    pub fn of(suite: &Suite, fault: &'static Fault) -> Option<Self> {
        let samples = fault.breaks.iter().map(|&clause| {
            let cases = suite.cases.iter();
            let cases = cases.filter(|case| can_break(suite, case, clause));
            let cost = |case: &Case| case.expected_wait() + STEP_COST * case.step.len() as u32;
            Self {
                fault,
                clause,
                cost: cases.clone().map(cost).sum(),
                cases: cases.map(|case| case.id.clone()).collect(),
            }
        });
        samples.min_by_key(Self::cost)
    }

    pub fn cost(&self) -> Duration {
        self.cost
    }

    pub fn is_caught(&self, suite: &str) -> Result<(), Failed> {
        let report = judge(suite, ["--break", self.fault.name], &self.cases);
        breaks(&report, self.fault, &[self.clause])
    }
}

fn can_break(suite: &Suite, case: &Case, clause: &str) -> bool {
    let of_steps = case.step.iter().flat_map(|step| {
        let mode = step.mode.iter().map(|mode| &suite.contract.mode[mode]);
        let assertions = mode.flat_map(|mode| mode.assertions()).chain(&step.expect);
        let asserted = assertions.flat_map(|assertion| &assertion.clause);
        asserted.chain(&step.clause)
    });
    of_steps.chain(&case.needed_by()).any(|id| id == clause)
}

fn judge(suite: &str, variant: [&str; 2], cases: &[String]) -> Report {
    let folder = Folder::new();
    let target = folder.clivet([&["reference", suite, "--target"][..], &variant].concat());
    // Without `artifacts`, each row would hash the whole binary for its report.
    let target = format!("artifacts = ['clivet.toml']\n{}", target.exits(0).stdout);
    folder.write("clivet.toml", target);
    let chosen = cases.iter().flat_map(|id| ["--case", id]);
    let run = ["run", "--json"].into_iter().chain(chosen);
    folder.clivet(run).report()
}

/// The report breaks each of `required` and no clause that the fault does not list. Every case is
/// decided, but for those that the fault is known to obscure.
fn breaks(report: &Report, fault: &Fault, required: &[&str]) -> Result<(), Failed> {
    let broken: BTreeSet<&str> = (report.clauses.iter())
        .filter(|clause| matches!(clause.status, ClauseStatus::Fail | ClauseStatus::Warn))
        .map(|clause| clause.id.as_str())
        .collect();
    let is_excused = |case: &CaseReport| {
        let covers = |glob: &&str| case_matches(glob, &case.id);
        case.status == CaseStatus::Inconclusive && fault.obscures.iter().any(covers)
    };
    let undecided: Vec<&str> = (report.cases.iter())
        .filter(|case| case.status.is_undecided() && !is_excused(case))
        .map(|case| case.id.as_str())
        .collect();
    if required.iter().all(|clause| broken.contains(clause))
        && broken.iter().all(|clause| fault.breaks.contains(clause))
        && undecided.is_empty()
    {
        return Ok(());
    }
    let (name, listed, text) = (fault.name, fault.breaks, rendered(report));
    Err(
        format!("{text}\n{name} lists {listed:?}, broke {broken:?} and obscured {undecided:?}")
            .into(),
    )
}
