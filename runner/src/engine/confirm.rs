//! Joins an overlapped attempt at a case with the rerun that was made alone.

use clivet_reports::{CaseReport, CaseStatus, Finding, Severity};

use crate::case::Attempt;

/// The rerun decides all that is about time, or that a shortage explains. It excuses nothing else.
pub fn confirmed(first: Attempt, mut second: CaseReport) -> CaseReport {
    let Attempt {
        report: first,
        mut lasting,
        was_starved,
        ..
    } = first;
    let had_findings = !was_starved && lasting.len() < first.findings.len();
    let recovered = match second.status {
        CaseStatus::Pass => had_findings,
        CaseStatus::Warn => had_findings && first.status == CaseStatus::Fail,
        _ => false,
    };
    lasting.retain(|finding| !second.findings.iter().any(|other| is_alike(finding, other)));
    let has_error = lasting
        .iter()
        .any(|finding| finding.severity == Severity::Error);
    second.status = match second.status {
        _ if has_error => CaseStatus::Fail,
        CaseStatus::Pass | CaseStatus::Skip if !lasting.is_empty() => CaseStatus::Warn,
        _ if recovered => CaseStatus::Flaky,
        status => status,
    };
    if !lasting.is_empty() {
        // They are shown with the runs that they are about.
        let offset = second.steps.len();
        lasting
            .iter_mut()
            .flat_map(|finding| &mut finding.step)
            .for_each(|step| *step += offset);
        second.findings.extend(lasting);
        second.steps.extend(first.steps);
        second.rerun = first.rerun;
        second.notes.push(
            "a rerun did not show all of this again, but a busy machine does not explain it".into(),
        );
    } else if had_findings {
        second.first_attempt = Some(Box::new(first));
    }
    second
}

fn is_alike(one: &Finding, other: &Finding) -> bool {
    (&one.rule, &one.clause, &one.source, one.severity)
        == (&other.rule, &other.clause, &other.source, other.severity)
}
