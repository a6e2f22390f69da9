//! A suite as Rust tests, one for each case, under `cargo test` and cargo-nextest.
//!
//! Give the test target `harness = false` in `Cargo.toml`, and this `main`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     clivet::harness::Harness::new()
//!         .suite("tests/contract")
//!         .command(["target/debug/acme"]) // usually env!("CARGO_BIN_EXE_acme")
//!         .run()
//! }
//! ```

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use clivet_reports::{CaseReport, CaseStatus, Finding, Level, Report, case_matches, visible};
use clivet_suites::{At, Rule, Step};
pub use libtest_mimic::{Arguments, Trial};
use libtest_mimic::{Completion, Failed, FormatSetting};

use super::text::plain_text;
pub use crate::error::Error;
use crate::options::Options;
use crate::plan::Plan;
use crate::process::interrupt;
use crate::{engine, project};

/// Picks a suite and a program as `clivet run` does. Paths start from the package's folder.
#[derive(Default)]
pub struct Harness {
    suite: Option<PathBuf>,
    target: Option<PathBuf>,
    command: Vec<OsString>,
    strict: bool,
}

impl Harness {
    /// Takes what is not given from `clivet.toml`, if there is one.
    pub fn new() -> Self {
        Self::default()
    }

    /// A built-in suite's name, or a suite's folder.
    pub fn suite(mut self, suite: impl Into<PathBuf>) -> Self {
        self.suite = Some(suite.into());
        self
    }

    /// The target file, in place of `clivet.toml`.
    pub fn target(mut self, file: impl Into<PathBuf>) -> Self {
        self.target = Some(file.into());
        self
    }

    /// The program and its arguments, in place of the target's `command`.
    pub fn command(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.command = words.into_iter().map(Into::into).collect();
        self
    }

    /// Fails a case with a warning, and a skipped case that a MUST clause needs.
    pub fn strict(mut self) -> Self {
        self.strict = true;
        self
    }

    /// Runs or lists the tests, as the command line of the test runner asks.
    pub fn run(self) -> ExitCode {
        let arguments = Arguments::from_args();
        // Programs run in process groups of their own, which Ctrl-C does not reach.
        match interrupt::watch()
            .map_err(Error::Signals)
            .and_then(|()| self.trials(&arguments))
        {
            Ok(trials) => libtest_mimic::run(&arguments, trials).exit_code(),
            Err(error) => {
                eprintln!("error: {error}");
                ExitCode::from(2)
            }
        }
    }

    /// A trial for each case, to pass to `libtest_mimic::run` with the same `arguments` and trials of your own.
    ///
    /// The first trial to start runs all the cases that `arguments` select, overlapped as in `clivet run`.
    pub fn trials(self, arguments: &Arguments) -> Result<Vec<Trial>, Error> {
        let (suite, target) = project::load(self.suite.as_deref(), self.target.as_deref())?;
        let mut plan = Plan::new(
            suite,
            target,
            Options {
                command: self.command,
                strict: self.strict,
                ..Options::default()
            },
        )?;
        let ids: Vec<String> = plan
            .suite
            .cases
            .iter()
            .map(|case| case.id.clone())
            .collect();
        let mut known = plan.target.known.iter().zip(engine::known(&plan));
        if let Some((entry, _)) = known.find(|(_, counted)| counted.cases_matched == 0) {
            return Err(plan
                .target
                .source
                .error_at(entry.offset, "this [[known]] entry matches no case")
                .into());
        }
        // nextest shows a skip as one only when the listing says so. Otherwise the run gives its reason too.
        let mut ignored = match arguments.list || arguments.ignored {
            true if !self.strict => engine::foreseen_skips(&plan),
            _ => vec![false; ids.len()],
        };
        if arguments.list && arguments.format == Some(FormatSetting::Terse) {
            rehearse(&mut plan, &mut ignored)?;
        }
        plan.selected.retain(|&position| {
            let probe = Trial::test(&ids[position], || Ok(())).with_ignored_flag(ignored[position]);
            !arguments.is_filtered_out(&probe) && !arguments.is_ignored(&probe)
        });
        let shared = Arc::new(SharedRun {
            plan,
            report: OnceLock::new(),
        });
        let trials = ids
            .into_iter()
            .zip(ignored)
            .enumerate()
            .map(|(position, (id, ignored))| {
                let shared = shared.clone();
                Trial::ignorable_test(id, move || shared.outcome(position))
                    .with_ignored_flag(ignored)
            });
        Ok(trials.collect())
    }
}

