//! The paths, patterns and schemas of assertions.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::{Checked, Validator};
use crate::assertion::{Assertion, Operand, Operator, SchemaRef, Test};
use crate::forms::Form;
use crate::observation;
use crate::placeholder;
use crate::rule::Rule;
use crate::schema::Schema;
use crate::source::At;

impl Validator<'_> {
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
                test.only
                    .iter()
                    .chain(&test.except)
                    .try_for_each(|rule| self.one_of("rule", rule, Rule::ids()))?;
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

    pub(super) fn regex(&self, key: &str, pattern: &str) -> Checked {
        Regex::new(&with_stand_ins(pattern))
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
        check_path(&with_stand_ins(path)).map_err(|why| self.refuse(path, why))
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

pub(crate) fn check_path(path: &str) -> Result<(), String> {
    if reads_at_negative_index(path) {
        let how = "for `@.a[-1]` write `value(@.a[-1:])`";
        return Err(format!(
            "a filter cannot read the value at a negative index; {how}"
        ));
    }
    let hint = match path.contains('-') {
        true => "; write a name with a hyphen as ['a-b']",
        false => "",
    };
    let parsed = JsonPath::parse(path).map(drop);
    parsed.map_err(|error| format!("not a JSONPath: {error}{hint}"))
}

/// In a comparison or as a function's argument. serde_json_path selects nothing there, and `absent` would then pass.
fn reads_at_negative_index(path: &str) -> bool {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        let (part, index) = (r"[^ &|(),?]*", r"\[-[0-9]+\]");
        let leads_to_value = r"([=<>]|[a-z]\(([^()]*,)?) *[@$]";
        let pattern = format!("{index}{part} *[=!<>]|{leads_to_value}{part}{index}");
        Regex::new(&pattern).expect("a test matches it")
    });
    path.contains("[-") && READ.is_match(path)
}
