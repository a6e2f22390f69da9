//! Reads a program's catalog for a step, and runs a step for each command in one.

use std::time::Instant;

use clivet_suites::Form;
use clivet_suites::assertion::Stream;
use clivet_suites::catalog::{Catalog, SWEPT, Sweep};
use serde::Deserialize;
use serde_json::Value;

use super::session::{Placed, Session};
use super::tally::Stop;
use crate::judge::Unjudged;
use crate::judge::catalog::{self, Naming, Paths};
use crate::judge::framing::Framed;
use crate::observation::Ending;
use crate::process::launch::Launch;

impl Session<'_> {
    pub(super) fn read_catalog(
        &self,
        wanted: &Catalog,
        framed: &Framed,
    ) -> Result<Result<Value, Unjudged>, Stop> {
        let naming = Naming::deserialize(self.scope.value(&wanted.path.as_str().into())?);
        let mut layout = Paths {
            entries: self.scope.path(&wanted.entries)?,
            naming: naming.map_err(|_| {
                Stop::Inconclusive("a catalog's `path` is a JSONPath or `keys-except`".into())
            })?,
            fields: Vec::new(),
            find: Vec::new(),
        };
        for (name, path) in &wanted.fields {
            layout.fields.push((name.clone(), self.scope.path(path)?));
        }
        for (name, words) in &wanted.find {
            let mut launch = Launch::default();
            words
                .iter()
                .try_for_each(|word| self.add_word(word, &mut launch))?;
            let line = launch.argv.iter().map(|word| word.to_string_lossy().into());
            layout.find.push((name.clone(), line.collect()));
        }
        let document = framed.value(Stream::Stdout);
        Ok(document.and_then(|document| catalog::read(&layout, &document)))
    }

    pub(super) fn run_sweep(&mut self, placed: Placed, sweep: &Sweep) -> Result<(), Stop> {
        let (commands, skipped) = self.commands_to_sweep(sweep)?;
        let mut misused = Vec::new();
        for words in &commands {
            self.scope.values.insert(SWEPT.into(), words.clone().into());
            let mut waiting_since = None;
            let observation = self.observe(placed, &mut |_, slot| {
                slot.is_none()
                    && waiting_since.get_or_insert_with(Instant::now).elapsed()
                        > sweep.patience.get()
            })?;
            if sweep.usage_exit.map(Ending::Exit) == Some(observation.run.ending) {
                misused.push(words.join(" "));
            }
            let (runs, found) = (self.runs.len(), self.tally.found.len());
            self.assess(placed, observation)?;
            // A report has no use for a hundred runs that went well.
            if self.tally.found.len() == found {
                self.runs.truncate(runs);
            }
        }
        let mut note = format!("commands swept: {}, skipped: {skipped}", commands.len());
        if !misused.is_empty() {
            let (count, names) = (misused.len(), misused.join(", "));
            note +=
                &format!("; {count} ended in a usage error and may have proved nothing: {names}");
        }
        self.tally.notes.push(note);
        Ok(())
    }

    /// Also gives the number that `skip` leaves out.
    fn commands_to_sweep(&self, sweep: &Sweep) -> Result<(Vec<Vec<String>>, usize), Stop> {
        let paths = Form::Short(sweep.commands.clone());
        let selected = self.select(&paths, "the commands to sweep could not be read")?;
        let mut skips = Vec::new();
        for skip in &sweep.skip {
            match self.scope.value(&skip.as_str().into())? {
                Value::Array(many) => skips.extend(many.iter().map(catalog::words)),
                one => skips.push(catalog::words(&one)),
            }
        }
        let named = selected.iter().map(catalog::words);
        let (skipped, commands): (Vec<_>, Vec<_>) = named
            .filter(|words| !words.is_empty())
            .partition(|words| skips.iter().any(|skip| words.starts_with(skip)));
        if commands.is_empty() {
            return Err(Stop::Inconclusive(format!(
                "there is no command to sweep in `{}`",
                sweep.commands
            )));
        }
        Ok((commands, skipped.len()))
    }
}
