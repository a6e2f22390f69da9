//! A run's result, and how it differs from that of the healthy runs.

mod facts;
mod part;
mod pattern;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use self::facts::{Fact, has_digit};
pub use self::part::{Format, Part};
use self::pattern::{Mismatch, Pattern};

const STDOUT: &str = "stdout";
/// The place of a file whose name says that it tells of the run. It rightly tells of a retry too.
const LOG: &str = "a log file";

/// What a program is run for: its stdout, and the files that it writes in its starting folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    pub stdout: Part,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Part>,
}

impl Product {
    fn parts(&self) -> impl Iterator<Item = (&str, &Part)> {
        let files = self.files.iter().map(|(name, part)| (name.as_str(), part));
        std::iter::once((STDOUT, &self.stdout)).chain(files)
    }

    pub fn shows(&self, text: &str) -> bool {
        self.parts().any(|(_, part)| part.text.contains(text))
    }

    /// Changes the text of each part.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        for part in self.files.values_mut().chain([&mut self.stdout]) {
            part.text = change(&part.text);
        }
    }

    /// Where the healthy stdout is plain text, a run that happens to print JSON is still read as text.
    fn facts(&self, healthy: &Self) -> Vec<Fact> {
        let mut all = Vec::new();
        facts::add(
            STDOUT,
            &self.stdout,
            !healthy.stdout.format.is_json(),
            &mut all,
        );
        for (name, part) in &self.files {
            // A name may hold a time or an id, so it is a fact that can vary, and no part of the place.
            all.push(Fact {
                place: "the files written".into(),
                text: name.as_str().into(),
                is_json: false,
            });
            let kind = name.rsplit_once('.').map_or("", |(_, ending)| ending);
            let is_log = name
                .split(|c: char| !c.is_alphabetic())
                .any(|word| ["log", "trace", "debug"].contains(&word));
            let place = if is_log {
                LOG.into()
            } else {
                format!("a .{kind} file")
            };
            facts::add(&place, part, is_log, &mut all);
        }
        all
    }
}

/// What the healthy runs of one command produced and said.
#[derive(Default)]
pub struct Baseline {
    /// Never empty once it is used, and without repeats.
    products: Vec<Arc<Product>>,
    /// The words on their stderr.
    vocabulary: HashSet<String>,
    pattern: OnceLock<Pattern>,
}

impl Clone for Baseline {
    fn clone(&self) -> Self {
        Self {
            products: self.products.clone(),
            vocabulary: self.vocabulary.clone(),
            pattern: OnceLock::new(),
        }
    }
}

#[derive(Debug)]
pub struct Difference {
    /// What the run did, such as "printed 2 of 3 items".
    pub summary: String,
    /// Some of what only the healthy runs have.
    pub lost: Option<String>,
    /// Some of what only this run has.
    pub gained: Option<String>,
    /// Nothing is lost, and what is new could be a notice: a line of plain text, or JSON that repeats nothing.
    pub only_adds: bool,
}

fn vocabulary(stderr: &str) -> impl Iterator<Item = &str> {
    let words = stderr.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.len() > 2 && !has_digit(word))
}

impl Baseline {
    pub fn add(&mut self, product: &Arc<Product>, stderr: &str) {
        self.vocabulary
            .extend(vocabulary(stderr).map(str::to_owned));
        if !self.products.contains(product) {
            self.products.push(product.clone());
            self.pattern = OnceLock::new();
        }
    }

    pub fn product(&self) -> &Product {
        &self.products[0]
    }

    /// The fewest items, records or lines that a healthy run printed.
    pub fn least_size(&self) -> usize {
        self.products
            .iter()
            .map(|product| product.stdout.size().0)
            .min()
            .unwrap_or_default()
    }

    /// Other numbers in the usual lines are no news.
    pub fn is_news(&self, stderr: &str) -> bool {
        vocabulary(stderr).any(|word| !self.vocabulary.contains(word))
    }

