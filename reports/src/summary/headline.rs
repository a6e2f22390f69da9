//! The short list that sums up a run: one line for each thing that is wrong.

use super::group::clause_list;
use super::problem::Problem;
use super::unjudged::Unjudged;
use crate::words::counted;
use crate::{CaseReport, CaseStatus, Finding, Report};

/// One line of the list.
pub(crate) struct Headline {
    pub status: CaseStatus,
    /// Such as `error[exit-code]` or `inconclusive`.
    pub label: String,
    pub message: String,
    /// Such as `16 cases`; empty for a problem of the whole run.
    pub extent: String,
}

/// A line for each problem, then for each undecided group, then for each problem of the whole run.
pub(crate) fn headlines(
    report: &Report,
    problems: &[Problem],
    undecided: &[Unjudged],
) -> Vec<Headline> {
    let of_cases = problems.iter().map(|problem| {
        let finding = problem.finding();
        Headline {
            status: finding.status(),
            label: finding.title(),
            message: in_one_line(finding),
            extent: problem.extent(),
        }
    });
    let unjudged = undecided.iter().map(|group| Headline {
        status: group.status,
        label: group.status.to_string(),
        message: group.reason.to_owned(),
        extent: counted(group.cases.len(), "case"),
    });
    let of_the_run = run_problems(report).into_iter().map(|problem| Headline {
        status: match problem.fails {
            true => CaseStatus::Fail,
            false => CaseStatus::Inconclusive,
        },
        label: format!("error[{}]", problem.rule),
        message: problem.message,
        extent: String::new(),
    });
    of_cases.chain(unjudged).chain(of_the_run).collect()
}

/// What happened, and what was expected unless the message says that already.
fn in_one_line(finding: &Finding) -> String {
    let message = &finding.message;
    let is_said = |expected: &str| {
        let quoted = expected.find(['"', '/']).map(|start| &expected[start..]);
        message.contains(", and must not")
            || message.contains(&format!(", not {expected}"))
            || quoted.is_some_and(|quoted| message.contains(quoted))
    };
    match &finding.expected {
        Some(expected) if !is_said(expected) => format!("{message}; expected {expected}"),
        _ => message.clone(),
    }
}

/// Something wrong with the run as a whole, which no single case shows.
pub(crate) struct RunProblem {
    pub rule: &'static str,
    pub message: String,
    /// It fails the run; otherwise it keeps clivet from judging.
    pub fails: bool,
}

pub(crate) fn run_problems(report: &Report) -> Vec<RunProblem> {
    let mut problems = Vec::new();
    let mut add = |rule, message, fails| {
        problems.push(RunProblem {
            rule,
            message,
            fails,
        })
    };
    for entry in report.known.iter().filter(|entry| entry.stale) {
        add("stale-known", entry.staleness(), true);
    }
    let gaps = report.strict_gaps();
    if !gaps.is_empty() {
        let message = format!(
            "--strict fails untested MUST clauses: {}",
            clause_list(&gaps)
        );
        add("strict", message, true);
    }
    let explained = |case: &CaseReport| case.status.is_undecided();
    if report.scope.interrupted {
        add(
            "interrupted",
            "a signal ended the run early".to_owned(),
            false,
        );
    } else if !report.tested_something()
        && !report.is_one_of_several_shards()
        && !report.cases.iter().any(explained)
    {
        add("nothing-tested", "no case ran".to_owned(), false);
    }
    problems
}
