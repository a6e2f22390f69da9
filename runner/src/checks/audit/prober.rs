//! Runs the command under one probe at a time, and keeps only what a second run repeats.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use clivet_simulator::{Exchange, Simulator};
use clivet_suites::Rule;
use clivet_suites::checks::audit::Audit;

use super::addresses::Addresses;
use super::conduct::Conduct;
use super::director::{Director, Probe, Treatment};
use super::healthy::Healthy;
use super::rules::{self, Standard, Tested};
use crate::case::{RunOptions, Running, StepRun, Stop, Trials};
use crate::evidence::Evidence;
use crate::observation::{Ending, Observation};

/// With the healthy run itself, enough to show an id, a path or an order that varies.
const REPLAYS: usize = 2;
/// How much longer than the healthy run a replay may take. `observe` and `within` bound only faulted runs.
const REPLAY_GRACE: Duration = Duration::from_secs(30);
/// A storm has shown all there is to see by then.
const MOST_REFUSALS: usize = 100;
/// Some clients bound their paging at a thousand pages.
const MOST_LAPS: usize = 1200;

pub struct Prober<'p> {
    pub trials: &'p Trials<'p>,
    pub healthy: &'p Healthy,
    wanted: &'p Audit,
    pub standard: Standard,
    evidence: Mutex<&'p mut Evidence>,
    /// Every run is kept, not only those with a finding.
    keeps_all: bool,
    /// Shared by runs that overlap.
    machine: RwLock<()>,
    has_seen_a_retry: AtomicBool,
}

/// One faulted run, judged.
pub struct Probed {
    pub probe: Probe,
    pub conduct: Conduct,
    pub tested: Vec<Tested>,
    /// Its index in the evidence.
    pub run: Option<usize>,
}

impl<'p> Prober<'p> {
    /// Replays the healthy run, to learn what varies by itself.
    pub fn new(
        trials: &'p Trials<'p>,
        healthy: &'p Healthy,
        wanted: &'p Audit,
        evidence: &'p mut Evidence,
        keeps_all: bool,
    ) -> Result<Self, Stop> {
        let mut prober = Self {
            trials,
            healthy,
            wanted,
            standard: Standard::new(wanted),
            evidence: evidence.into(),
            keeps_all,
            machine: RwLock::default(),
            has_seen_a_retry: false.into(),
        };
        prober.standard.add(&healthy.conduct);
        let replay = Probe {
            entry: 0,
            treatment: Treatment::None,
        };
        for outcome in trials.overlap([replay; REPLAYS], |probe| prober.run(probe)) {
            let (conduct, observation) = outcome?;
            if conduct.ending != Ending::Exit(0) {
                prober.keep(&conduct, observation);
                let unrecorded = conduct
                    .unrecorded
                    .map(|request| format!("; the recording has no answer for {request}"));
                let (ending, cause) = (conduct.ending, unrecorded.unwrap_or_default());
                return Err(Stop::Inconclusive(format!(
                    "the healthy run cannot be replayed: a replay failed with {ending}{cause}"
                )));
            }
            prober.standard.add(&conduct);
        }
        Ok(prober)
    }

    /// Runs the case afresh under a probe.
    pub fn run(&self, probe: Probe) -> Result<(Conduct, Observation), Stop> {
        let _among_others = self.machine.read();
        // A run that the machine may have starved shows little. By the next, others have ended.
        match self.attempt(probe)? {
            (_, observation) if observation.was_starved => self.attempt(probe),
            run => Ok(run),
        }
    }

    /// The run that confirms a finding goes alone if a shortage could explain that.
    fn rerun(&self, probe: Probe, was_starved: bool) -> Result<Conduct, Stop> {
        let _alone = was_starved.then(|| self.machine.write());
        Ok(if was_starved {
            self.attempt(probe)
        } else {
            self.run(probe)
        }?
        .0)
    }

    fn attempt(&self, probe: Probe) -> Result<(Conduct, Observation), Stop> {
        self.trials.run_at(
            probe.treatment.priority(),
            |script| script.fault.clear(),
            |step| self.observe(step, probe),
        )
    }

