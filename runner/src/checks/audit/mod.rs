//! The named check `audit`: each request of a healthy run meets each fault, and the rules of `resilience` judge what follows.

mod addresses;
mod attempts;
mod conduct;
mod curve;
mod director;
mod faults;
mod healthy;
mod prober;
mod requests;
mod result;
mod rules;
mod scripted;
mod snapshot;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use clivet_suites::checks::audit::{Audit, MUST};
use clivet_suites::{Contract, Level, Rule};

use self::director::{Probe, Treatment};
use self::faults::Kind;
pub use self::healthy::Healthy;
use self::prober::Prober;
use self::requests::{Requests, Sample};
pub use self::snapshot::Snapshot;
use self::table::Cell;
use crate::case::{Context, Driver, StepRun, Stop, Trials};
use crate::evidence::redact::Secrets;
use crate::judge::{Breach, Cutoff};
use crate::options::{Accepted, Change};

impl Driver for Audit {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        if let Some(healthy) = &self.healthy {
            let (tested, assessed) = scripted::run(step, self, healthy)?;
            // The step has judged its own ending.
            for (rule, breach) in tested.into_iter().filter(|(rule, _)| *rule != Rule::Crash) {
                record(
                    self,
                    step,
                    rule,
                    breach.map(|breach| (breach, step.latest_run())),
                )?;
            }
            return assessed;
        }
        let Context { plan, case, .. } = step.scope().context;
        let saved_in = self.saved.as_ref().map(|file| {
            step.placed
                .folder
                .map_or(file.clone(), |folder| folder.join(file))
        });
        let (healthy, observation) = Healthy::run(step)?;
        healthy
            .credentials()
            .iter()
            .for_each(|credential| step.evidence.hide(credential));
        match step.assess(observation, Cutoff::Hang) {
            Ok(()) | Err(Stop::Failed) => {}
            Err(stop) => return Err(stop),
        }
        let (own_run, secrets, trials) = (
            step.latest_run(),
            step.evidence.secrets().clone(),
            Trials::of(step),
        );
        let prober = Prober::new(&trials, &healthy, self, step.evidence, plan.options.saved)?;
        let cells = probe_all(&prober)?;
        let is_comparable = prober.standard.baseline.is_comparable();
        let accepted = plan
            .options
            .accepted
            .as_ref()
            .map(|accepted| (accepted, &case.id));
        let changes =
            saved_in.map(|path| compare_with_saved(path, &prober, &cells, &secrets, accepted));
        drop(prober);

        let tested: BTreeSet<Rule> = cells
            .iter()
            .flat_map(|cell| &cell.runs)
            .flat_map(|run| &run.tested)
            .map(|(rule, _)| *rule)
            .collect();
        tested
            .into_iter()
            .try_for_each(|rule| record(self, step, rule, None))?;
        for (breach, run) in table::findings(&cells) {
            record(self, step, breach.rule, Some((breach, run)))?;
        }
        let contract = &plan.suite.contract;
        let mut table = table::table(&cells, |breach| {
            !breach.advisory && is_must(self, contract, breach.rule)
        });
        step.evidence.attach(move |report, secrets| {
            table
                .rows
                .iter_mut()
                .for_each(|row| row.request = secrets.hide(&row.request));
            report.audit = Some(table).filter(|table| !table.rows.is_empty());
        });
        if let Some(changes) = changes.transpose()? {
            [Rule::ChangedResult, Rule::ChangedCurve]
                .into_iter()
                .try_for_each(|rule| record(self, step, rule, None))?;
            changes
                .into_iter()
                .try_for_each(|breach| record(self, step, breach.rule, Some((breach, own_run))))?;
        }
        account_for(step, &healthy, &cells, is_comparable)
    }
}

/// Says what the audit could not show. That must not pass in silence.
fn account_for(
    step: &mut StepRun,
    healthy: &Healthy,
    cells: &[Cell],
    is_comparable: bool,
) -> Result<(), Stop> {
    if healthy.prints_nothing() && healthy.conduct.product.files.is_empty() && !cells.is_empty() {
        step.evidence
            .note("a healthy run prints nothing and writes no file, so a loss would not show");
    }
    let mut unrecorded = cells
        .iter()
        .flat_map(|cell| &cell.runs)
        .filter_map(|run| run.conduct.unrecorded.as_ref());
    if let Some(request) = unrecorded.next() {
        let count = 1 + unrecorded.count();
        step.evidence.note(format!("{count} runs made a request that the healthy run did not, such as {request}; their results were not judged"));
    }
    if let Some((cell, why)) = cells
        .iter()
        .find_map(|cell| Some((cell, cell.obstacle.as_ref()?)))
    {
        return Err(Stop::Inconclusive(format!(
            "with {} {}, the run could not be judged: {why}",
            cell.request,
            cell.kind.effect()
        )));
    }
    if !cells.is_empty() && !cells.iter().any(Cell::is_judged) {
        return Err(Stop::without_stimulus(
            "no rerun made a request that the healthy run had made",
        ));
    }
    match is_comparable {
        true => Ok(()),
        false => Err(Stop::Inconclusive(
            "the healthy runs have nothing in common, so no result can be judged".into(),
        )),
    }
}

