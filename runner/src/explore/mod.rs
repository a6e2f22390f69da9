//! Runs a suite's commands against generated faults, and shrinks the first failure to a case file.

mod mishaps;
mod shrink;
mod subjects;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clivet_reports::{CaseReport, CaseStatus, Finding, KnownReport, Severity, case_matches};
use clivet_simulator::{Entry, Event, Script, Span};
use clivet_suites::{Case, LoadError, Rule, Source};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use self::mishaps::Mishap;
use self::subjects::Subject;
pub use self::subjects::may_be_silent;
use crate::case::Attempt;
use crate::engine::{self, Runner};
use crate::process::interrupt;

/// So many failures are looked into, in the hope of one that happens every time.
const MOST_SHRUNK: usize = 8;

/// Shrinking keeps to one of these, but not to one rule: which rule a stray line breaks depends on
/// how the run ends, and that would keep a needless fault in the script.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    Hang,
    Crash,
    Output,
}

/// A failure, written down.
pub struct Discovery {
    /// The text of its case file.
    pub file: String,
    pub report: CaseReport,
}

pub struct Explorer<'a> {
    runner: &'a Runner<'a>,
    seed: u64,
    /// Of the case to write.
    id: String,
    /// Where that case will be written, as a canonical path.
    folder: PathBuf,
    subjects: Vec<Subject>,
    known: Vec<KnownReport>,
    /// The longest run that ended by itself.
    longest: Cell<Duration>,
}

impl<'a> Explorer<'a> {
    /// Also gives the reports of the commands that did not work on a healthy device.
    pub fn new(
        runner: &'a Runner<'a>,
        seed: u64,
        id: String,
        folder: PathBuf,
    ) -> Result<(Self, Vec<CaseReport>), LoadError> {
        let (subjects, broken) = subjects::choose(runner)?;
        Ok((
            Self {
                runner,
                seed,
                id,
                folder,
                subjects,
                known: engine::known(runner.plan),
                longest: Cell::default(),
            },
            broken,
        ))
    }

    pub fn commands(&self) -> usize {
        self.subjects.len()
    }

    /// The reports of the runs made, but for those that failed: the earliest of these is the discovery.
    pub fn run(
        &self,
        runs: usize,
        finished: &mut dyn FnMut(&CaseReport),
    ) -> Result<(Vec<CaseReport>, Option<Discovery>), LoadError> {
        let (mut reports, mut unstarted, mut shrunk) = (Vec::new(), 0..runs, 0);
        while !unstarted.is_empty() && interrupt::received().is_none() {
            let failed = self.run_until_failure(&mut unstarted, &mut |mut report| {
                finished(&report);
                report.steps.retain(|_| report.status != CaseStatus::Pass);
                reports.push(report);
            });
            for attempt in failed.iter().take(MOST_SHRUNK.saturating_sub(shrunk)) {
                shrunk += 1;
                if let Some(discovery) = self.reproduce(&attempt.report)? {
                    return Ok((reports, Some(discovery)));
                }
            }
            for Attempt {
                mut report,
                needs_confirming,
                lasting,
                ..
            } in failed
            {
                let run = report.position;
                if needs_confirming
                    && !lasting
                        .iter()
                        .any(|finding| self.is_failure(finding, &report))
                {
                    let again = self.attempts([self.drawn_case(run)]).remove(0).report;
                    if self.failure_of(&again).is_none() {
                        reports.push(CaseReport {
                            status: CaseStatus::Flaky,
                            position: run,
                            first_attempt: Some(report.into()),
                            ..again
                        });
                        continue;
                    }
                }
                report.id = self.id.clone();
                report.notes.push(
                    "this failure did not happen again each time, so its script is not shrunk"
                        .into(),
                );
                let script = mishaps::script(&self.draw(run).current());
                let file = self.case_file(run, script, &self.folder);
                return Ok((reports, Some(Discovery { file, report })));
            }
        }
        Ok((reports, None))
    }

    /// Runs are started in order and all awaited, so the earliest failure is the same each time.
    fn run_until_failure(
        &self,
        unstarted: &mut impl Iterator<Item = usize>,
        passed: &mut dyn FnMut(CaseReport),
    ) -> Vec<Attempt> {
        let (mut failed, stop) = (Vec::new(), Cell::new(false));
        let runs = std::iter::from_fn(|| {
            (!stop.get() && interrupt::received().is_none()).then(|| unstarted.next())?
        });
        let cases = runs.map(|run| (run, self.drawn_case(run)));
        let mut take = |mut attempt: Attempt| {
            attempt.report.rerun.clear();
            if self.failure_of(&attempt.report).is_some() {
                stop.set(true);
                failed.push(attempt);
            } else {
                let took = Duration::from_millis(attempt.report.duration_ms);
                self.longest.set(self.longest.get().max(took));
                passed(attempt.report);
            }
        };
        let mut starved = Vec::new();
        self.runner
            .overlap(cases, &mut |attempt| match attempt.was_starved
                && attempt.report.status.is_undecided()
            {
                true => starved.push(attempt.report.position),
                false => take(attempt),
            });
        for run in starved {
            let alone = [(run, self.drawn_case(run))];
            self.runner.overlap(alone.into_iter(), &mut take);
        }
        failed.sort_by_key(|attempt| attempt.report.position);
        failed
    }

