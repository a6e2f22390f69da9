//! The named check `paging`, which follows a step's cursors from page to page.

mod judge;

use clivet_suites::checks::paging::{CURSOR, Paging};

use self::judge::Pages;
use crate::case::{Driver, RunOptions, StepRun, Stop};
use crate::judge::Cutoff;

impl Driver for Paging {
    fn drive(&self, step: &mut StepRun) -> Result<(), Stop> {
        let read = |step: &StepRun, paths| step.select(paths, "the pages could not be read");
        step.run_once()?;
        let mut pages = Pages::new(read(step, &self.whole)?);
        while let Some(cursor) = pages.turn(
            read(step, &self.items)?,
            read(step, &self.next)?.into_iter().next(),
        ) {
            step.define(CURSOR, cursor);
            let observation = step.observe(RunOptions {
                words: &self.then,
                ..RunOptions::default()
            })?;
            step.assess(observation, Cutoff::Hang)?;
        }
        step.record(self.clause.as_ref(), step.latest_run(), pages.conclude())
    }
}
