//! What a saved suite remembers of a command: its healthy result, and each request's retry curves.

use std::collections::BTreeMap;
use std::path::Path;

use clivet_suites::{FORMAT, Rule, Source};
use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::curve::Curve;
use super::director::{Probe, Treatment};
use super::faults::Kind;
use super::prober::Prober;
use super::result::{Baseline, Product};
use super::table::Cell;
use crate::case::Stop;
use crate::evidence::redact::Secrets;
use crate::judge::Breach;
use crate::observation::Ending;

const REFUSALS: [Kind; 2] = [Kind::Status(429), Kind::Status(503)];
/// Runs for each curve, besides the audit's own.
const SAMPLES: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    format: u32,
    /// The day, in UTC. A result that holds it will hold another one tomorrow.
    taken: String,
    result: Product,
    /// By words such as "GET api.test/items refused with 503".
    curves: BTreeMap<String, Curve>,
}

impl Snapshot {
    pub fn load(path: &Path) -> Result<Self, String> {
        let source = Source::read(path).map_err(|error| error.to_string())?;
        let snapshot: Self = serde_json::from_str(&source.text)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        match snapshot.format {
            FORMAT => Ok(snapshot),
            _ => Err(format!(
                "{}: this release of clivet reads format {FORMAT} only",
                path.display()
            )),
        }
    }

    pub fn take(prober: &Prober, cells: &[Cell], secrets: &Secrets) -> Result<Self, Stop> {
        let mut result = prober.standard.baseline.product().clone();
        result.rewrite(|text| secrets.hide(text));
        let mut snapshot = Self {
            format: FORMAT,
            taken: today(),
            result,
            curves: BTreeMap::new(),
        };
        for (name, cell) in curved(cells, secrets) {
            let curve = snapshot.curves.entry(name).or_default();
            cell.runs
                .last()
                .iter()
                .for_each(|run| add_run(curve, &run.conduct));
        }
        snapshot.sample(prober, cells, secrets, |_, curve| {
            !curve.waits_ms.is_empty()
        })?;
        Ok(snapshot)
    }

    /// Adds more runs to the chosen curves.
    fn sample(
        &mut self,
        prober: &Prober,
        cells: &[Cell],
        secrets: &Secrets,
        is_chosen: impl Fn(&str, &Curve) -> bool,
    ) -> Result<(), Stop> {
        let chosen = curved(cells, secrets).filter(|(name, _)| is_chosen(name, &self.curves[name]));
        let probes = chosen.flat_map(|(name, cell)| {
            vec![
                (
                    name,
                    Probe {
                        entry: cell.sample.entry,
                        treatment: Treatment::ForGood(cell.kind)
                    }
                );
                SAMPLES
            ]
        });
        let probes: Vec<_> = probes.collect();
        for outcome in prober
            .trials
            .overlap(probes, |(name, probe)| Ok((name, prober.run(probe)?.0)))
        {
            let (name, conduct) = outcome?;
            add_run(self.curves.entry(name).or_default(), &conduct);
        }
        Ok(())
    }

    /// How this one, just taken, differs from the one that was saved. What seems to differ is tried again.
    pub fn changes(
        &mut self,
        saved: &Self,
        prober: &Prober,
        cells: &[Cell],
        secrets: &Secrets,
    ) -> Result<Vec<Breach>, Stop> {
        let differs = |name: &str, curve: &Curve| {
            saved
                .curves
                .get(name)
                .is_some_and(|old| old.differs_from(curve))
        };
        self.sample(prober, cells, secrets, differs)?;
        let curves = self
            .curves
            .iter()
            .filter(|(name, curve)| differs(name, curve))
            .map(|(name, curve)| {
                let breach = Breach::new(
                    Rule::ChangedCurve,
                    format!("with {name}, it no longer retries as it did"),
                );
                Breach {
                    symptom: Some(name.clone()),
                    ..breach.versus(&saved.curves[name], curve)
                }
            });
        let mut changes: Vec<Breach> = curves.collect();
        if saved
            .result_change(&prober.standard.baseline, secrets)
            .is_some()
        {
            changes.extend(saved.result_change(&prober.with_slow_run(0)?.baseline, secrets));
        }
        Ok(changes)
    }

    /// The saved result is held to today's healthy runs, which show what varies.
    fn result_change(&self, now: &Baseline, secrets: &Secrets) -> Option<Breach> {
        let days = format!(
            "(?:{}|{})(?:[T ][0-9:.]+Z?)?",
            regex::escape(&self.taken),
            today()
        );
        let days = Regex::new(&days).ok()?;
        let steady = |text: &str| {
            days.replace_all(&secrets.hide(text), "{today}")
                .into_owned()
        };
        let mut then = self.result.clone();
        then.rewrite(steady);
        let difference = now.rewritten(steady).difference(&then)?;
        let [was, is] = [&then, now.product()].map(|product| product.stdout.size());
        let sizes = (was != is && was.1 == is.1)
            .then(|| format!(": it has {} {}, and had {}", is.0, is.1, was.0));
        let message = format!(
            "the healthy result is not the saved one{}",
            sizes.unwrap_or_default()
        );
        let or_nothing = |facts: Option<String>| facts.unwrap_or("nothing there".into());
        Some(
            Breach::new(Rule::ChangedResult, message)
                .versus(or_nothing(difference.gained), or_nothing(difference.lost)),
        )
    }

    /// The JSON document that was printed, or each record.
    pub fn values(&self) -> Vec<serde_json::Value> {
        self.result.stdout.values().unwrap_or_default()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

fn today() -> String {
    Timestamp::now().strftime("%F").to_string()
}

fn curved<'c>(cells: &'c [Cell], secrets: &Secrets) -> impl Iterator<Item = (String, &'c Cell)> {
    let refused = cells
        .iter()
        .filter(|cell| REFUSALS.contains(&cell.kind) && cell.is_judged());
    refused.map(|cell| {
        (
            secrets.hide(&format!("{} {}", cell.request, cell.kind.effect())),
            cell,
        )
    })
}

fn add_run(curve: &mut Curve, conduct: &super::conduct::Conduct) {
    if let Some(series) = conduct.series.first() {
        curve.add(
            &series.waits_ms().collect::<Vec<_>>(),
            matches!(conduct.ending, Ending::EndedByUs(_)),
        );
    }
}