fn probe_all(prober: &Prober) -> Result<Vec<Cell>, Stop> {
    let requests = &prober.healthy.requests;
    let of_sample = |sample: Sample| {
        Kind::ALL
            .into_iter()
            .map(move |kind| (sample, kind, treatments(requests, sample.entry, kind)))
    };
    let mut planned: Vec<_> = requests.samples().into_iter().flat_map(of_sample).collect();
    planned.retain(|(.., treatments)| !treatments.is_empty());
    // Those that wait longest start first.
    planned.sort_by_key(|(_, kind, _)| !kind.makes_wait());
    let (total, done) = (planned.len(), AtomicUsize::new(0));
    let cells = prober
        .trials
        .overlap(planned, |(sample, kind, treatments)| {
            let cell = probe_cell(prober, sample, kind, treatments);
            prober
                .trials
                .tick(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            cell
        });
    let mut cells: Vec<Cell> = cells.into_iter().collect::<Result<_, _>>()?;
    cells.sort_by_key(|cell| {
        (
            cell.sample.entry,
            Kind::ALL.iter().position(|kind| *kind == cell.kind),
        )
    });
    Ok(cells)
}

fn treatments(requests: &Requests, entry: usize, kind: Kind) -> Vec<Treatment> {
    match kind {
        _ if !kind.applies_to(&requests.entries()[entry]) => Vec::new(),
        Kind::PageCycle => requests
            .earlier_pages(entry)
            .into_iter()
            .map(Treatment::LeadBack)
            .collect(),
        _ if kind.is_legal() => vec![Treatment::Once(kind)],
        _ => vec![Treatment::Once(kind), Treatment::ForGood(kind)],
    }
}

fn probe_cell(
    prober: &Prober,
    sample: Sample,
    kind: Kind,
    treatments: Vec<Treatment>,
) -> Result<Cell, Stop> {
    let mut cell = Cell {
        sample,
        kind,
        request: prober.healthy.requests.label(sample.entry),
        runs: Vec::new(),
        obstacle: None,
    };
    for treatment in treatments {
        // To a program that does not retry, a fault that lasts is the same as one that does not.
        let has_retried = |run: &prober::Probed| {
            run.conduct
                .series
                .iter()
                .any(|series| series.attempts.len() > 1)
        };
        if matches!(treatment, Treatment::ForGood(_)) && !cell.runs.iter().any(has_retried) {
            break;
        }
        match prober.probe(Probe {
            entry: sample.entry,
            treatment,
        }) {
            Ok(run) => cell.runs.push(run),
            Err(Stop::Inconclusive(why) | Stop::Unreadable(why)) => cell.obstacle = Some(why),
            Err(stop) => return Err(stop),
        }
    }
    Ok(cell)
}

/// When changes are being accepted, the new snapshot is handed over, and a missing file is no fault.
fn compare_with_saved(
    path: PathBuf,
    prober: &Prober,
    cells: &[Cell],
    secrets: &Secrets,
    accepted: Option<(&Accepted, &String)>,
) -> Result<Vec<Breach>, Stop> {
    let saved = (accepted.is_none() || path.exists()).then(|| Snapshot::load(&path));
    let saved = saved.transpose().map_err(Stop::Inconclusive)?;
    let mut now = Snapshot::take(prober, cells, secrets)?;
    let changes = saved
        .as_ref()
        .map(|saved| now.changes(saved, prober, cells, secrets))
        .transpose()?;
    if let Some((accepted, case)) =
        accepted.filter(|_| changes.as_ref().is_none_or(|changes| !changes.is_empty()))
    {
        accepted.add(Change {
            case: case.clone(),
            file: path,
            text: now.to_json(),
        });
    }
    Ok(changes.unwrap_or_default())
}

fn is_must(wanted: &Audit, contract: &Contract, rule: Rule) -> bool {
    let level = |id: &str| {
        contract
            .clause
            .get(id)
            .map(|clause| clause.level == Level::Must)
    };
    level(rule.id()).unwrap_or_else(|| {
        MUST.contains(&rule) && wanted.clause.as_deref().and_then(level).unwrap_or(true)
    })
}

/// A rule has the clause with its own id if the contract has one, and otherwise the check's.
fn record(
    wanted: &Audit,
    step: &mut StepRun,
    rule: Rule,
    found: Option<(Breach, Option<usize>)>,
) -> Result<(), Stop> {
    let own = step
        .scope()
        .context
        .plan
        .suite
        .contract
        .clause
        .get_key_value(rule.id())
        .map(|(id, _)| id);
    let run = found.as_ref().and_then(|(_, run)| *run);
    // A second run has confirmed it already.
    let settled = |(breach, _): (Breach, _)| Breach {
        timing: false,
        advisory: breach.advisory || (own.is_none() && !MUST.contains(&rule)),
        ..breach
    };
    step.record(
        own.or(wanted.clause.as_ref()),
        run,
        Ok(found.map(settled).into_iter().collect()),
    )
}
