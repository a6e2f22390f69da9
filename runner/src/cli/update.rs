//! `run --update`: accepts the changed results and retry curves of saved audits, and nothing else.

use std::path::Path;

use clivet_reports::{CaseStatus, Finding, Report, Severity, visible, write_public};
use clivet_suites::Rule;
use clivet_suites::audit::SAVED_RESULT;

use super::Error;
use crate::checks::audit::Snapshot;
use crate::init::infer;
use crate::plan::Plan;

/// Writes what the run has handed over, takes its findings out of the report, and says what changed.
pub fn accept(plan: &Plan, report: &mut Report) -> Result<String, Error> {
    let mut lines = Vec::new();
    for change in plan
        .options
        .accepted
        .iter()
        .flat_map(|accepted| accepted.take())
    {
        let Some(case) = report
            .cases
            .iter_mut()
            .find(|case| case.id == change.case && case.reason.is_none())
        else {
            continue;
        };
        write_public(&change.file, change.text.as_bytes())
            .map_err(Error::unwritable(&change.file))?;
        let is_of_schema =
            |finding: &Finding| finding.clause == SAVED_RESULT && finding.rule == Rule::Schema.id();
        let schema = Path::new(&plan.suite.origin)
            .join("schemas")
            .join(change.file.file_name().unwrap_or_default());
        let values = Snapshot::load(&change.file).map_err(Error::usage)?.values();
        let is_inferred_again = schema.exists() && case.findings.iter().any(is_of_schema);
        if is_inferred_again {
            let inferred = format!("{:#}\n", infer::schema(&Vec::from_iter(&values)));
            write_public(&schema, inferred.as_bytes()).map_err(Error::unwritable(&schema))?;
        }
        let is_change = |finding: &Finding| {
            [Rule::ChangedResult.id(), Rule::ChangedCurve.id()].contains(&finding.rule.as_str())
        };
        for finding in case.findings.iter().filter(|finding| is_change(finding)) {
            lines.push(format!("updated {}: {}", case.id, finding.message));
            lines.extend(finding.expected.iter().map(|was| format!("  - {was}")));
            lines.extend(finding.seen.iter().map(|is| format!("  + {is}")));
        }
        lines.extend(
            is_inferred_again.then(|| format!("updated {}: its schema is inferred again", case.id)),
        );
        case.findings.retain(|finding| {
            !(is_change(finding) || (is_inferred_again && is_of_schema(finding)))
        });
        case.status = match case
            .findings
            .iter()
            .map(|finding| finding.severity == Severity::Error)
            .max()
        {
            Some(true) => CaseStatus::Fail,
            Some(false) => CaseStatus::Warn,
            None => CaseStatus::Pass,
        };
    }
    report.conclude();
    let lines: Vec<_> = lines.iter().map(|line| visible(line)).collect();
    Ok(if lines.is_empty() {
        "No saved result or curve has changed.".into()
    } else {
        lines.join("\n")
    })
}
