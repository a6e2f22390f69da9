//! Follows a step's cursors from page to page.

use clivet_suites::List;
use clivet_suites::paging::{CURSOR, Paging};
use serde_json::Value;

use super::assess::Checked;
use super::session::{Placed, Session};
use super::tally::Stop;
use crate::judge::paging::Pages;

impl Session<'_> {
    /// The step's own run, which is the first page, has just been assessed.
    pub(super) fn follow_pages(&mut self, placed: Placed, paging: &Paging) -> Result<(), Stop> {
        let mut again = placed.step.clone();
        again.run.extend(paging.then.iter().cloned());
        let later = Placed {
            step: &again,
            ..placed
        };
        let mut pages = Pages::new(self.selected(&paging.whole)?);
        while let Some(cursor) = pages.turn(
            self.selected(&paging.items)?,
            self.selected(&paging.next)?.into_iter().next(),
        ) {
            self.scope.values.insert(CURSOR.to_owned(), cursor);
            let observation = self.observe(later, &mut |_, _| false)?;
            self.assess(later, observation)?;
        }
        let outcome = Checked {
            clause: paging.clause.as_ref(),
            offset: placed.step.offset,
            judged: pages.conclude(),
        };
        self.record(placed, self.runs.len().checked_sub(1), vec![outcome])
    }

    fn selected(&self, paths: &List<String>) -> Result<Vec<Value>, Stop> {
        self.select(paths, "the pages could not be read")
    }
}
