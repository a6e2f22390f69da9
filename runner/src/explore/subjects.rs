//! Chooses the commands to explore: those of the suite that succeed by talking to a healthy device.

use std::path::Path;

use clivet_reports::{CaseReport, CaseStatus};
use clivet_simulator::{Script, Span};
use clivet_suites::explore::Command;
use clivet_suites::step::Exit;
use clivet_suites::{Case, Form, LoadError, Source, placeholder};

use super::mishaps::Traffic;
use crate::engine::Runner;
use crate::plan::Plan;

const MOST_TRIED: usize = 96;
/// More commands would leave each too few runs to meet a rare pair of faults.
const MOST_EXPLORED: usize = 24;

pub struct Subject {
    pub command: Command,
    /// The command, loaded, with no faults.
    case: Case,
    pub traffic: Traffic,
    after_setup: bool,
}

/// Whether the program has a way to give up on a silent device within the time limit, or is expected to.
pub fn may_be_silent(plan: &Plan) -> bool {
    let contract = &plan.suite.contract;
    let mut names = contract
        .explore
        .give_up
        .iter()
        .flat_map(|word| placeholder::names(word));
    names.all(|name| !contract.binding.contains_key(name) || plan.bound(name).is_some())
}

/// The commands to explore, and the reports of those that did not work even on a healthy device.
pub fn choose(runner: &Runner) -> Result<(Vec<Subject>, Vec<CaseReport>), LoadError> {
    let plan = runner.plan;
    let cases = plan.selected_cases();
    let runnable = cases.filter(|case| plan.unbound(case).is_empty());
    let mut commands = Command::all_of(runnable, &plan.suite.contract, may_be_silent(plan))?;
    commands.truncate(MOST_TRIED);
    let healthy = |(index, command): (usize, &Command)| {
        command.case_file(
            &format!("explore/healthy/{index}"),
            Script::default(),
            false,
            None,
        )
    };
    let text: String = commands.iter().enumerate().map(healthy).collect();
    let loaded = plan.suite.cases_in(Source::new("explore", &text))?;
    let must_succeed = |(case, command): (&Case, &Command)| {
        let mut case = case.clone();
        case.id = command.origin.clone();
        case.step[0].control = true;
        case.step[0].checks.clear();
        case.step[0].exit = Some(Form::Short(Exit::Name("success".into())));
        case
    };
    let mut attempts = Vec::new();
    runner.overlap(
        loaded.iter().zip(&commands).map(must_succeed).enumerate(),
        &mut |attempt| attempts.push(attempt),
    );
    attempts.sort_by_key(|attempt| attempt.report.position);
    let (mut subjects, mut broken) = (Vec::new(), Vec::new());
    for ((attempt, case), command) in attempts.into_iter().zip(loaded).zip(commands) {
        let mut traffic = Traffic::of(attempt.journal());
        let mut routes = case
            .sim
            .iter()
            .chain(&plan.suite.contract.sim)
            .flat_map(|script| &script.route);
        traffic.scripted_requests |= routes.any(|route| route.times.is_some());
        if !matches!(attempt.report.status, CaseStatus::Pass | CaseStatus::Warn) {
            broken.push(attempt.report);
        } else if !traffic.is_none() && subjects.len() < MOST_EXPLORED {
            let after_setup = [&plan.suite.contract.setup, &plan.target.setup, &case.setup]
                .iter()
                .any(|steps| !steps.is_empty());
            subjects.push(Subject {
                command,
                case,
                traffic,
                after_setup,
            });
        }
    }
    Ok((subjects, broken))
}

impl Subject {
    pub fn case(&self, id: String, trouble: Script, timeout: Option<Span>) -> Case {
        let mut case = Case {
            id,
            ..self.case.clone()
        };
        case.about = format!(
            "The command of {}, with generated faults.",
            self.command.origin
        );
        case.step[0].timeout = timeout;
        let (script, change) = self.command.scripts(trouble, self.after_setup);
        (case.sim, case.step[0].sim) = (Some(script), change);
        case
    }

    /// The text of a case file that will lie in `folder`.
    pub fn case_file(
        &self,
        id: &str,
        trouble: Script,
        timeout: Option<Span>,
        folder: &Path,
    ) -> String {
        let command = self.command.clone().seen_from(folder);
        command.case_file(id, trouble, self.after_setup, timeout)
    }
}
