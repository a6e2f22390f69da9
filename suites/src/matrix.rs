//! Expands a case's `matrix` on the parsed TOML, so that every copy keeps its lines.

use std::collections::HashSet;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::error::LoadError;
use crate::placeholder;
use crate::source::Source;

type Node<'i> = Spanned<DeValue<'i>>;

/// The most cases that one matrix may make.
const MOST_CASES: usize = 100_000;

struct Axis<'a, 'i> {
    name: &'a str,
    variants: Vec<(String, &'a Node<'i>)>,
}

/// One variant of each axis.
struct Choice<'a, 'i> {
    variants: Vec<(&'a Axis<'a, 'i>, usize)>,
    /// The offsets of the placeholders that stand where only text will do.
    as_text: &'a HashSet<usize>,
}

enum Lookup<'a, 'i> {
    Found(&'a Node<'i>),
    /// A key that only other variants have. Whatever holds it is left out.
    Omitted,
    NotOfMatrix,
}

/// Reads a case file, with each case that has a matrix replaced by its copies.
pub fn parse<T: DeserializeOwned>(source: &Source) -> Result<T, LoadError> {
    Ok(fit(source)?.0)
}

/// The cases that `T` would hold, as plain `Data`.
pub fn parse_as_data<T: DeserializeOwned, Data: DeserializeOwned>(
    source: &Source,
) -> Result<Data, LoadError> {
    let (_, as_text) = fit::<T>(source)?;
    let mut file = source.tree()?;
    expand(&mut file, source, &as_text)?;
    Data::deserialize(file.into_deserializer()).map_err(|error| source.explain(&error))
}

/// A number keeps its type in `exit = "{n}"`, and is text in `run = ["{n}"]`. Only `T` knows which a key
/// takes, so a placeholder whose value `T` refuses is tried again as text. Also returns where those are.
fn fit<T: DeserializeOwned>(source: &Source) -> Result<(T, HashSet<usize>), LoadError> {
    let mut as_text = HashSet::new();
    let mut last_refusal: Option<toml::de::Error> = None;
    loop {
        let mut file = source.tree()?;
        expand(&mut file, source, &as_text)?;
        let error = match T::deserialize(file.into_deserializer()) {
            Ok(cases) => return Ok((cases, as_text)),
            Err(error) => error,
        };
        let span = error.span().unwrap_or_default();
        let text = source.text.get(span.clone()).unwrap_or_default();
        let is_placeholder = placeholder::whole(text.trim_matches(['"', '\''])).is_some();
        if !is_placeholder || !as_text.insert(span.start) {
            let first = last_refusal.filter(|last| last.span() == error.span());
            return Err(source.explain(&first.unwrap_or(error)));
        }
        last_refusal = Some(error);
    }
}

fn expand(file: &mut Node<'_>, source: &Source, as_text: &HashSet<usize>) -> Result<(), LoadError> {
    let DeValue::Table(file) = file.get_mut() else {
        return Ok(());
    };
    let Some(DeValue::Array(cases)) = file.get_mut("case").map(Spanned::get_mut) else {
        return Ok(());
    };
    for mut case in std::mem::replace(cases, DeArray::new()) {
        let matrix = match case.get_mut() {
            DeValue::Table(table) => table.remove("matrix"),
            _ => None,
        };
        match matrix {
            None => cases.push(case),
            Some(matrix) => copies(&case, &matrix, source, as_text)?
                .into_iter()
                .for_each(|copy| cases.push(copy)),
        }
    }
    Ok(())
}

fn copies<'i>(
    case: &Node<'i>,
    matrix: &Node<'i>,
    source: &Source,
    as_text: &HashSet<usize>,
) -> Result<Vec<Node<'i>>, LoadError> {
    let refuse = |node: &Node, message: &str| source.error_at(node.span().start, message);
    let table = matrix
        .get_ref()
        .as_table()
        .ok_or_else(|| refuse(matrix, "`matrix` is a table of axes"))?;
    let mut axes = Vec::new();
    for (name, values) in table {
        let variants = variants(values.get_ref());
        if variants.is_empty() || !placeholder::is_name(name.get_ref()) {
            return Err(refuse(
                values,
                "an axis has a lower-case name, and a list or table of variants",
            ));
        }
        axes.push(Axis {
            name: name.get_ref(),
            variants,
        });
    }
    let total = axes.iter().fold(1_usize, |total, axis| {
        total.saturating_mul(axis.variants.len())
    });
    if total > MOST_CASES {
        return Err(refuse(
            matrix,
            "this matrix makes more than the limit of 100,000 cases",
        ));
    }
    let copy = |number: usize| {
        let mut stride = total;
        let variants = axes.iter().map(|axis| {
            stride /= axis.variants.len();
            (axis, number / stride % axis.variants.len())
        });
        let choice = Choice {
            variants: variants.collect(),
            as_text,
        };
        let mut copy = case.clone();
        choice.label(&mut copy);
        choice.substitute(&copy)
    };
    Ok((0..total).filter_map(copy).collect())
}

