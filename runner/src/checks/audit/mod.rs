//! The named check `audit`: each request of a healthy run meets each fault, and the rules of `resilience` judge what follows.

mod addresses;
mod attempts;
mod cells;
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

use clivet_suites::checks::audit::{Audit, MUST};
use clivet_suites::{Contract, Level, Rule};

pub use self::healthy::Healthy;
use self::prober::Prober;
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
        let cells = cells::probe_all(&prober)?;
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
