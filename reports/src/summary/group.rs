//! Grouping, and naming the members of a group.

use std::collections::HashMap;
use std::hash::Hash;

use crate::words::some_of;
use crate::{CaseReport, ClauseReport};

/// Groups values by key, in the order that the keys first appear.
pub(crate) fn grouped<K: Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups = HashMap::<K, (usize, Vec<V>)>::new();
    for (position, (key, value)) in pairs.enumerate() {
        let (_, values) = groups.entry(key).or_insert((position, Vec::new()));
        values.push(value);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_unstable_by_key(|(_, (position, _))| *position);
    let unnumbered = groups.into_iter().map(|(key, (_, values))| (key, values));
    unnumbered.collect()
}

/// Each note, with the cases that make it.
pub(crate) fn notes(cases: &[CaseReport]) -> Vec<(&String, Vec<&CaseReport>)> {
    let notes = cases
        .iter()
        .map(|case| case.notes.iter().map(move |note| (note, case)));
    grouped(notes.flatten())
}

/// `a, b, c and 37 more`
pub(crate) fn case_list(cases: &[&CaseReport]) -> String {
    some_of(cases.iter().map(|case| case.id.as_str()), cases.len(), 3)
}

pub(crate) fn clause_list(clauses: &[&ClauseReport]) -> String {
    some_of(
        clauses.iter().map(|clause| clause.id.as_str()),
        clauses.len(),
        20,
    )
}
