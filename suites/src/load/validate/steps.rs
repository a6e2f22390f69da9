//! Walks a case's steps in order, as each may use what the earlier ones named and captured.

use super::{Checked, Validator, texts_of};
use crate::catalog::{Catalog, SWEPT};
use crate::placeholder::{self};
use crate::source::At;
use crate::step::{Exit, Step};

impl Validator<'_> {
    pub fn steps(&mut self, steps: &[At<Step>]) -> Checked {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &At<Step>) -> Checked {
        self.offset = step.offset;
        let outside = self.values.clone();
        self.with(&step.with)?;
        self.script(step.sim.as_ref())?;
        self.one_way_to_run(step)?;
        if let Some(sweep) = &step.sweep {
            self.selection(std::slice::from_ref(&sweep.commands))?;
            self.declare([SWEPT.to_owned()])?;
        }
        let mut catalog_paths = step.catalog.iter().flat_map(Catalog::paths);
        catalog_paths.try_for_each(|path| self.path(path))?;
        let stdin = step.stdin.as_ref().map(|stdin| stdin.long().text);
        let files: Vec<String> = step.files.values().map(|file| file.long().text).collect();
        let words = step
            .run
            .iter()
            .chain(step.program.iter().flatten())
            .chain(step.env.values());
        let texts = words
            .chain(&step.cwd)
            .chain(&step.files_below)
            .chain(&stdin)
            .chain(step.files.keys())
            .chain(&files);
        texts
            .chain(step.check_texts())
            .try_for_each(|text| self.text(text))?;
        if step.program.as_ref().is_some_and(Vec::is_empty) {
            return Err(self.refuse("program", "`program` is empty"));
        }
        if step.live.as_ref().is_some_and(|live| {
            live.texts.is_empty() != live.within.is_none() || live.within.or(live.lead).is_none()
        }) {
            return Err(self.refuse("live", "`live` needs `texts` with `within`, or `lead`"));
        }
        if let Some(why) = step.backoff.as_ref().and_then(|backoff| backoff.refusal()) {
            return Err(self.refuse("backoff", why));
        }
        if let Some(why) = step.pacing.as_ref().and_then(|pacing| pacing.refusal()) {
            return Err(self.refuse("pacing", why));
        }
        step.clause
            .iter()
            .chain(step.check_clauses())
            .try_for_each(|clause| self.clause(clause))?;
        step.if_bound
            .iter()
            .try_for_each(|name| self.binding(name))?;
        self.exits(step)?;
        for capture in step.capture.values() {
            let capture = capture.long();
            self.selection(&capture.select)?;
            if let Some(pattern) = &capture.pattern {
                self.text(pattern)?;
                self.regex("pattern", pattern)?;
            }
        }
        step.fields
            .iter()
            .flatten()
            .try_for_each(|path| self.selection(std::slice::from_ref(path)))?;
        if let Some(name) = &step.mode {
            self.one_of("mode", name, self.contract.mode.keys())?;
            let texts = self.contract.mode[name]
                .assertions()
                .flat_map(|assertion| texts_of(assertion));
            let named = texts
                .flat_map(placeholder::names)
                .filter_map(|name| self.contract.binding_of(name));
            self.bindings.extend(named.map(|(name, _)| name.clone()));
        }
        step.assertions()
            .try_for_each(|assertion| self.assertion(assertion))?;
        self.offset = step.offset;
        if let Some(paging) = &step.paging {
            paging.validate(self)?;
        }
        self.values = outside;
        self.steps.extend(step.name.clone());
        self.declare(step.capture.keys().cloned())
    }

    fn one_way_to_run(&self, step: &Step) -> Checked {
        let ways = [
            ("background", step.background),
            ("backoff", step.backoff.is_some()),
            ("pacing", step.pacing.is_some()),
            ("paging", step.paging.is_some()),
            ("sweep", step.sweep.is_some()),
        ];
        let mut given = ways.into_iter().filter_map(|(key, on)| on.then_some(key));
        if let (Some(one), Some(other)) = (given.next(), given.next()) {
            return Err(self.refuse(other, format!("`{other}` does not go with `{one}`")));
        }
        if step.background && (step.name.is_some() || !step.capture.is_empty()) {
            let why = "a background step is judged last, so it can have no `name` or `capture`";
            return Err(self.refuse("background", why));
        }
        Ok(())
    }

    fn exits(&mut self, step: &Step) -> Checked {
        if step.exit.as_ref().is_some_and(|exits| exits.is_empty()) {
            return Err(self.refuse("exit", "`exit` is an empty list"));
        }
        for exit in step.exit.iter().flat_map(|exits| exits.iter()) {
            match exit {
                Exit::Name(name) if placeholder::whole(name).is_some() => self.text(name)?,
                Exit::Name(name) => drop(
                    self.contract
                        .codes(exit)
                        .map_err(|message| self.refuse(name, message))?,
                ),
                Exit::Code(_) => {}
            }
        }
        Ok(())
    }
}
