//! What was skipped, in a few lines, with what would have it tested.

use super::page::{CYAN, PLAIN, Page, YELLOW};
use crate::summary::{Skips, case_list, clause_list};
use crate::words::{counted, some_of};
use crate::{Report, Unbound};

const BINDINGS_IN_WORDS: usize = 5;
const MOST_REASONS: usize = 8;

pub(super) fn summary(page: &mut Page, report: &Report) {
    let skips = Skips::of(report);
    page.gap();
    for group in skips.others.iter().take(MOST_REASONS) {
        let cases = format!(" ({})", case_list(&group.cases));
        skipped(page, &(group.reason.to_owned() + &cases));
    }
    if let Some(rest @ [_, ..]) = skips.others.get(MOST_REASONS..) {
        let cases = counted(rest.iter().map(|g| g.cases.len()).sum(), "more case");
        skipped(page, &format!("{cases}; the HTML report has each reason"));
    }
    if !report.unbound.is_empty() {
        bindings(page, skips.unbound.len(), &report.unbound);
    }
    let musts = report.untested_musts();
    let whole_suite = !report.scope.filtered && !report.is_one_of_several_shards();
    if whole_suite && report.tested_something() && !musts.is_empty() {
        let ids = clause_list(&musts);
        page.line(&[(YELLOW, "untested"), (PLAIN, ": "), (PLAIN, &ids)]);
    }
}

fn skipped(page: &mut Page, text: &str) {
    page.line(&[(CYAN, "skipped"), (PLAIN, ": "), (PLAIN, text)]);
}

/// `unbound` begins with those that unlock most.
fn bindings(page: &mut Page, waiting: usize, unbound: &[Unbound]) {
    let cases = counted(waiting, "case");
    let remedy = "to test them, give these a value under [bind] in the target";
    skipped(page, &format!("{cases}; {remedy}"));
    let (first, rest) = unbound.split_at(unbound.len().min(BINDINGS_IN_WORDS));
    for binding in first {
        let name = format!("{} ({})", binding.name, counted(binding.cases, "case"));
        page.fact(&name, &binding.about);
        // An example that is a JSONPath fits one program only, and tells a reader nothing here.
        if !binding.line.contains("\"$") {
            page.quote(&[(PLAIN, "  "), (PLAIN, &binding.line)]);
        }
    }
    if !rest.is_empty() {
        let names = rest.iter().map(|binding| binding.name.as_str());
        page.fact("also", &some_of(names, rest.len(), 20));
    }
    let help = "`clivet init` writes an example of each, and the HTML report has them too";
    page.fact("help", help);
}
