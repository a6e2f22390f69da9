//! Checks every name that steps and assertions use, so that a typo cannot switch a check off.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use clivet_simulator::Script;
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::assertion::{Assertion, Operand, Operator, SchemaRef, Test};
use crate::catalog::{Catalog, SWEPT};
use crate::contract::Contract;
use crate::error::{LoadError, unknown};
use crate::explore::Explore;
use crate::folder::Folder;
use crate::forms::Form;
use crate::observation;
use crate::placeholder::{self, Builtin};
use crate::rules::rule_ids;
use crate::schema::Schema;
use crate::source::{At, Source};
use crate::step::{Exit, Step, Values};

/// Compiles each schema of a suite once.
pub struct Schemas {
    pub folder: Folder,
    pub compiled: HashMap<String, Arc<Schema>>,
}

/// What is known at one point of a case, as its steps are walked in order.
pub struct Validator<'a> {
    contract: &'a Contract,
    source: &'a Source,
    schemas: &'a mut Schemas,
    offset: usize,
    values: BTreeSet<String>,
    steps: Vec<String>,
    /// The bindings named so far.
    pub bindings: BTreeSet<String>,
}

type Checked = Result<(), LoadError>;

impl<'a> Validator<'a> {
    pub fn new(
        contract: &'a Contract,
        source: &'a Source,
        schemas: &'a mut Schemas,
        offset: usize,
    ) -> Self {
        let captured = contract
            .setup
            .iter()
            .flat_map(|step| step.capture.keys().cloned());
        let values = value_names(&contract.with)
            .into_iter()
            .chain(captured)
            .collect();
        let steps = contract
            .setup
            .iter()
            .filter_map(|step| step.name.clone())
            .collect();
        Self {
            contract,
            source,
            schemas,
            offset,
            values,
            steps,
            bindings: BTreeSet::new(),
        }
    }

    pub fn refuse(&self, token: &str, message: impl ToString) -> LoadError {
        self.source.error_near(self.offset, token, message)
    }

    pub fn one_of<S: AsRef<str>>(
        &self,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = S> + Clone,
    ) -> Checked {
        if known
            .clone()
            .into_iter()
            .any(|other| other.as_ref() == name)
        {
            return Ok(());
        }
        Err(self.refuse(name, unknown(kind, name, known)))
    }

    /// A clause that findings may belong to.
    pub fn clause(&self, id: &str) -> Checked {
        match self.contract.clause.get(id) {
            None => Err(self.refuse(id, unknown("clause", id, self.contract.clause.keys()))),
            Some(clause) if clause.unobservable.is_some() || !self.contract.covers(clause) => {
                Err(self.refuse(
                    id,
                    format!(
                        "`{id}` is unobservable or binds someone else, so nothing can test it here"
                    ),
                ))
            }
            Some(_) => Ok(()),
        }
    }

    pub fn binding(&mut self, name: &str) -> Checked {
        self.one_of("binding", name, self.contract.binding.keys())?;
        self.bindings.insert(name.to_owned());
        Ok(())
    }

    pub fn declare(&mut self, names: impl IntoIterator<Item = String>) -> Checked {
        for name in names {
            if !placeholder::is_name(&name) {
                return Err(self.refuse(&name, format!("`{name}` cannot be a placeholder: use lower-case words joined by `.` or `-`")));
            }
            if Builtin::named(&name).is_some() || self.contract.binding.contains_key(&name) {
                return Err(self.refuse(
                    &name,
                    format!("`{name}` is already a binding or a built-in placeholder"),
                ));
            }
            self.values.insert(name);
        }
        Ok(())
    }

    /// A `with` table may use the values from outside it.
    pub fn with(&mut self, values: &Values) -> Checked {
        values.values().try_for_each(|value| self.value(value))?;
        self.declare(value_names(values))
    }

    pub fn text(&mut self, text: &str) -> Checked {
        for name in placeholder::names(text) {
            if let Some((whole, binding)) = self.contract.binding_of(name) {
                self.bindings.insert(whole.clone());
                if let Some(value) = binding
                    .values
                    .iter()
                    .find(|value| !self.values.contains(*value))
                {
                    return Err(self.refuse(
                        &format!("{{{name}}}"),
                        format!("`{name}` needs a value for `{value}` in `with`"),
                    ));
                }
            } else if !self.values.contains(name) && Builtin::named(name).is_none() {
                let declared = self
                    .values
                    .iter()
                    .chain(self.contract.binding.keys())
                    .map(String::as_str);
                let message = unknown("placeholder", name, declared.chain(Builtin::EXAMPLES));
                return Err(self.refuse(
                    &format!("{{{name}}}"),
                    format!("{message} (`\\{{{name}}}` is the text itself)"),
                ));
            }
        }
        Ok(())
    }

    pub fn value(&mut self, value: &Value) -> Checked {
        placeholder::texts(value)
            .into_iter()
            .try_for_each(|text| self.text(text))
    }

    pub fn script(&mut self, script: Option<&Script>) -> Checked {
        self.value(&serde_json::to_value(script).map_err(|error| self.refuse("sim", error))?)
    }

    pub fn explore(&mut self, explore: &Explore) -> Checked {
        let outside = self.values.clone();
        explore
            .clause
            .iter()
            .try_for_each(|clause| self.clause(clause))?;
        for mode in explore.modes.iter().flatten() {
            self.one_of("mode", mode, self.contract.mode.keys())?;
        }
        self.with(&explore.with)?;
        explore
            .give_up
            .iter()
            .try_for_each(|word| self.text(word))?;
        self.values = outside;
        Ok(())
    }

