//! Expands a case's `matrix` on the parsed TOML, so that every copy keeps its lines.

use std::collections::HashSet;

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
struct Choice<'a, 'i>(Vec<(&'a Axis<'a, 'i>, usize)>);

enum Lookup<'a, 'i> {
    Found(&'a Node<'i>),
    /// A key that only other variants have. Whatever holds it is left out.
    Omitted,
    NotOfMatrix,
}

/// Replaces each case of a case file that has a matrix by its copies.
pub fn expand(file: &mut Node<'_>, source: &Source) -> Result<(), LoadError> {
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
            Some(matrix) => copies(&case, &matrix, source)?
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
        let choice = Choice(
            axes.iter()
                .map(|axis| {
                    stride /= axis.variants.len();
                    (axis, number / stride % axis.variants.len())
                })
                .collect(),
        );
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
        for &(axis, chosen) in &self.0 {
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
        let Some(&(axis, chosen)) = self.0.iter().find(|(axis, _)| Some(axis.name) == first) else {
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

    fn substitute(&self, node: &Node<'i>) -> Option<Node<'i>> {
        let value = match node.get_ref() {
            DeValue::String(text) => match placeholder::whole(text).map(|name| self.lookup(name)) {
                Some(Lookup::Found(found)) => return Some(found.clone()),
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
