//! What all healthy runs have in common, with the words that vary by themselves left open.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::facts::{Fact, has_digit};

/// The positions of the words that are left open, in ascending order.
type Mask = Vec<usize>;

#[derive(Default)]
pub struct Pattern {
    /// By place and number of words.
    masks: HashMap<(Arc<str>, usize), Vec<Mask>>,
    /// The facts that every run had, each with its key, in the first run's order.
    due: Vec<(u64, Fact)>,
    is_ordered: bool,
    /// How many facts that follow no pattern a healthy run had at each place, at most.
    spare: HashMap<Arc<str>, usize>,
    /// Their outlines. Lines such as those of a progress meter come in any number.
    spare_outlines: HashSet<u64>,
}

#[derive(Debug, Default)]
pub struct Mismatch {
    pub lost: Vec<Fact>,
    pub gained: Vec<Fact>,
    /// Everything that it gained is a second copy of something due.
    pub only_repeats: bool,
    pub reordered: bool,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Equal for facts that differ only in their numbers.
fn outline(fact: &Fact) -> u64 {
    let words = fact
        .words()
        .map(|word| if has_digit(word) { "" } else { word });
    hash((&fact.place, words.collect::<Vec<_>>()))
}

fn length(fact: &Fact) -> u64 {
    hash((&fact.place, fact.words().count()))
}

/// Equal for facts that differ only in the masked words.
fn key(fact: &Fact, mask: &[usize]) -> u64 {
    if mask.is_empty() {
        return hash(fact);
    }
    let words = fact.words().enumerate();
    let kept = words.filter(|(position, _)| mask.binary_search(position).is_err());
    hash((&fact.place, mask, kept.collect::<Vec<_>>()))
}

fn counts(keys: impl Iterator<Item = u64>) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn take_one(counts: &mut HashMap<u64, usize>, key: u64) -> bool {
    let left = counts.get_mut(&key).filter(|left| **left > 0);
    left.map(|left| *left -= 1).is_some()
}

/// Removes from each run the facts whose key all runs have, and returns those of the first.
fn take_common<'f>(
    runs: &mut [Vec<&'f Fact>],
    key_of: impl Fn(&Fact) -> u64,
) -> Vec<(u64, &'f Fact)> {
    let each = runs
        .iter()
        .map(|run| counts(run.iter().map(|fact| key_of(fact))));
    let common = each.reduce(|mut common, other| {
        common
            .iter_mut()
            .for_each(|(key, count)| *count = other.get(key).map_or(0, |its| *its.min(count)));
        common
    });
    let (common, mut taken) = (common.unwrap_or_default(), Vec::new());
    for run in runs.iter_mut().rev() {
        let mut left = common.clone();
        let shared = run.extract_if(.., |fact| take_one(&mut left, key_of(fact)));
        taken = shared.map(|fact| (key_of(fact), fact)).collect();
    }
    taken
}

/// For each group of facts that is as large in every run but not the same, the words in which it differs.
fn varying(runs: &[Vec<&Fact>], group_of: fn(&Fact) -> u64) -> HashMap<u64, Mask> {
    let mut unequal = runs.to_vec();
    take_common(&mut unequal, |fact| hash(fact));
    let groups: HashSet<u64> = unequal
        .iter()
        .flatten()
        .map(|fact| group_of(fact))
        .collect();
    // A sum of hashes compares the words at one position whatever the order of their facts.
    let mut sums: HashMap<u64, Vec<(usize, Vec<u64>)>> = HashMap::new();
    for (index, run) in runs.iter().enumerate() {
        for (group, fact) in run.iter().map(|fact| (group_of(fact), fact)) {
            if groups.contains(&group) {
                let empty = || vec![(0, vec![0; fact.words().count()]); runs.len()];
                let (count, sums) = &mut sums.entry(group).or_insert_with(empty)[index];
                *count += 1;
                sums.iter_mut()
                    .zip(fact.words())
                    .for_each(|(sum, word)| *sum = sum.wrapping_add(hash(word)));
            }
        }
    }
    sums.retain(|_, runs| runs.iter().all(|(count, _)| *count == runs[0].0));
    let mask = |runs: &[(usize, Vec<u64>)]| {
        let differs = |position: &usize| {
            runs.iter()
                .any(|(_, sums)| sums[*position] != runs[0].1[*position])
        };
        (0..runs[0].1.len()).filter(differs).collect()
    };
    sums.iter()
        .map(|(group, runs)| (*group, mask(runs)))
        .collect()
}

impl Pattern {
    pub fn learn(runs: &[Vec<Fact>]) -> Self {
        let mut pattern = Self::default();
        let mut rest: Vec<Vec<&Fact>> = runs.iter().map(|run| run.iter().collect()).collect();
        // Most of what varies is a number. What is left over then may be a random word.
        for group_of in [outline, length] {
            let masks = varying(&rest, group_of);
            let mask_of = |fact: &Fact| masks.get(&group_of(fact)).map_or(&[][..], Vec::as_slice);
            for (key, fact) in take_common(&mut rest, |fact| key(fact, mask_of(fact))) {
                pattern.allow(fact, mask_of(fact));
                pattern.due.push((key, fact.clone()));
            }
        }
        for run in rest {
            let mut here = HashMap::<_, usize>::new();
            for fact in run {
                let count = here.entry(&fact.place).or_default();
                *count += 1;
                let most = pattern.spare.entry(fact.place.clone()).or_default();
                *most = (*most).max(*count);
                pattern.spare_outlines.insert(outline(fact));
            }
        }
        let mut orders = runs.iter().map(|run| pattern.fit(run).0);
        let first = orders.next().unwrap_or_default();
        let is_ordered = orders.all(|order| order == first) && first.len() == pattern.due.len();
        let examples: HashMap<u64, Fact> = pattern.due.iter().cloned().collect();
        if is_ordered {
            pattern.due = first
                .iter()
                .map(|key| (*key, examples[key].clone()))
                .collect();
        }
        Self {
            is_ordered,
            ..pattern
        }
    }

