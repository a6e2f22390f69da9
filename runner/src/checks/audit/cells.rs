//! Which runs each cell of the table takes, and in which order they are made.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::director::{Probe, Treatment};
use super::faults::Kind;
use super::prober::{Probed, Prober};
use super::requests::{Requests, Sample};
use super::table::Cell;
use crate::case::{Stop, Trials};

const LOOK_EVERY: Duration = Duration::from_millis(50);

pub fn probe_all(prober: &Prober) -> Result<Vec<Cell>, Stop> {
    let requests = &prober.healthy.requests;
    let of_sample = |sample: Sample| {
        Kind::ALL
            .into_iter()
            .map(move |kind| (sample, kind, treatments(requests, sample.entry, kind)))
    };
    let mut planned: Vec<_> = requests.samples().into_iter().flat_map(of_sample).collect();
    planned.retain(|(.., treatments)| !treatments.is_empty());
    planned.sort_by_key(|(_, kind, treatments)| (treatments[0].priority(), kind.makes_wait()));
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
    let entry = sample.entry;
    let probe = |treatment| prober.probe(Probe { entry, treatment });
    let outcomes = match treatments[..] {
        [once, for_good @ Treatment::ForGood(_)] => {
            let may_overlap = kind.makes_wait();
            once_and_for_good(prober, may_overlap, || probe(once), || probe(for_good))
        }
        _ => treatments.into_iter().map(probe).collect(),
    };
    let mut cell = Cell {
        sample,
        kind,
        request: prober.healthy.requests.label(entry),
        runs: Vec::new(),
        obstacle: None,
    };
    for outcome in outcomes {
        match outcome {
            Ok(run) => cell.runs.push(run),
            Err(Stop::Inconclusive(why) | Stop::Unreadable(why)) => cell.obstacle = Some(why),
            Err(stop) => return Err(stop),
        }
    }
    Ok(cell)
}

type Outcome = Result<Probed, Stop>;

/// To a program that does not retry, a fault that lasts is the same as one that does not, so the second
/// run counts only after a retry in the first. It may start early, once the program has retried anything.
fn once_and_for_good(
    prober: &Prober,
    may_overlap: bool,
    once: impl Fn() -> Outcome + Sync,
    for_good: impl Fn() -> Outcome,
) -> Vec<Outcome> {
    let mut early = None;
    let first = match may_overlap.then(|| prober.trials.try_turn()).flatten() {
        None => once(),
        Some(turn) => thread::scope(|scope| {
            let first = Trials::spawn(scope, turn, &once)?;
            while !first.is_finished() && !prober.has_seen_a_retry() {
                thread::sleep(LOOK_EVERY);
            }
            early = (!first.is_finished()).then(&for_good);
            Trials::join(first)
        }),
    };
    let has_retried = first.as_ref().is_ok_and(|run| run.conduct.has_retried());
    let second = has_retried.then(|| early.unwrap_or_else(for_good));
    [first].into_iter().chain(second).collect()
}
