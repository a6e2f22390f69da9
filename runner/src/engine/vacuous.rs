//! Withdraws the verdicts of a run in which the program never worked, or never came through its proxy.

use clivet_reports::{CaseReport, CaseStatus};

use crate::case::{Attempt, Signs};
use crate::observation::{Ending, Run};
use crate::plan::Plan;
use crate::process::guard;

/// Parts of what programs say when a write, a lookup or a connection is refused.
const REFUSED: &str = "access connect creat denied eacces enotfound eperm getaddrinfo lookup network \
    open permi read-only readonly resol socket writ";

/// A finished case, with what its runs showed of the program.
pub struct Settled {
    pub report: CaseReport,
    signs: Signs,
    /// How its last run ended.
    ending: Option<Ending>,
    /// The guard may be why that run failed.
    may_be_guard: bool,
}

impl Settled {
    pub fn of(attempt: Attempt, plan: &Plan) -> Self {
        let run = attempt.last_run.map(|last| last.run);
        let contract = &plan.suite.contract;
        let has_failed =
            |ending| matches!(ending, Ending::Exit(code) if !contract.is_success(code));
        Self {
            report: attempt.report,
            signs: attempt.signs,
            ending: run.as_ref().map(|run| run.ending),
            may_be_guard: plan.guarded.is_some()
                && !attempt.signs.reached_simulator
                && run.is_some_and(|run| has_failed(run.ending) && !gives_another_reason(&run)),
        }
    }
}

/// Whether the program said why it failed, in words that do not point to the guard.
fn gives_another_reason(run: &Run) -> bool {
    let said = [&run.stdout, &run.stderr].map(|stream| [&stream.head[..], &stream.tail].concat());
    let said = String::from_utf8_lossy(&said.concat()).to_lowercase();
    run.stderr.length > 0 && !REFUSED.split(' ').any(|word| said.contains(word))
}

pub fn withdraw(plan: &Plan, cases: Vec<Settled>) -> Vec<CaseReport> {
    let mut all = Signs::default();
    cases.iter().for_each(|case| all.add(case.signs));
    // The cases that are left out may be the ones that make requests.
    let is_whole = plan.selected.len() == plan.suite.cases.len();
    let review = |case: Settled| {
        let Settled {
            mut report,
            signs,
            ending,
            may_be_guard,
        } = case;
        let why = match ending.filter(|_| signs.ran && !report.status.is_undecided()) {
            Some(_)
                if signs.intercepted && all.may_bypass_proxy() && (is_whole || !signs.behaved) =>
            {
                Some(Signs::PROXY_IGNORED.to_owned())
            }
            Some(ending) if !all.has_worked() && report.status != CaseStatus::Fail => {
                Some(format!(
                    "the program never worked: it failed with {ending}, and printed nothing on stdout"
                ))
            }
            _ => None,
        };
        if why.is_some() {
            (report.status, report.reason) = (CaseStatus::Inconclusive, why);
            report.findings.clear();
        }
        if let Some(reason) = &mut report.reason
            && may_be_guard
            && report.status == CaseStatus::Inconclusive
        {
            *reason += &format!("; {}", guard::ADVICE);
        }
        if matches!(report.status, CaseStatus::Pass | CaseStatus::Skip)
            && signs.is_in_doubt()
            && !plan.options.saved
        {
            report.steps.clear();
        }
        report
    };
    cases.into_iter().map(review).collect()
}
