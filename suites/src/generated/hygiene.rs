//! The hygiene suite for a command that prints no JSON.

use crate::assertion::Assertion;
use crate::load::suite::Suite;
use crate::source::At;
use crate::step::Step;

/// The clauses that say nothing of plain text.
const ABOUT_JSON: [&str; 8] = [
    "HY-1", "HY-2", "HY-3", "HY-5", "HY-6", "HY-12", "HY-16", "HY-17",
];

impl Suite {
    /// The built-in suite `hygiene` without its clauses, cases and assertions about JSON.
    pub fn hygiene_for_text() -> Self {
        let mut suite = Self::load("hygiene").expect("a test loads this suite");
        let applies = |clause: &String| !ABOUT_JSON.contains(&clause.as_str());
        let is_not_framing = |assertion: &At<Assertion>| assertion.stream_test().is_none();
        for step in suite.cases.iter_mut().flat_map(|case| &mut case.step) {
            step.checks.clear();
            step.requires.retain(is_not_framing);
            step.expect.retain(is_not_framing);
        }
        let checks_something = |step: &At<Step>| step.checks_something();
        let cases = &mut suite.cases;
        cases.retain(|case| applies(&case.clause) && case.step.iter().any(checks_something));
        suite.contract.clause.retain(|id, _| applies(id));
        suite
    }
}