    /// Whether the healthy runs have anything in common that a run could differ from.
    pub fn is_comparable(&self) -> bool {
        self.products.len() == 1 || !self.pattern().is_all_noise()
    }

    /// The same baseline, with each product changed.
    pub fn rewritten(&self, change: impl Fn(&str) -> String) -> Self {
        let mut other = Self::default();
        for product in &self.products {
            let mut product = Product::clone(product);
            product.rewrite(&change);
            other.add(&product.into(), "");
        }
        other
    }

    fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| {
            let runs = self
                .products
                .iter()
                .map(|product| product.facts(self.product()));
            Pattern::learn(&runs.collect::<Vec<_>>())
        })
    }

    /// Nothing, when the product differs only in what varies by itself.
    pub fn difference(&self, product: &Product) -> Option<Difference> {
        if self.products.iter().any(|healthy| **healthy == *product) {
            return None;
        }
        let (healthy, stdout) = (&self.product().stdout, &product.stdout);
        if self
            .products
            .iter()
            .all(|healthy| healthy.stdout.format.is_json())
            && !stdout.format.is_json()
        {
            let summary = match stdout.format {
                Format::Empty => "printed nothing",
                _ => "printed something that is not JSON",
            };
            let start = |part: &Part| {
                (part.format != Format::Empty).then(|| part.text.trim().chars().take(300).collect())
            };
            return Some(Difference {
                summary: summary.into(),
                lost: start(healthy),
                gained: start(stdout),
                only_adds: false,
            });
        }
        let mismatch = self.pattern().compare(&product.facts(self.product()))?;
        let repeats_json = mismatch.only_repeats && mismatch.gained.iter().any(|fact| fact.is_json);
        Some(Difference {
            summary: summary(self.product(), product, &mismatch),
            lost: listed(&mismatch.lost).or(mismatch.reordered.then(|| "one order".into())),
            gained: listed(&mismatch.gained).or(mismatch.reordered.then(|| "another order".into())),
            only_adds: mismatch.lost.iter().all(|fact| *fact.place == *LOG)
                && !mismatch.reordered
                && !repeats_json,
        })
    }
}

fn summary(healthy: &Product, product: &Product, mismatch: &Mismatch) -> String {
    let mut changed = mismatch.lost.iter().chain(&mismatch.gained);
    if mismatch.reordered {
        return "gave its result in another order".into();
    }
    if changed.any(|fact| fact.place.starts_with(STDOUT)) {
        return match (healthy.stdout.size(), product.stdout.size()) {
            _ if product.stdout.format == Format::Empty => "printed nothing".into(),
            ((due, unit), (seen, its)) if unit == its && seen < due => {
                format!("printed {seen} of {due} {unit}")
            }
            ((due, unit), (seen, its)) if unit == its && seen > due => {
                format!("printed {seen} {unit} in place of {due}")
            }
            _ => "printed a different result".into(),
        };
    }
    let mut files = healthy.files.iter();
    match files.find(|(name, part)| product.files.get(*name) != Some(part)) {
        Some((name, part)) => match product.files.get(name) {
            Some(its) if !part.digested && its.text.len() < part.text.len() => {
                format!(
                    "wrote {} of the {} bytes of {name}",
                    its.text.len(),
                    part.text.len()
                )
            }
            Some(_) => format!("wrote a different {name}"),
            None if product.files.len() < healthy.files.len() => format!("did not write {name}"),
            None => "wrote different files".into(),
        },
        None => "wrote a further file".into(),
    }
}

fn listed(facts: &[Fact]) -> Option<String> {
    const SHOWN: usize = 3;
    let shown = facts.iter().take(SHOWN).map(|fact| {
        let text: String = fact.text.chars().take(120).collect();
        format!("{}: {text}", fact.place)
    });
    let more = (facts.len() > SHOWN).then(|| format!("and {} more", facts.len() - SHOWN));
    let listed: Vec<String> = shown.chain(more).collect();
    (!listed.is_empty()).then(|| listed.join("; "))
}