    fn subject(&self, run: usize) -> &Subject {
        &self.subjects[run % self.subjects.len()]
    }

    /// Each run has its own stream of random numbers, so it can be drawn again at any time.
    fn draw(&self, run: usize) -> impl ValueTree<Value = Vec<Mishap>> {
        let seed = [self.seed, run as u64, 0, 0].map(u64::to_le_bytes).concat();
        let mut runner = TestRunner::new_with_rng(
            Config::default(),
            TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
        );
        let strategy =
            mishaps::strategy(self.subject(run).traffic, may_be_silent(self.runner.plan));
        strategy
            .new_tree(&mut runner)
            .expect("the strategy rejects nothing")
    }

    fn case(&self, run: usize, mishaps: &[Mishap], timeout: Option<Span>) -> Case {
        self.subject(run).case(
            format!("{}/{}", self.id, run + 1),
            mishaps::script(mishaps),
            timeout,
        )
    }

    fn drawn_case(&self, run: usize) -> Case {
        self.case(run, &self.draw(run).current(), None)
    }

    fn case_file(&self, run: usize, script: Script, folder: &Path) -> String {
        let timeout = self.runner.plan.target.timeout;
        self.subject(run)
            .case_file(&self.id, script, timeout, folder)
    }

    fn attempts(&self, cases: impl IntoIterator<Item = Case>) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        self.runner
            .overlap(cases.into_iter().enumerate(), &mut |attempt| {
                attempts.push(attempt)
            });
        attempts
    }

    fn is_failure(&self, finding: &Finding, report: &CaseReport) -> bool {
        let is_known =
            |entry: &KnownReport| entry.covers(finding) && case_matches(&entry.case, &report.id);
        (self.runner.plan.options.strict || finding.severity == Severity::Error)
            && !self.known.iter().any(is_known)
    }

    /// Bad output comes first, since no load explains it.
    fn failure_of(&self, report: &CaseReport) -> Option<Failure> {
        let findings = report.findings.iter();
        let failures = findings.filter(|finding| self.is_failure(finding, report));
        let kinds = failures.map(|finding| match Rule::named(&finding.rule) {
            Some(Rule::Timeout) => Failure::Hang,
            Some(Rule::Crash) => Failure::Crash,
            _ => Failure::Output,
        });
        kinds.max()
    }

    /// Shrinks a failed run, then runs the text of its case file, alone.
    fn reproduce(&self, failed: &CaseReport) -> Result<Option<Discovery>, LoadError> {
        let (run, failure, plan) = (failed.position, self.failure_of(failed), self.runner.plan);
        let fails_alike = |attempt: &Attempt| self.failure_of(&attempt.report) == failure;
        // Waiting out the whole limit for each candidate would take minutes.
        let brief = self.longest.get() * 3 / 2 + Duration::from_secs(1);
        let is_hang = failure == Some(Failure::Hang);
        let brief =
            (is_hang && brief.as_millis() < failed.duration_ms.into()).then(|| brief.into());
        // Two copies must fail, or the script would drift towards a race.
        let least = shrink::shrink(self.draw(run), |mishaps| {
            let case = self.case(run, mishaps, brief);
            self.attempts([case.clone(), case]).iter().all(fails_alike)
        });
        let drawn = self.draw(run).current();
        let fallback = (brief.is_some() && drawn != least).then_some(&drawn);
        for mishaps in [&least].into_iter().chain(fallback) {
            let script = mishaps::script(mishaps);
            // The case's own folder may not exist yet. Seen from the root, paths stay absolute.
            let text = self.case_file(run, script.clone(), Path::new("/"));
            let loaded = plan.suite.cases_in(Source::new("explore", &text))?;
            let mut attempt = self.attempts(loaded).remove(0);
            if fails_alike(&attempt) {
                let counts = format!(
                    "run {} failed with {} faults, which shrank to {}",
                    run + 1,
                    drawn.len(),
                    mishaps.len()
                );
                attempt.report.notes.push(counts);
                let script = required_if_fired(script, attempt.journal());
                let file = self.case_file(run, script, &self.folder);
                return Ok(Some(Discovery {
                    file,
                    report: attempt.report,
                }));
            }
        }
        Ok(None)
    }
}

/// The written case must not pass some day because its faults no longer fire.
fn required_if_fired(mut script: Script, journal: &[Entry]) -> Script {
    for entry in journal {
        // The rules after these are the case's own answers.
        if let Event::Fault { rule, .. } = entry.event
            && let Some(fault) = script.fault.get_mut(rule - 1)
        {
            fault.optional = None;
        }
    }
    script
}
