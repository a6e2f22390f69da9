//! Runs a plan for a command, with a progress bar.

use std::io::{self, IsTerminal};
use std::time::Duration;

use clivet_reports::{CaseReport, CaseStatus, Report, visible};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Error;
use super::inputs::Inputs;
use crate::engine;
use crate::plan::Plan;
use crate::process::interrupt;

/// Refuses an output that is an input. From here on, Ctrl-C winds the run down.
pub fn execute(plan: &Plan) -> Result<Report, Error> {
    Inputs::of(plan).refuse_overwriting(&plan.options.outputs)?;
    interrupt::watch()?;
    if plan.options.in_place {
        return Ok(engine::run(plan, &mut |_| ()));
    }
    let mut progress = Progress::new(plan.selected.len())?;
    if let Some(bar) = progress.bar.as_ref().map(ProgressBar::downgrade) {
        plan.options.on_trial.listen(move |done, total| {
            bar.upgrade().iter().for_each(|bar| {
                bar.inc_length(if done == 1 { total as u64 } else { 0 });
                bar.inc(1);
            });
        });
    }
    Ok(engine::run(plan, &mut |case| progress.note(case)))
}

/// A bar on stderr, if that is a terminal, until it is dropped.
pub struct Progress {
    bar: Option<ProgressBar>,
    failed: usize,
}

impl Progress {
    pub fn new(cases: usize) -> io::Result<Self> {
        if !io::stderr().is_terminal() {
            return Ok(Self {
                bar: None,
                failed: 0,
            });
        }
        let style = ProgressStyle::with_template(
            "{spinner:.cyan} {bar:30.cyan/dim} {pos}/{len} {elapsed} {prefix:.red}{wide_msg:.dim}",
        );
        let bar = ProgressBar::new(cases as u64)
            .with_style(style.map_err(io::Error::other)?.progress_chars("━╸─"))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Ok(Self {
            bar: Some(bar),
            failed: 0,
        })
    }

    pub fn note(&mut self, case: &CaseReport) {
        let Some(bar) = &self.bar else { return };
        if case.status == CaseStatus::Fail {
            self.failed += 1;
            bar.set_prefix(format!("{} failed  ", self.failed));
        }
        bar.set_message(visible(&case.id).into_owned());
        bar.inc(1);
    }
}
