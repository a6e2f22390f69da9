//! Checks every name that steps and assertions use, so that a typo cannot switch a check off.

mod assertions;
mod steps;

pub(crate) use self::assertions::check_path;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use clivet_simulator::Script;
use serde_json::Value;

pub use self::assertions::texts_of;
use crate::error::{LoadError, unknown};
use crate::folder::Folder;
use crate::model::contract::{Contract, Explore};
use crate::placeholder::{self, Builtin};
use crate::schema::Schema;
use crate::source::Source;
use crate::step::Values;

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
        if let Some(why) = script.and_then(Script::hidden_route) {
            return Err(self.refuse("route", why));
        }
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
