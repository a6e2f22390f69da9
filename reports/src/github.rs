//! Workflow commands that GitHub Actions shows as annotations.

use std::io::{self, Write};
use std::slice;

use crate::summary::{self, Causes, case_list};
use crate::terminal::{failure, page::Page};
use crate::text::visible;
use crate::{CaseStatus, Report, Verdict};

/// GitHub shows ten annotations of each level for a step, and the log has the rest anyway.
const MOST_OF_A_KIND: usize = 10;

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let causes = Causes::of(report).among(&report.cases);
    for (level, fails) in [("error", true), ("warning", false)] {
        let open = causes.iter().filter(|cause| cause.finding.known.is_none());
        let causes = open.filter(|cause| report.is_failed_by(cause.finding) == fails);
        for cause in causes.take(MOST_OF_A_KIND) {
            let mut page = Page::plain();
            failure::causes(&mut page, slice::from_ref(cause));
            let title = format!("{}: {}", cause.clause_list(0), case_list(&cause.cases));
            command(out, level, &title, page.finish().trim_end())?;
        }
    }
    for status in [CaseStatus::Error, CaseStatus::Inconclusive] {
        for (reason, cases) in summary::by_reason(report, status)
            .iter()
            .take(MOST_OF_A_KIND)
        {
            let title = format!("{status}: {}", case_list(cases));
            command(out, "error", &title, &visible(reason))?;
        }
    }
    for problem in summary::problems(report).iter().take(MOST_OF_A_KIND) {
        command(out, "error", problem.rule, &visible(&problem.message))?;
    }
    if report.verdict == Verdict::Partial && !report.is_one_of_several_shards() {
        command(out, "notice", "partial", &visible(&summary::totals(report)))?;
    }
    Ok(())
}

fn command(out: &mut impl Write, level: &str, title: &str, message: &str) -> io::Result<()> {
    let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let title = escape(&visible(title))
        .replace(':', "%3A")
        .replace(',', "%2C");
    writeln!(out, "::{level} title=clivet {title}::{}", escape(message))
}
