//! Expected failures: which findings they cover, and when one has gone stale.

use std::collections::HashMap;

use wildmatch::WildMatch;

use crate::{CaseReport, CaseStatus, Finding, KnownReport, Severity};

/// Whether a glob selects a case. `*` crosses `/`, and `?` is any one character.
pub fn case_matches(glob: &str, id: &str) -> bool {
    if is_glob(glob) {
        WildMatch::new(glob).matches(id)
    } else {
        glob == id
    }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// Sets how many of a suite's cases each entry matches.
pub fn count_matches<'a>(entries: &mut [KnownReport], ids: impl Iterator<Item = &'a str>) {
    let index = Index::new(entries);
    for position in ids.flat_map(|id| index.entries_for(id)) {
        entries[position].cases_matched += 1;
    }
}

/// Marks the findings, cases and stale entries, whatever an earlier call marked.
pub(crate) fn apply(entries: &mut [KnownReport], cases: &mut [CaseReport]) {
    let index = Index::new(entries);
    let mut sightings = vec![Sighting::default(); entries.len()];
    for case in cases {
        for finding in &mut case.findings {
            finding.known = None;
        }
        for position in index.entries_for(&case.id) {
            sightings[position].cover(&entries[position], case);
        }
        settle_status(case);
    }
    for (entry, seen) in entries.iter_mut().zip(sightings) {
        let disproved = seen.cases >= entry.cases_matched && seen.judged && !seen.may_still_fail;
        entry.stale = entry.cases_matched == 0 || disproved;
    }
}

/// `--write-known` writes an entry for each case, so plain ids are looked up and not scanned.
struct Index {
    by_id: HashMap<String, Vec<usize>>,
    globs: Vec<(usize, WildMatch)>,
}

impl Index {
    fn new(entries: &[KnownReport]) -> Self {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let mut globs = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            if is_glob(&entry.case) {
                globs.push((position, WildMatch::new(&entry.case)));
            } else {
                by_id.entry(entry.case.clone()).or_default().push(position);
            }
        }
        Self { by_id, globs }
    }

    fn entries_for(&self, id: &str) -> Vec<usize> {
        let exact = self.by_id.get(id).into_iter().flatten().copied();
        let globbed = self.globs.iter().filter(|(_, glob)| glob.matches(id));
        exact
            .chain(globbed.map(|(position, _)| *position))
            .collect()
    }
}

/// What this report shows of one entry.
#[derive(Clone, Default)]
struct Sighting {
    cases: usize,
    judged: bool,
    may_still_fail: bool,
}

impl Sighting {
    fn cover(&mut self, entry: &KnownReport, case: &mut CaseReport) {
        self.cases += 1;
        let judged_for_entry = |clause| case.judged.contains(clause);
        self.judged |= case.status.was_judged() && entry.clause.iter().all(judged_for_entry);
        let mut earlier = case.first_attempt.iter().flat_map(|run| &run.findings);
        self.may_still_fail |= case.status.is_undecided() || earlier.any(|f| entry.covers(f));
        for finding in case.findings.iter_mut().filter(|f| entry.covers(f)) {
            self.may_still_fail = true;
            finding.known.get_or_insert_with(|| entry.reason.clone());
        }
    }
}

impl KnownReport {
    /// All that decides what it covers: its case, clause, rule and symptom.
    pub fn key(&self) -> [Option<&str>; 4] {
        let Self {
            case,
            clause,
            rule,
            symptom,
            ..
        } = self;
        [
            Some(case),
            clause.as_deref(),
            rule.as_deref(),
            symptom.as_deref(),
        ]
    }

    /// Whether it covers a finding, supposing that it matches the finding's case.
    pub fn covers(&self, finding: &Finding) -> bool {
        self.clause.iter().all(|clause| *clause == finding.clause)
            && self.rule.iter().all(|rule| *rule == finding.rule)
            && (self.symptom.is_none() || self.symptom == finding.symptom)
    }
}

/// A case is `known` when its gravest findings are all covered, unless it has a reason to be inconclusive too.
fn settle_status(case: &mut CaseReport) {
    use CaseStatus::{Fail, Inconclusive, Known, Warn};
    let has_errors = case.findings.iter().any(|f| f.severity == Severity::Error);
    let (gravest, uncovered) = match case.status {
        Fail | Inconclusive | Known | Warn if has_errors => (Severity::Error, Fail),
        Known | Warn if !case.findings.is_empty() => (Severity::Warning, Warn),
        _ => return,
    };
    let mut findings = case.findings.iter().filter(|f| f.severity == gravest);
    let covered = findings.all(|finding| finding.known.is_some());
    case.status = match (covered, &case.reason) {
        (true, None) => Known,
        (true, Some(_)) => Inconclusive,
        (false, _) => uncovered,
    };
}