    pub fn steps(&mut self, steps: &[At<Step>]) -> Checked {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &At<Step>) -> Checked {
        self.offset = step.offset;
        let outside = self.values.clone();
        self.with(&step.with)?;
        self.script(step.sim.as_ref())?;
        if let Some(sweep) = &step.sweep {
            self.selection(std::slice::from_ref(&sweep.commands))?;
            self.declare([SWEPT.to_owned()])?;
            if step.background || step.backoff.is_some() || step.pacing.is_some() {
                let others = "`sweep` goes with none of `background`, `backoff` and `pacing`";
                return Err(self.refuse("sweep", others));
            }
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
        if step.pacing.is_some() && (step.background || step.backoff.is_some()) {
            return Err(self.refuse(
                "pacing",
                "`pacing` goes with neither `background` nor `backoff`",
            ));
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
            paging.validate(step, self)?;
        }
        self.values = outside;
        self.steps.extend(step.name.clone());
        self.declare(step.capture.keys().cloned())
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

    pub fn assertion(&mut self, assertion: &At<Assertion>) -> Checked {
        self.offset = assertion.offset;
        assertion
            .clause
            .iter()
            .try_for_each(|clause| self.clause(clause))?;
        texts_of(assertion)
            .into_iter()
            .try_for_each(|text| self.text(text))?;
        match &assertion.test {
            Test::Stream(test) => {
                let rules: Vec<&str> = rule_ids().collect();
                test.only
                    .iter()
                    .chain(&test.except)
                    .try_for_each(|rule| self.one_of("rule", rule, &rules))?;
                test.schema
                    .iter()
                    .try_for_each(|schema| self.schema(schema))
            }
            Test::Select(test) => {
                test.selections()
                    .try_for_each(|selection| self.selection(&selection.select))?;
                test.ignore.iter().try_for_each(|path| self.path(path))?;
                match &test.operator {
                    Operator::Schema(schema) => self.schema(schema),
                    Operator::Matches(pattern) => self.regex("matches", pattern),
                    _ => Ok(()),
                }
            }
        }
    }

    fn regex(&self, key: &str, pattern: &str) -> Checked {
        regex::Regex::new(&with_stand_ins(pattern))
            .map(drop)
            .map_err(|error| self.refuse(key, format!("not a regular expression: {error}")))
    }

    /// JSONPaths of which the first starts at the observation.
    pub fn selection(&mut self, paths: &[String]) -> Checked {
        paths.iter().try_for_each(|path| self.path(path))?;
        let first = paths
            .first()
            .ok_or_else(|| self.refuse("select", "`select` is an empty list"))?;
        observation::check_members(first, &self.steps)
            .map_err(|message| self.refuse(first, message))
    }

    pub fn path(&mut self, path: &str) -> Checked {
        self.text(path)?;
        if placeholder::whole(path).is_some() {
            return Ok(());
        }
        JsonPath::parse(&with_stand_ins(path))
            .map(drop)
            .map_err(|error| {
                let hint = if path.contains('-') {
                    "; write a name with a hyphen as ['a-b']"
                } else {
                    ""
                };
                self.refuse(path, format!("not a JSONPath: {error}{hint}"))
            })
    }

    pub fn schema(&mut self, schema: &SchemaRef) -> Checked {
        let key = match &schema.written {
            Form::Short(name) => name.clone(),
            Form::Long(table) => Value::Object(table.clone()).to_string(),
        };
        if !self.schemas.compiled.contains_key(&key) {
            let folder = &self.schemas.folder;
            let compiled = match &schema.written {
                Form::Short(name) => {
                    Schema::named(name, folder).map_err(|error| match error.place {
                        Some(_) => error,
                        None => self.refuse(name, error),
                    })
                }
                Form::Long(table) => {
                    Schema::compile("inline", Value::Object(table.clone()), folder)
                        .map_err(|problem| self.refuse(&problem.key, problem.message))
                }
            };
            self.schemas
                .compiled
                .insert(key.clone(), Arc::new(compiled?));
        }
        schema
            .compiled
            .get_or_init(|| self.schemas.compiled[&key].clone());
        Ok(())
    }
}

/// The dotted name of every value in a `with` table, nested tables and their members alike.
pub fn value_names(values: &Values) -> Vec<String> {
    let mut names = Vec::new();
    for (name, value) in values {
        let inner = value.as_object().map(value_names).unwrap_or_default();
        names.extend(
            inner
                .iter()
                .filter(|inner| placeholder::is_name(inner))
                .map(|inner| format!("{name}.{inner}")),
        );
        names.push(name.clone());
    }
    names
}

/// The texts of an assertion in which placeholders expand.
pub fn texts_of(assertion: &Assertion) -> Vec<&str> {
    let Test::Select(test) = &assertion.test else {
        return Vec::new();
    };
    let paths = test
        .selections()
        .flat_map(|selection| selection.select.iter())
        .chain(&test.ignore);
    let mut texts: Vec<&str> = paths.map(String::as_str).collect();
    for operand in test.operator.operands() {
        if let Operand::Literal(value) = operand {
            texts.extend(placeholder::texts(value));
        }
    }
    if let Operator::Matches(pattern) = &test.operator {
        texts.push(pattern);
    }
    texts
}

/// Lets a path or pattern be parsed before its placeholders have values.
fn with_stand_ins(text: &str) -> String {
    let mut filled = text.to_owned();
    for name in placeholder::names(text) {
        filled = filled
            .replace(&format!(".{{{name}}}"), ".name")
            .replace(&format!("{{{name}}}"), "1");
    }
    filled
}
