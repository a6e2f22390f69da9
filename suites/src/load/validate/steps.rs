//! Walks a case's steps in order, as each may use what the earlier ones named and captured.

use super::{Checked, Validator, texts_of};
use crate::checks::Check;
use crate::placeholder;
use crate::source::At;
use crate::step::{Channel, Exit, Reader, Step};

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
        let given = step
            .checks
            .iter()
            .flat_map(|check| check.step_placeholders().iter().copied());
        self.declare(given.map(str::to_owned))?;
        let stdin = step.stdin.as_ref().map(|stdin| stdin.long().text);
        let files: Vec<String> = step.files.values().map(|file| file.long().text).collect();
        let words = step
            .run
            .iter()
            .chain(step.program.iter().flatten())
            .chain(step.env.values());
        let mut texts = words
            .chain(&step.cwd)
            .chain(&step.files_below)
            .chain(&stdin)
            .chain(step.files.keys())
            .chain(&files);
        texts.try_for_each(|text| self.text(text))?;
        if step.program.as_ref().is_some_and(Vec::is_empty) {
            return Err(self.refuse("program", "`program` is empty"));
        }
        step.clause
            .iter()
            .try_for_each(|clause| self.clause(clause))?;
        if let Some(name) = &step.if_bound {
            // It may name a member of a binding.
            let whole = self.contract.binding_of(name);
            self.binding(whole.map_or(name, |(whole, _)| whole))?;
        }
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
        step.checks
            .iter()
            .try_for_each(|check| self.named_check(check))?;
        self.values = outside;
        self.steps.extend(step.name.clone());
        self.declare(step.capture.keys().cloned())
    }

    fn named_check(&mut self, check: &Check) -> Checked {
        if let Some(why) = check.refusal() {
            return Err(self.refuse(check.key(), why));
        }
        check
            .clauses()
            .into_iter()
            .try_for_each(|clause| self.clause(clause))?;
        check
            .selections()
            .into_iter()
            .try_for_each(|paths| self.selection(paths))?;
        check
            .paths()
            .into_iter()
            .try_for_each(|path| self.path(path))?;
        self.declare(check.own_placeholder().map(str::to_owned))?;
        check
            .texts()
            .into_iter()
            .try_for_each(|text| self.text(text))
    }

    /// Nothing that a teardown does counts, so a check on it would never be made.
    pub fn teardown(&mut self, steps: &[At<Step>]) -> Checked {
        for step in steps {
            self.step(step)?;
            if step.assertions().next().is_some() || !step.checks.is_empty() {
                let why = "a teardown is not judged, so it can have no assertion or named check; make it a last step";
                return Err(self.source.error_at(step.offset, why));
            }
        }
        Ok(())
    }

    fn one_way_to_run(&self, step: &Step) -> Checked {
        if step
            .within
            .zip(step.timeout)
            .is_some_and(|(within, timeout)| within.get() > timeout.get())
        {
            return Err(self.refuse(
                "within",
                "`within` is longer than `timeout`, which would end the program first",
            ));
        }
        if step.reader != Reader::Prompt && step.is_on_terminal(Channel::Stdout) {
            return Err(self.refuse("reader", "`reader` has no effect when stdout is a terminal"));
        }
        let background = step.background.then_some("background").into_iter();
        let mut given = background.chain(step.running_checks().map(Check::key));
        if let (Some(one), Some(other)) = (given.next(), given.next()) {
            return Err(self.refuse(one, format!("`{one}` does not go with `{other}`")));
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
