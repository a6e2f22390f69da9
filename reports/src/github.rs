//! Workflow commands that GitHub Actions shows as annotations.

use std::io::{self, Write};
use std::slice;

use crate::summary::{self, Clauses, case_list};
use crate::terminal::{failure, page::Page};
use crate::text::visible;
use crate::{Report, Verdict};

/// GitHub shows ten annotations of each level for a step, and the log has the rest anyway.
const MOST_OF_A_KIND: usize = 10;

pub(crate) fn render(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let clauses = Clauses::of(report);
    let problems = summary::problems(&report.cases);
    for (level, fails) in [("error", true), ("warning", false)] {
        let open = problems.iter().filter(|problem| !problem.is_known());
        let problems = open.filter(|problem| report.is_failed_by(problem.finding()) == fails);
        for problem in problems.take(MOST_OF_A_KIND) {
            let alone = slice::from_ref(problem);
            let text = Page::plain_text(|page| failure::problems(page, &clauses, alone));
            let title = format!("{}: {}", problem.clause_list(0), case_list(&problem.cases));
            command(out, level, &title, text.trim_end())?;
        }
    }
    for group in summary::undecided(report).iter().take(MOST_OF_A_KIND) {
        let text = Page::plain_text(|page| failure::unjudged(page, group));
        let title = format!("{}: {}", group.status, case_list(&group.cases));
        command(out, "error", &title, text.trim_end())?;
    }
    for problem in summary::run_problems(report).iter().take(MOST_OF_A_KIND) {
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
