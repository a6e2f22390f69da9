//! Withdraws the verdicts of a run in which the program never worked, or never came through its proxy.

use clivet_reports::{CaseReport, CaseStatus};

use crate::case::Signs;
use crate::observation::Ending;
use crate::plan::Plan;
use crate::process::guard;

/// A finished case, with what its runs showed of the program.
pub struct Settled {
    pub report: CaseReport,
    pub signs: Signs,
    /// How its last run ended.
    pub ending: Option<Ending>,
}

pub fn withdraw(plan: &Plan, cases: Vec<Settled>) -> Vec<CaseReport> {
    let mut all = Signs::default();
    cases.iter().for_each(|case| all.add(case.signs));
    // The cases that are left out may be the ones that make requests.
    let is_whole = plan.selected.len() == plan.suite.cases.len();
    let review = |Settled {
                      mut report,
                      signs,
                      ending,
                  }| {
        let has_failed =
            matches!(ending, Some(Ending::Exit(code)) if !plan.suite.contract.is_success(code));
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
        let may_be_guard =
            plan.guarded.is_some() && has_failed && report.status == CaseStatus::Inconclusive;
        if let Some(reason) = report
            .reason
            .as_mut()
            .filter(|_| may_be_guard && !signs.reached_simulator)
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
