//! Puts the shards of one run back together.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::words::some_of;
use crate::{KnownReport, ProgramInfo, Report, Shard, Unbound, visible};

/// Why reports do not make up one run. Each names the reports as the caller did.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("there is no report to merge")]
    Empty,
    #[error("{0} is not a shard; only the reports of `clivet run --shard I/N` can be merged")]
    NotAShard(String),
    #[error("{first} and {second} are not shards of one run: they differ in {what}")]
    Mismatch {
        first: String,
        second: String,
        what: String,
    },
    #[error("{first} and {second} are both shard {}/{}", shard.index, shard.count)]
    DoubledShard {
        first: String,
        second: String,
        shard: Shard,
    },
    #[error("missing: shard {0}")]
    MissingShards(String),
    #[error("the case {} is in two shards, so they selected cases differently", visible(.0))]
    DoubledCase(String),
}

/// Merges every shard of one run, each with a name for messages, or passes one whole report through.
pub fn merge(mut reports: Vec<(String, Report)>) -> Result<Report, MergeError> {
    reports.sort_by_key(|(_, report)| report.scope.shard.map(|shard| shard.index));
    if !matches!(reports.as_slice(), [(_, only)] if only.scope.shard.is_none()) {
        check_shards(&reports)?;
    }
    let mut reports = reports.into_iter().map(|(_, report)| report);
    let mut whole = reports.next().ok_or(MergeError::Empty)?;
    for shard in reports {
        whole.absorb(shard);
    }
    whole.scope.settings.clear();
    whole.cases.sort_by_key(|case| case.position);
    let mut ids = HashSet::with_capacity(whole.cases.len());
    if let Some(case) = whole.cases.iter().find(|case| !ids.insert(&case.id)) {
        return Err(MergeError::DoubledCase(case.id.clone()));
    }
    if whole.scope.shard.take().is_some() && whole.backoff.is_some() {
        let first = whole.cases.iter().find_map(|case| case.backoff.clone());
        whole.backoff = first.or(whole.backoff);
    }
    whole.conclude();
    Ok(whole)
}

/// `reports` are in the order of their shard numbers.
fn check_shards(reports: &[(String, Report)]) -> Result<(), MergeError> {
    let (first_name, first) = reports.first().ok_or(MergeError::Empty)?;
    let mut names = BTreeMap::new();
    for (name, report) in reports {
        let numbered = report
            .scope
            .shard
            .filter(|s| (1..=s.count).contains(&s.index));
        let shard = numbered.ok_or_else(|| MergeError::NotAShard(name.clone()))?;
        let second = name.clone();
        if let Some(what) = difference(first, report) {
            return Err(MergeError::Mismatch {
                first: first_name.clone(),
                second,
                what,
            });
        }
        if let Some(first) = names.insert(shard.index, name.clone()) {
            return Err(MergeError::DoubledShard {
                first,
                second,
                shard,
            });
        }
    }
    let count = first.scope.shard.map_or(0, |shard| shard.count);
    if names.len() == count {
        return Ok(());
    }
    let missing = (1..=count).filter(|index| !names.contains_key(index));
    let missing = missing.map(|index| format!("{index}/{count}"));
    Err(MergeError::MissingShards(some_of(
        missing,
        count - names.len(),
        10,
    )))
}

fn difference(a: &Report, b: &Report) -> Option<String> {
    let count = |report: &Report| report.scope.shard.map(|shard| shard.count);
    let same_known =
        (a.known.iter().map(KnownReport::key)).eq(b.known.iter().map(KnownReport::key));
    let checks = [
        (a.suite == b.suite, "their suite"),
        (same_program(&a.program, &b.program), "their program"),
        (count(a) == count(b), "their number of shards"),
        (a.clivet == b.clivet, "their version of clivet"),
        (
            a.scope.filtered == b.scope.filtered,
            "the cases that they select",
        ),
        (same_known, "their [[known]] entries"),
    ];
    if let Some((_, what)) = checks.into_iter().find(|(same, _)| !same) {
        return Some(what.to_owned());
    }
    let (a, b) = (&a.scope.settings, &b.scope.settings);
    let names = a
        .keys()
        .chain(b.keys())
        .filter(|name| a.get(*name) != b.get(*name));
    let names: BTreeSet<_> = names.map(|name| format!("`{}`", visible(name))).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
}

/// Machines keep one program in different folders, so digests stand in for absolute paths.
fn same_program(a: &ProgramInfo, b: &ProgramInfo) -> bool {
    let same_word = |(x, y): (&String, &String)| {
        let (x, y) = (Path::new(x), Path::new(y));
        let moved = x.is_absolute() && y.is_absolute() && x.file_name() == y.file_name();
        x == y || (moved && a.digest.is_some())
    };
    a.digest == b.digest
        && a.command.len() == b.command.len()
        && a.command.iter().zip(&b.command).all(same_word)
}

impl Report {
    fn absorb(&mut self, shard: Report) {
        self.scope.interrupted |= shard.scope.interrupted;
        self.strict |= shard.strict;
        self.started = shard.started.min(std::mem::take(&mut self.started));
        self.duration_ms = self.duration_ms.max(shard.duration_ms);
        self.backoff = self.backoff.take().or(shard.backoff);
        self.cases.extend(shard.cases);
        for unbound in shard.unbound {
            match self.unbound.iter_mut().find(|own| own.name == unbound.name) {
                Some(Unbound { cases, .. }) => *cases += unbound.cases,
                None => self.unbound.push(unbound),
            }
        }
    }
}