/// nextest takes a test that it runs for passed or failed. So the cases that may turn out to be skipped,
/// or known to fail, run while it lists them, and those that do turn out so are listed as ignored.
fn rehearse(plan: &mut Plan, ignored: &mut [bool]) -> Result<(), Error> {
    let (cases, known) = (&plan.suite.cases, &plan.target.known);
    plan.selected.retain(|&position| {
        let case = &cases[position];
        let may_skip = |step: &At<Step>| {
            !step.requires.is_empty() || step.signal.is_some() || !step.checks.is_empty()
        };
        !ignored[position]
            && (case.step.iter().any(may_skip)
                || known
                    .iter()
                    .any(|entry| case_matches(&entry.case, &case.id)))
    });
    let report = engine::run(plan, &mut |_| ());
    for case in &report.cases {
        ignored[case.position] =
            matches!(case.status, CaseStatus::Skip | CaseStatus::Known) && !fails(&report, case);
    }
    // An entry over one case fails that test. No test sees all the cases of a wider one.
    let mut entries = plan.target.known.iter().zip(&report.known);
    match entries.find(|(_, seen)| seen.stale && seen.cases_matched > 1) {
        Some((entry, seen)) => Err(plan
            .target
            .source
            .error_at(entry.offset, seen.staleness())
            .into()),
        None => Ok(()),
    }
}

/// nextest runs each case in a process of its own, so a rerun is alone only once the others have
/// let go of a lock. The test binary is a file that they all have.
fn run_among_processes(plan: &Plan) -> Report {
    let lock = env::current_exe()
        .and_then(File::open)
        .ok()
        .filter(|file| file.lock_shared().is_ok());
    let report = engine::run(plan, &mut |_| ());
    let is_about_time = |finding: &Finding| Rule::is_about_time(&finding.rule);
    let mut findings = report.cases.iter().flat_map(|case| &case.findings);
    let needs_quiet =
        report.exit_code() == 1 && findings.clone().next().is_some() && findings.all(is_about_time);
    match lock.filter(|file| needs_quiet && file.unlock().and_then(|()| file.lock()).is_ok()) {
        Some(_alone) => engine::run(plan, &mut |_| ()),
        None => report,
    }
}

struct SharedRun {
    plan: Plan,
    report: OnceLock<Report>,
}

impl SharedRun {
    fn outcome(&self, position: usize) -> Result<Completion, Failed> {
        let report = self.report.get_or_init(|| match env::var_os("NEXTEST") {
            Some(_) => run_among_processes(&self.plan),
            None => engine::run(&self.plan, &mut |_| ()),
        });
        let index = report
            .cases
            .binary_search_by_key(&position, |case| case.position);
        let case = &report.cases
            [index.map_err(|_| "the arguments of `trials` do not select this case")?];
        let mut stale = report.known.iter().filter(|entry| entry.stale);
        if let Some(entry) = stale.find(|entry| case_matches(&entry.case, &case.id)) {
            return Err(entry.staleness().into());
        }
        if fails(report, case) {
            return Err(described(report, case).into());
        }
        let known = case
            .findings
            .iter()
            .find_map(|finding| finding.known.as_ref());
        Ok(match (case.status, &case.reason, known) {
            (CaseStatus::Skip, Some(reason), _) => Completion::ignored_with(visible(reason)),
            (CaseStatus::Known, _, Some(reason)) => {
                Completion::ignored_with(format!("known to fail: {}", visible(reason)))
            }
            (CaseStatus::Pass, ..) => Completion::Completed,
            _ => {
                eprintln!("\n{}", described(report, case));
                Completion::Completed
            }
        })
    }
}

fn fails(report: &Report, case: &CaseReport) -> bool {
    let mut musts = report
        .clauses
        .iter()
        .filter(|clause| clause.level == Level::Must);
    match case.status {
        CaseStatus::Skip => {
            report.strict && musts.any(|clause| case.needed_by.contains(&clause.id))
        }
        status => {
            status.is_undecided()
                || case
                    .standing_findings()
                    .any(|finding| report.is_failed_by(finding))
        }
    }
}

fn described(report: &Report, case: &CaseReport) -> String {
    let rerun = clivet_reports::shell_line(&["cargo", "test", "--", "--exact", &case.id]);
    plain_text(
        report,
        &CaseReport {
            rerun,
            ..case.clone()
        },
    )
}
