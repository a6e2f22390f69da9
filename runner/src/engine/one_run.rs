//! Plans of one case with one step.

use std::process::Output;

use clivet_reports::{ClauseStatus, FORMAT, Lane, Report};
use clivet_simulator::Simulator;

use super::report::clauses;
use super::runner::Runner;
use crate::case::{CaseRun, Context, RunOptions, Stop};
use crate::checks::{self, audit::Healthy};
use crate::observation::Run;
use crate::plan::Plan;

fn only_case(plan: &Plan) -> CaseRun<'_> {
    CaseRun::new(
        Context::new(plan, &plan.suite.cases[0]),
        checks::driver,
        None,
    )
}

/// Runs the step, and judges nothing.
pub fn sample(plan: &Plan) -> Result<Run, String> {
    let mut case = only_case(plan);
    let observed = case.run_to(0, |step| step.observe(RunOptions::default()));
    observed
        .map(|observation| observation.run)
        .map_err(|stop| case.conclude(Err(stop)).report.reason.unwrap_or_default())
}

/// Runs the step as the healthy run of an audit. If that fails, the report says why.
pub fn healthy_run(plan: &Plan) -> Result<Healthy, Box<Report>> {
    let (runner, mut case) = (Runner::new(plan), only_case(plan));
    let outcome = match plan.missing_program() {
        Some(why) => Err(Stop::Inconclusive(why)),
        None => case.run_to(0, |step| Ok(Healthy::run(step)?.0)),
    };
    outcome.map_err(|stop| runner.report(vec![case.conclude(Err(stop)).report]).into())
}

/// Judges a process that someone else ran.
pub fn judge_output(plan: &Plan, output: &Output, device: Option<&Simulator>) -> Report {
    let mut case = only_case(plan).judge_output(output, device).report;
    // Only the device kept times.
    for step in &mut case.steps {
        step.timeline
            .retain(|moment| matches!(moment.lane, Lane::Device | Lane::Screen));
    }
    let mut report = Report {
        format: FORMAT,
        strict: plan.options.strict,
        cases: vec![case],
        clauses: clauses(plan),
        ..Report::default()
    };
    report.conclude();
    conclude_one_run(&mut report);
    report
}

/// One run either succeeds or fails, so the rules for the other outcome are not missing tests.
pub fn conclude_one_run(report: &mut Report) {
    report
        .clauses
        .retain(|clause| clause.status != ClauseStatus::Untested || clause.cases_needed > 0);
    report.conclude();
}