    fn observe(&self, step: &mut StepRun, probe: Probe) -> Result<(Conduct, Observation), Stop> {
        let requests = &self.healthy.requests;
        let host = requests
            .entries()
            .get(probe.entry)
            .map_or("", |entry| &entry.request.host);
        let faulted = Arc::new(AtomicUsize::new(0));
        let mut direct = |simulator: &Simulator| {
            let addresses = Addresses::new(simulator.address(), host);
            let (mut director, faulted) = (
                Director::new(requests.clone(), addresses, probe),
                faulted.clone(),
            );
            simulator.direct(move |request| {
                let direction = director.direct(request);
                faulted.fetch_add(direction.fault.is_some().into(), Ordering::Relaxed);
                direction
            });
        };
        let most = if let Treatment::LeadBack(_) = probe.treatment {
            MOST_LAPS
        } else {
            MOST_REFUSALS
        };
        let (mut began, mut first_fault) = (None, None);
        let mut dismiss = |running: &mut Running| {
            let (now, faults) = (Instant::now(), faulted.load(Ordering::Relaxed));
            let contact = running.simulator.and_then(Simulator::first_contact);
            let contact = contact.unwrap_or(*began.get_or_insert(now) + self.healthy.duration);
            first_fault = first_fault.or((faults > 0).then_some(now));
            now > self.deadline(probe.treatment, contact, first_fault) || faults > most
        };
        let options = RunOptions {
            before: Some(&mut direct),
            dismiss: Some(&mut dismiss),
            is_bounded: true,
            ..RunOptions::default()
        };
        let observation = step.observe(options)?;
        let (exchanges, addresses) = (
            Exchange::all(&observation.journal),
            Addresses::of(step, host),
        );
        let conduct = Conduct::of(step, &observation, &exchanges, &addresses)?;
        Ok((
            conduct.with_requests(&exchanges, requests, &addresses),
            observation,
        ))
    }

    /// When a run is ended. A fault late in a long run is observed for as long as one early in it.
    fn deadline(&self, treatment: Treatment, contact: Instant, fault: Option<Instant>) -> Instant {
        let is_healthy = matches!(treatment, Treatment::None | Treatment::Delay);
        let rest_of_run = self.healthy.duration;
        match (self.standard.within, fault) {
            (Some(within), _) if !is_healthy => contact + within + Duration::from_millis(100),
            (_, Some(fault)) if !is_healthy => fault + self.wanted.observation() + rest_of_run,
            _ => contact + 2 * rest_of_run + REPLAY_GRACE,
        }
    }

    /// Whether any run so far has sent a request again.
    pub fn has_seen_a_retry(&self) -> bool {
        self.has_seen_a_retry.load(Ordering::Relaxed)
    }

    pub fn probe(&self, probe: Probe) -> Result<Probed, Stop> {
        let judge = |standard: &Standard, conduct: &Conduct| match probe.treatment {
            _ if conduct.series.is_empty() => Vec::new(),
            Treatment::LeadBack(_) => rules::judge_cycle(conduct),
            _ => rules::judge(standard, conduct),
        };
        let (mut conduct, observation) = self.run(probe)?;
        if conduct.series.is_empty() && matches!(conduct.ending, Ending::EndedByUs(_)) {
            let why = "it had not come to that request in time";
            return Err(Stop::without_stimulus(why));
        }
        (self.has_seen_a_retry).fetch_or(conduct.has_retried(), Ordering::Relaxed);
        let (mut tested, was_starved) = (judge(&self.standard, &conduct), observation.was_starved);
        let is_broken = |tested: &[Tested], rule: fn(Rule) -> bool| {
            tested
                .iter()
                .any(|(its, breach)| breach.is_some() && rule(*its))
        };
        let run = (self.keeps_all || is_broken(&tested, |_| true))
            .then(|| self.keep(&conduct, observation));
        if is_broken(&tested, |_| true) {
            let is_of_result = is_broken(&tested, |rule| {
                matches!(rule, Rule::SilentLoss | Rule::WrongResult)
            });
            let fresh = is_of_result
                .then(|| self.with_slow_run(probe.entry))
                .transpose()?;
            let standard = fresh.as_ref().unwrap_or(&self.standard);
            tested = rules::repeated(
                judge(standard, &conduct),
                &judge(standard, &self.rerun(probe, was_starved)?),
            );
        }
        // A hundred results of a program that prints much must not be held at once.
        (conduct.product, conduct.stderr) = Default::default();
        Ok(Probed {
            probe,
            conduct,
            tested,
            run,
        })
    }

    /// The standard, with what a fresh healthy run shows to vary when it is slow at `entry`.
    pub fn with_slow_run(&self, entry: usize) -> Result<Standard, Stop> {
        let mut standard = self.standard.clone();
        for treatment in [Treatment::Delay, Treatment::None] {
            let (fresh, _) = self.run(Probe { entry, treatment })?;
            // A program that gives up on a slow answer must not teach us that losses are normal.
            let is_whole = fresh.product.stdout.size().0 >= standard.baseline.least_size();
            if fresh.ending == Ending::Exit(0) && fresh.unrecorded.is_none() && is_whole {
                standard.add(&fresh);
                break;
            }
        }
        Ok(standard)
    }

    fn keep(&self, conduct: &Conduct, observation: Observation) -> usize {
        let mut evidence = self.evidence.lock().unwrap_or_else(PoisonError::into_inner);
        conduct
            .credentials
            .iter()
            .for_each(|credential| evidence.hide(credential));
        evidence.keep_trial(observation)
    }
}