    fn allow(&mut self, fact: &Fact, mask: &[usize]) {
        if mask.is_empty() {
            return;
        }
        let masks = self
            .masks
            .entry((fact.place.clone(), fact.words().count()))
            .or_default();
        if !masks.iter().any(|known| known == mask) {
            masks.push(mask.to_vec());
            masks.sort_by_key(Vec::len);
        }
    }

    /// The runs had facts, and shared none.
    pub fn is_all_noise(&self) -> bool {
        self.due.is_empty() && !self.spare.is_empty()
    }

    /// The keys that a fact could have, the most exact first.
    fn keys<'a>(&'a self, fact: &'a Fact) -> impl Iterator<Item = u64> + 'a {
        let masks =
            std::iter::once_with(|| self.masks.get(&(fact.place.clone(), fact.words().count())));
        let masked = masks.flatten().flatten().map(|mask| key(fact, mask));
        std::iter::once(key(fact, &[])).chain(masked)
    }

    /// The keys of the due facts that a run has, in its order, and its other facts.
    fn fit<'f>(&self, facts: &'f [Fact]) -> (Vec<u64>, Vec<&'f Fact>) {
        let mut left = counts(self.due.iter().map(|(key, _)| *key));
        let (mut found, mut others) = (Vec::new(), Vec::new());
        for fact in facts {
            match self.keys(fact).find(|key| take_one(&mut left, *key)) {
                Some(key) => found.push(key),
                None => others.push(fact),
            }
        }
        (found, others)
    }

    /// Nothing, when the facts fit.
    pub fn compare(&self, facts: &[Fact]) -> Option<Mismatch> {
        let (found, mut gained) = self.fit(facts);
        let mut spare = self.spare.clone();
        gained.retain(|fact| {
            let mut has_room = || {
                let room = spare.get_mut(&fact.place).filter(|room| **room > 0);
                room.map(|room| *room -= usize::from(!fact.is_json))
                    .is_some()
            };
            !self.spare_outlines.contains(&outline(fact)) && !has_room()
        });
        let mut had = counts(found.iter().copied());
        let lost = self.due.iter().filter(|(key, _)| !take_one(&mut had, *key));
        let lost: Vec<Fact> = lost.map(|(_, fact)| fact.clone()).collect();
        let is_repeat = |fact: &&Fact| self.keys(fact).any(|key| had.contains_key(&key));
        let is_same = lost.is_empty() && gained.is_empty();
        let reordered =
            is_same && self.is_ordered && !found.iter().eq(self.due.iter().map(|(key, _)| key));
        (!is_same || reordered).then(|| Mismatch {
            only_repeats: !gained.is_empty() && gained.iter().all(is_repeat),
            gained: gained.into_iter().cloned().collect(),
            lost,
            reordered,
        })
    }
}
