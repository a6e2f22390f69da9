//! Holds one run under a case's own faults to the rules, against copies of the case that are healthy.

use clivet_simulator::{Entry, Event, Exchange, On, Script};
use clivet_suites::checks::audit::Audit;

use super::addresses::Addresses;
use super::attempts::{Attempt, Fate, Series};
use super::conduct::Conduct;
use super::healthy::Healthy;
use super::rules::{self, Standard, Tested};
use crate::case::{RunOptions, StepRun, Stop, Trials};
use crate::judge::Cutoff;
use crate::observation::Observation;

/// Healthy runs that are added when one was not enough to clear the run.
const FURTHER_RUNS: usize = 2;

/// Also says how the step's other checks went.
pub fn run(
    step: &mut StepRun,
    wanted: &Audit,
    change: &Script,
) -> Result<(Vec<Tested>, Result<(), Stop>), Stop> {
    let observation = step.observe(RunOptions::default())?;
    let own = Observed::of(step, &observation)?;
    let assessed = step.assess(observation, Cutoff::Hang);
    let trials = Trials::of(step);
    let healthy_run = || trials.run(|script| script.merge(change.clone()), Healthy::run);
    let (healthy, observation) = healthy_run()?;
    let conduct_of = |observed: Observed| observed.against(&healthy, &observation.journal, change);
    let (conduct, mut standard) = (conduct_of(own), Standard::new(wanted));
    standard.add(&healthy.conduct);
    let tested = rules::judge(&standard, &conduct);
    if tested.iter().all(|(_, breach)| breach.is_none()) {
        return Ok((tested, assessed));
    }
    let again = trials.run(
        |_| (),
        |step| {
            let observation = step.observe(RunOptions::default())?;
            Observed::of(step, &observation)
        },
    )?;
    for _ in 0..FURTHER_RUNS {
        standard.add(&healthy_run()?.0.conduct);
    }
    let second = rules::judge(&standard, &conduct_of(again));
    Ok((
        rules::repeated(rules::judge(&standard, &conduct), &second),
        assessed,
    ))
}

struct Observed {
    conduct: Conduct,
    journal: Vec<Entry>,
    addresses: Addresses,
}

impl Observed {
    fn of(step: &StepRun, observation: &Observation) -> Result<Self, Stop> {
        let (exchanges, addresses) = (Exchange::all(&observation.journal), Addresses::of(step, ""));
        let conduct = Conduct::of(step, observation, &exchanges, &addresses)?;
        Ok(Self {
            conduct,
            journal: observation.journal.clone(),
            addresses,
        })
    }

    /// The faults of the healthy script are answers, and no faults.
    fn against(
        mut self,
        healthy: &Healthy,
        healthy_journal: &[Entry],
        healthy_script: &Script,
    ) -> Conduct {
        let is_answer = |entry: &Entry| matches!(&entry.event, Event::Fault { fault, .. } if healthy_script.fault.contains(fault));
        self.journal.retain(|entry| !is_answer(entry));
        let mut conduct = self.conduct.with_requests(
            &Exchange::all(&self.journal),
            &healthy.requests,
            &self.addresses,
        );
        let asked: Vec<String> = calls(healthy_journal)
            .into_iter()
            .map(|(call, _)| call)
            .collect();
        let times = |call: &String| asked.iter().filter(|other| *other == call).count();
        let attempts = calls(&self.journal).into_iter();
        conduct.series.extend(Series::all(
            attempts.map(|(call, attempt)| (call.clone(), times(&call), attempt)),
        ));
        // What a program prints of events, or of a connection that never was, no healthy run can tell.
        let is_unforeseen = |entry: &Entry| match &entry.event {
            Event::Fault { on, fault, .. } => {
                !matches!(on, On::Http | On::Upgrade | On::Call) && fault.action.is_some()
            }
            _ => false,
        };
        let notifies = |journal: &[Entry]| {
            journal
                .iter()
                .filter(|entry| matches!(entry.event, Event::Notification { .. }))
                .count()
        };
        if self.journal.iter().any(is_unforeseen)
            || notifies(&self.journal) != notifies(healthy_journal)
        {
            conduct.unrecorded.get_or_insert_default();
        }
        conduct
    }
}

/// Each JSON-RPC call as its method and params, with what became of it.
fn calls(journal: &[Entry]) -> Vec<(String, Attempt)> {
    let mut calls: Vec<(String, Attempt)> = Vec::new();
    for entry in journal {
        match (&entry.event, calls.last_mut()) {
            (Event::Call { method, params, .. }, _) => {
                calls.push((format!("{method} {params}"), Attempt::at(entry.at_ms)))
            }
            // A fault is journalled right after the call that it meets.
            (
                Event::Fault {
                    on: On::Call,
                    fault,
                    ..
                },
                Some((_, attempt)),
            ) => {
                (attempt.fate, attempt.is_faulted) = (Fate::under(Some(fault)), true);
            }
            _ => {}
        }
    }
    calls
}
