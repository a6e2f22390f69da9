//! The faulted runs of an audit as a table, and as one finding for each request and rule.

use std::collections::{BTreeMap, BTreeSet};

use clivet_reports::{AuditCell, AuditRow, AuditTable, CaseStatus};
use clivet_suites::Rule;

use super::attempts::Series;
use super::director::Treatment;
use super::faults::Kind;
use super::prober::Probed;
use super::requests::Sample;
use crate::judge::Breach;
use crate::observation::Ending;

/// All that one request met under one kind of fault.
pub struct Cell {
    pub sample: Sample,
    pub request: String,
    pub kind: Kind,
    pub runs: Vec<Probed>,
    /// Why a run could not be judged.
    pub obstacle: Option<String>,
}

impl Cell {
    fn breaches(&self) -> impl Iterator<Item = (&Probed, &Breach)> {
        self.runs.iter().flat_map(|run| {
            run.tested
                .iter()
                .filter_map(move |(_, breach)| Some((run, breach.as_ref()?)))
        })
    }

    pub fn is_judged(&self) -> bool {
        self.runs.iter().any(|run| !run.tested.is_empty())
    }

    fn shown(&self, fails: &impl Fn(&Breach) -> bool) -> AuditCell {
        let worst = self.breaches().min_by_key(|(_, breach)| !fails(breach));
        let rules: BTreeSet<String> = self
            .breaches()
            .map(|(_, breach)| breach.rule.to_string())
            .collect();
        let (text, status, run) = match (worst, self.runs.last()) {
            (Some((run, breach)), _) => {
                let status = if fails(breach) {
                    CaseStatus::Fail
                } else {
                    CaseStatus::Warn
                };
                (in_brief(breach.rule, fails(breach)), status, run.run)
            }
            (None, Some(last)) if self.is_judged() && self.obstacle.is_none() => {
                (outcome(last), CaseStatus::Pass, last.run)
            }
            (None, last) => (
                "not judged".into(),
                CaseStatus::Inconclusive,
                last.and_then(|last| last.run),
            ),
        };
        AuditCell {
            text,
            status,
            rules: rules.into_iter().collect(),
            step: run,
        }
    }
}

fn outcome(run: &Probed) -> String {
    let tries = run
        .conduct
        .series
        .iter()
        .map(Series::tries)
        .max()
        .unwrap_or_default();
    match (run.conduct.ending, run.probe.treatment) {
        (Ending::EndedByUs(_), _) if tries < 2 => "waits".into(),
        (Ending::EndedByUs(_), _) => format!("{tries}+ tries"),
        (_, Treatment::ForGood(_)) if tries > 1 => format!("{tries} tries"),
        (Ending::Exit(0), _) => "ok".into(),
        (ending, _) => ending.to_string(),
    }
}

fn in_brief(rule: Rule, fails: bool) -> String {
    let word = match rule {
        Rule::SilentLoss => "loss",
        Rule::WrongResult => "wrong",
        Rule::RetryStorm => "storm",
        Rule::ChangedRetry => "body lost",
        Rule::CredentialForwarded => "leak",
        Rule::TooSlow => "slow",
        Rule::BrokenOutput => "broken",
        Rule::RepeatedWrite => "resent",
        Rule::EarlyRetry => "early",
        Rule::FutileRetry => "futile",
        Rule::EndlessPaging => "endless",
        Rule::SecretPrinted => "secret",
        Rule::StackTrace => "trace",
        Rule::SilentFailure => "silent",
        other => other.id(),
    };
    if fails {
        word.to_uppercase()
    } else {
        word.into()
    }
}

/// `cells` are in the order of their rows.
pub fn table(cells: &[Cell], fails: impl Fn(&Breach) -> bool) -> AuditTable {
    let columns: Vec<Kind> = Kind::ALL
        .into_iter()
        .filter(|kind| cells.iter().any(|cell| cell.kind == *kind))
        .collect();
    let row = |cells: &[Cell]| {
        let under = |kind: &Kind| {
            cells
                .iter()
                .find(|cell| cell.kind == *kind)
                .map(|cell| cell.shown(&fails))
        };
        AuditRow {
            request: cells[0].request.clone(),
            alike: cells[0].sample.alike,
            cells: columns.iter().map(under).collect(),
        }
    };
    AuditTable {
        faults: columns.iter().map(Kind::to_string).collect(),
        rows: cells
            .chunk_by(|one, next| one.sample == next.sample)
            .map(row)
            .collect(),
    }
}

/// Each with the index of the run that shows it.
pub fn findings(cells: &[Cell]) -> Vec<(Breach, Option<usize>)> {
    let mut problems: BTreeMap<_, Vec<(&Cell, &Probed, &Breach)>> = BTreeMap::new();
    for cell in cells {
        for (run, breach) in cell.breaches() {
            problems
                .entry((breach.advisory, breach.rule, cell.sample.entry))
                .or_default()
                .push((cell, run, breach));
        }
    }
    let finding = |mut sightings: Vec<(&Cell, &Probed, &Breach)>| {
        // A 503 is the plainest way to say that a server failed.
        sightings.sort_by_key(|(cell, ..)| cell.kind != Kind::Status(503));
        sightings.dedup_by_key(|(cell, ..)| cell.kind);
        let (cell, run, breach) = sightings[0];
        let once = matches!(run.probe.treatment, Treatment::Once(kind) if !kind.is_legal() && run.conduct.series.iter().any(|series| series.tries() > 1));
        let others: Vec<String> = sightings[1..]
            .iter()
            .map(|(cell, ..)| cell.kind.to_string())
            .collect();
        let also = match others.len() {
            0 => String::new(),
            1..=3 => format!(" (also under: {})", others.join(", ")),
            more => format!(" (also under {more} other faults)"),
        };
        let (request, effect, once) = (
            &cell.request,
            cell.kind.effect(),
            if once { " once" } else { "" },
        );
        let message = format!("with {request} {effect}{once}, {}{also}", breach.message);
        (
            Breach {
                message,
                symptom: Some(request.clone()),
                ..breach.clone()
            },
            run.run,
        )
    };
    problems.into_values().map(finding).collect()
}