/// A variant is labelled by its key, by its words, or else by its place in the list.
fn variants<'a, 'i>(axis: &'a DeValue<'i>) -> Vec<(String, &'a Node<'i>)> {
    if let DeValue::Table(named) = axis {
        return named
            .iter()
            .map(|(label, variant)| (label.get_ref().to_string(), variant))
            .collect();
    }
    let listed = axis.as_array().map_or(&[][..], |list| list);
    let slug = |variant: &Node| {
        let text = text_of(variant.get_ref());
        let words: Vec<&str> = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        words.join("-")
    };
    let mut labels: Vec<String> = listed.iter().map(slug).collect();
    let usable: HashSet<&String> = labels
        .iter()
        .filter(|label| (1..=40).contains(&label.len()))
        .collect();
    if usable.len() < listed.len() {
        labels = (1..=listed.len()).map(|place| place.to_string()).collect();
    }
    labels.into_iter().zip(listed).collect()
}

fn text_of(value: &DeValue<'_>) -> String {
    match value {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Array(items) => items
            .iter()
            .map(|item| text_of(item.get_ref()))
            .collect::<Vec<_>>()
            .join(" "),
        DeValue::Datetime(_) | DeValue::Table(_) => String::new(),
    }
}

impl<'a, 'i> Choice<'a, 'i> {
    /// Puts each axis's label where the id names the axis, or else at its end.
    fn label(&self, case: &mut Node<'i>) {
        let DeValue::Table(case) = case.get_mut() else {
            return;
        };
        let Some(DeValue::String(id)) = case.get_mut("id").map(Spanned::get_mut) else {
            return;
        };
        for &(axis, chosen) in &self.variants {
            let (label, named) = (&axis.variants[chosen].0, format!("{{{}}}", axis.name));
            *id = if id.contains(&named) {
                id.replace(&named, label)
            } else {
                format!("{id}/{label}")
            }
            .into();
        }
    }

    fn lookup(&self, name: &str) -> Lookup<'a, 'i> {
        let mut keys = name.split('.');
        let first = keys.next();
        let Some(&(axis, chosen)) = self
            .variants
            .iter()
            .find(|(axis, _)| Some(axis.name) == first)
        else {
            return Lookup::NotOfMatrix;
        };
        let within = |variant: &'a Node<'i>| {
            keys.clone()
                .try_fold(variant, |node, key| node.get_ref().get(key))
        };
        match within(axis.variants[chosen].1) {
            Some(found) => Lookup::Found(found),
            None if axis
                .variants
                .iter()
                .any(|(_, other)| within(other).is_some()) =>
            {
                Lookup::Omitted
            }
            None => Lookup::NotOfMatrix,
        }
    }

    fn in_text(&self, text: &str) -> String {
        placeholder::expand_known(text, |name| match self.lookup(name) {
            Lookup::Found(found) => Some(text_of(found.get_ref())),
            Lookup::Omitted => Some(String::new()),
            Lookup::NotOfMatrix => None,
        })
    }

    /// A variant in the place of a placeholder. Its numbers take that place's span, so that a refusal names it.
    fn placed(&self, variant: &Node<'i>, place: &Node<'i>) -> Node<'i> {
        let value = match variant.get_ref() {
            DeValue::String(_) | DeValue::Table(_) => return variant.clone(),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.placed(item, place));
                return Spanned::new(variant.span(), DeValue::Array(items.collect()));
            }
            other if self.as_text.contains(&place.span().start) => {
                DeValue::String(text_of(other).into())
            }
            other => other.clone(),
        };
        Spanned::new(place.span(), value)
    }

    fn substitute(&self, node: &Node<'i>) -> Option<Node<'i>> {
        let value = match node.get_ref() {
            DeValue::String(text) => match placeholder::whole(text).map(|name| self.lookup(name)) {
                Some(Lookup::Found(found)) => return Some(self.placed(found, node)),
                Some(Lookup::Omitted) => return None,
                _ => DeValue::String(self.in_text(text).into()),
            },
            DeValue::Array(items) => {
                let spliced = items.iter().flat_map(|item| match self.substitute(item) {
                    Some(list) if item.get_ref().is_str() && list.get_ref().is_array() => list
                        .get_ref()
                        .as_array()
                        .map(|list| list.to_vec())
                        .unwrap_or_default(),
                    other => other.into_iter().collect(),
                });
                DeValue::Array(spliced.collect())
            }
            DeValue::Table(table) => {
                let members = table.iter().filter_map(|(key, member)| {
                    Some((
                        Spanned::new(key.span(), self.in_text(key.get_ref()).into()),
                        self.substitute(member)?,
                    ))
                });
                DeValue::Table(members.collect::<DeTable>())
            }
            other => other.clone(),
        };
        Some(Spanned::new(node.span(), value))
    }
}
