//! What got worse between two releases of a program, judged from their reports.

mod curve;
mod fields;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};

use serde::Serialize;

pub use self::fields::too_large;
use crate::summary::{grouped, reason};
use crate::terminal::page::{CYAN, GREEN, PLAIN, Page, RED, YELLOW};
use crate::words::{counted, some_of};
use crate::{CaseReport, ClauseReport, ClauseStatus, FORMAT, Report, Severity, visible};

/// The comparison of two reports.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub format: u32,
    /// How many cases were judged in both reports. Nothing is concluded from the others.
    pub compared: usize,
    pub regressions: Vec<Change>,
    /// Differences that break no caller, and what could not be compared.
    pub notes: Vec<Change>,
    /// What the contract asks from one release to the next, by clause.
    pub release_clauses: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Such as `clause-regressed`, `field-removed`, `field-retyped` or `backoff-changed`.
    pub rule: &'static str,
    /// A clause, the path of a field, or a case.
    pub subject: String,
    pub message: String,
    /// The cases that show it.
    pub cases: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the reports are of different suites: {} and {}", visible(.0), visible(.1))]
pub struct DifferentSuites(String, String);

/// One case, as the old and the new release ran it.
type Pair<'a> = (&'a CaseReport, &'a CaseReport);

/// A change as one case shows it: the rule, the subject and the message.
type Sighting = (&'static str, String, String);

const REGRESSIONS: [&str; 4] = [
    "clause-regressed",
    "field-removed",
    "field-retyped",
    "backoff-changed",
];

/// Notes which say that something the old report shows could not be looked at in the new one.
const BLIND_SPOTS: [&str; 2] = ["case-undecided", "fields-uncompared"];

impl Change {
    fn new((rule, subject, message): Sighting, cases: Vec<String>) -> Self {
        Self {
            rule,
            subject,
            message,
            cases,
        }
    }
}

impl Diff {
    pub fn between(old: &Report, new: &Report) -> Result<Self, DifferentSuites> {
        if old.suite.name != new.suite.name {
            return Err(DifferentSuites(
                old.suite.name.clone(),
                new.suite.name.clone(),
            ));
        }
        let judged = |case: &&CaseReport| case.status.was_judged();
        let earlier: HashMap<_, _> = old
            .cases
            .iter()
            .filter(judged)
            .map(|c| (&c.id, c))
            .collect();
        let later = new.cases.iter().filter(judged);
        let pairs: Vec<Pair> = later
            .filter_map(|c| Some((*earlier.get(&c.id)?, c)))
            .collect();

        let mut changes = clauses(old, new, &pairs);
        let sightings = pairs.iter().flat_map(|&(before, after)| {
            let curves = before.backoff.as_ref().zip(after.backoff.as_ref());
            let curve = curves.and_then(|(a, b)| curve::compare(&after.id, a, b));
            let seen = fields::compare(before, after).into_iter().chain(curve);
            seen.map(|sighting| (sighting, after.id.clone()))
        });
        let undecided = new.cases.iter().filter(|case| case.status.is_undecided());
        let lost = undecided.filter(|case| earlier.contains_key(&case.id));
        let lost = lost.map(|case| {
            let message = format!("it can no longer be judged: {}", reason(case));
            let sighting = ("case-undecided", case.status.to_string(), message);
            (sighting, case.id.clone())
        });
        for (sighting, mut cases) in grouped(sightings.chain(lost)) {
            cases.dedup();
            changes.push(Change::new(sighting, cases));
        }
        let has_large_output = changes.iter().any(|c| c.rule == "fields-too-large");
        let mut of_the_run = |sighting| changes.push(Change::new(sighting, Vec::new()));
        if let (Some(before), Some(after)) = (&old.backoff, &new.backoff)
            && new.cases.iter().all(|case| case.backoff.is_none())
            && let Some(sighting) = curve::compare(&new.suite.name, before, after)
        {
            of_the_run(sighting);
        }
        if has_large_output && !pairs.iter().any(|(_, after)| fields::has_fields(after)) {
            let message = "no output was small enough to have its fields compared";
            of_the_run(("fields-uncompared", String::new(), message.to_owned()));
        }
        if old.suite.digest != new.suite.digest {
            let message = "the suite changed between the runs, which may explain a difference";
            of_the_run(("suite-changed", new.suite.name.clone(), message.to_owned()));
        }
        let (regressions, notes) = changes
            .into_iter()
            .partition(|c| REGRESSIONS.contains(&c.rule));
        Ok(Self {
            format: FORMAT,
            compared: pairs.len(),
            regressions,
            notes,
            release_clauses: new
                .release_clauses
                .iter()
                .map(|c| (c.id.clone(), c.text.clone()))
                .collect(),
        })
    }

    /// 1 on a regression, 3 when one may have gone unseen, and otherwise 0.
    pub fn exit_code(&self) -> u8 {
        let is_blind = |note: &Change| BLIND_SPOTS.contains(&note.rule);
        if !self.regressions.is_empty() {
            1
        } else if self.compared == 0 || self.notes.iter().any(is_blind) {
            3
        } else {
            0
        }
    }

    /// Writes it for a terminal, with ANSI styles.
    pub fn render(&self, out: &mut impl Write) -> io::Result<()> {
        let mut page = Page::styled();
        // One missing binding leaves many clauses untested.
        let (untested, notes): (Vec<_>, _) = self
            .notes
            .iter()
            .partition(|note| note.rule == "clause-untested");
        if !untested.is_empty() {
            let ids = some_of(
                untested.iter().map(|note| &*note.subject),
                untested.len(),
                20,
            );
            page.heading(
                CYAN,
                "note[clause-untested]",
                &format!("no longer tested: {ids}"),
            );
        }
        for (style, label, changes) in [
            (CYAN, "note", notes),
            (RED, "error", self.regressions.iter().collect()),
        ] {
            for change in changes {
                let (rule, cases) = (change.rule, &change.cases);
                page.heading(style, format_args!("{label}[{rule}]"), &change.message);
                if !cases.is_empty() {
                    page.place(&some_of(cases.iter().map(String::as_str), cases.len(), 3));
                }
            }
            page.gap();
        }
        if !self.regressions.is_empty() && !self.release_clauses.is_empty() {
            page.heading(
                CYAN,
                "note",
                "from one release to the next, the contract asks",
            );
            self.release_clauses
                .iter()
                .for_each(|(id, text)| page.fact(id, text));
            page.gap();
        }
        let (style, outcome) = match self.exit_code() {
            0 => (GREEN, "pass"),
            1 => (RED, "fail"),
            _ => (YELLOW, "inconclusive"),
        };
        let regressions = counted(self.regressions.len(), "regression");
        let cases = counted(self.compared, "case");
        page.line(&[
            (style, outcome),
            (
                PLAIN,
                &format!(": {regressions} in {cases} judged in both reports"),
            ),
        ]);
        out.write_all(page.finish().as_bytes())
    }
}

/// A clause regressed when it passed and now does not, or when a case that kept it now breaks it.
fn clauses(old: &Report, new: &Report, pairs: &[Pair]) -> Vec<Change> {
    let mut newly_broken = HashMap::<&str, Vec<String>>::new();
    for (before, after) in pairs {
        let mut seen = HashSet::new();
        for finding in after.standing_findings() {
            let clause = &finding.clause;
            let mut earlier = before.standing_findings().filter(|f| f.clause == *clause);
            let as_grave =
                earlier.any(|f| f.severity == Severity::Error || f.severity == finding.severity);
            if before.judged.contains(clause) && !as_grave && seen.insert(clause) {
                newly_broken
                    .entry(clause)
                    .or_default()
                    .push(after.id.clone());
            }
        }
    }
    let earlier: HashMap<_, _> = old.clauses.iter().map(|c| (&c.id, c.status)).collect();
    let same_suite = old.suite.digest == new.suite.digest;
    let change = |clause: &ClauseReport| {
        use ClauseStatus::{Fail, Known, Pass, Untested, Warn};
        let cases = newly_broken.remove(clause.id.as_str()).unwrap_or_default();
        let (before, after) = (*earlier.get(&clause.id)?, clause.status);
        let rule = match (before, after) {
            _ if !cases.is_empty() => "clause-regressed",
            (Pass, Warn | Known | Fail) if same_suite => "clause-regressed",
            (Pass | Untested, Warn | Known | Fail) => "clause-uncompared",
            (Pass | Warn | Known | Fail, Untested) => "clause-untested",
            (Warn | Known | Fail, Pass) => "clause-fixed",
            _ => return None,
        };
        let ClauseReport { id, text, .. } = clause;
        let message = match before == after {
            true => format!("{id} is broken in more cases: {text}"),
            false => format!("{id} went from {before} to {after}: {text}"),
        };
        Some(Change::new((rule, id.clone(), message), cases))
    };
    new.clauses.iter().filter_map(change).collect()
}
