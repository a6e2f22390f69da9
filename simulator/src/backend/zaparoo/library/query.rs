//! Filters, orders and pages of the catalog.

use std::{
    cmp::{Ordering, Reverse},
    collections::{BTreeSet, BinaryHeap},
};

use super::{Catalog, File, Ranking, below, by_name, extension, slug::Like};

/// The group of a title in a letter index: `A` to `Z`, `0-9` or `#`.
pub(crate) fn letter_of(name: &str) -> &'static str {
    match name.bytes().next().map(|byte| byte.to_ascii_uppercase()) {
        Some(letter @ b'A'..=b'Z') => {
            &"ABCDEFGHIJKLMNOPQRSTUVWXYZ"[usize::from(letter - b'A')..][..1]
        }
        Some(b'0'..=b'9') => "0-9",
        _ => "#",
    }
}

pub(crate) struct TagFilter {
    /// `+` for must, `-` for must not, `~` for at least one.
    operator: char,
    kind: String,
    value: String,
}

impl TagFilter {
    pub fn parse_all<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<Self>, String> {
        let texts: Vec<_> = texts.collect();
        if texts.len() > 50 {
            return Err(format!(
                "exceeded maximum number of tags: {} (max: 50)",
                texts.len()
            ));
        }
        texts
            .into_iter()
            .filter(|text| !text.trim().is_empty())
            .map(Self::parse)
            .collect()
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > 128 {
            return Err(format!("tag too long: {text:?} (max: 128 characters)"));
        }
        let tag = text.trim();
        let operator = tag.chars().next().filter(|first| "+-~".contains(*first));
        let parts = tag[usize::from(operator.is_some())..].split_once(':');
        let (kind, value) = parts.ok_or_else(|| {
            format!("invalid tag format for {text:?}: must be in 'type:value' format")
        })?;
        let [kind, value] = [kind, value].map(|part| part.trim().to_lowercase());
        if kind.is_empty() || value.is_empty() {
            return Err(format!(
                "invalid tag {text:?}: type and value cannot be empty after normalization"
            ));
        }
        Ok(Self {
            operator: operator.unwrap_or('+'),
            kind,
            value,
        })
    }

    pub fn is_favorite(&self) -> bool {
        self.kind == "user" && self.value == "favorite"
    }

    fn is_on(&self, file: &File, favorite: bool) -> bool {
        (favorite && self.is_favorite())
            || (self.kind == "extension" && extension(&file.path).eq_ignore_ascii_case(&self.value))
    }
}

/// What a file must be. Parts that are empty ask nothing.
pub(crate) struct Filter<'a> {
    /// Slugs that the title's slug must hold.
    pub words: Vec<String>,
    /// Patterns that the title's name must match.
    pub marks: Vec<Like>,
    pub systems: Vec<&'a str>,
    pub tags: Vec<TagFilter>,
    pub letter: &'a str,
    pub folder: &'a str,
    pub favorites: &'a BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sort {
    pub by_path: bool,
    pub descending: bool,
}

impl Sort {
    pub fn named(name: &str) -> Option<Self> {
        (!name.is_empty()).then(|| Self {
            by_path: name.starts_with("filename"),
            descending: name.ends_with("desc"),
        })
    }

    pub fn key(self, file: &File) -> &str {
        if self.by_path { &file.path } else { &file.name }
    }

    /// Compares two rows, each a key and a media id, in the direction of this order.
    pub fn compare(self, one: (&str, i64), other: (&str, i64)) -> Ordering {
        let keys = if self.by_path {
            one.0.cmp(other.0)
        } else {
            by_name(one.0, other.0)
        };
        let rising = keys.then(one.1.cmp(&other.1));
        if self.descending {
            rising.reverse()
        } else {
            rising
        }
    }
}

impl Catalog {
    pub fn passes(&self, index: usize, filter: &Filter) -> bool {
        let file = &self.files[index];
        filter.words.iter().all(|word| file.slug.contains(word))
            && filter.marks.iter().all(|mark| mark.matches(&file.name))
            && (filter.systems.is_empty() || filter.systems.contains(&&*self.system_of(file).id))
            && (filter.letter.is_empty()
                || letter_of(&file.name).eq_ignore_ascii_case(filter.letter))
            && (filter.folder.is_empty() || below(&file.path, filter.folder).is_some())
            && (filter.tags.is_empty()
                || has_tags(file, filter.favorites.contains(&index), &filter.tags))
    }

    fn ranking(&self, sort: Sort) -> &Ranking {
        if sort.by_path {
            &self.by_path
        } else {
            &self.by_name
        }
    }

    /// A file's key and media id.
    pub fn row(&self, file: usize, sort: Sort) -> (&str, i64) {
        (sort.key(&self.files[file]), file as i64 + 1)
    }

    pub fn sort(&self, files: &mut [usize], sort: Sort) {
        files.sort_unstable_by_key(|&file| self.place(file, sort));
    }

    fn place(&self, file: usize, sort: Sort) -> usize {
        let place = self.ranking(sort).places[file] as usize;
        if sort.descending {
            self.files.len() - 1 - place
        } else {
            place
        }
    }

    /// Files that may hold all the words, in rising order. `None` means that any may.
    fn candidates(
        &self,
        filter: &Filter,
        start: usize,
    ) -> Option<impl Iterator<Item = usize> + use<'_>> {
        self.grams.as_ref()?.candidates(&filter.words, start)
    }

    /// The first `limit` files that pass and whose ids are above `after`.
    pub fn page_by_id(&self, filter: &Filter, after: usize, limit: usize) -> Vec<usize> {
        let starts = filter.systems.iter().map(|id| {
            self.shelf(id)
                .map_or(self.files.len(), |shelf| shelf.span.start)
        });
        let start = starts.min().unwrap_or(0).max(after);
        let passes = |file: &usize| self.passes(*file, filter);
        match self.candidates(filter, start) {
            Some(files) => files.filter(passes).take(limit).collect(),
            None => (start..self.files.len())
                .filter(passes)
                .take(limit)
                .collect(),
        }
    }

    /// The first `limit` files that pass and come after the row `after`.
    pub fn page_in_order(
        &self,
        filter: &Filter,
        sort: Sort,
        after: Option<(&str, i64)>,
        limit: usize,
    ) -> Vec<usize> {
        let order = &self.ranking(sort).files;
        let at = |place: usize| {
            order[if sort.descending {
                order.len() - 1 - place
            } else {
                place
            }] as usize
        };
        let seen = |file: &u32| {
            after.is_some_and(|after| sort.compare(self.row(*file as usize, sort), after).is_le())
        };
        let start = if sort.descending {
            order.len() - order.partition_point(|file| !seen(file))
        } else {
            order.partition_point(seen)
        };
        let passes = |file: &usize| self.passes(*file, filter);
        // Among many candidates, a walk in order soon fills the page.
        match self
            .candidates(filter, 0)
            .filter(|files| files.size_hint().1 < Some(order.len() / 4))
        {
            Some(files) => {
                let places = files
                    .map(|file| self.place(file, sort))
                    .filter(|place| *place >= start);
                let mut heap: BinaryHeap<_> = places.map(Reverse).collect();
                let in_order = std::iter::from_fn(|| heap.pop().map(|Reverse(place)| at(place)));
                in_order.filter(passes).take(limit).collect()
            }
            None => (start..order.len())
                .map(at)
                .filter(passes)
                .take(limit)
                .collect(),
        }
    }
}

fn has_tags(file: &File, favorite: bool, tags: &[TagFilter]) -> bool {
    let found = |operator| {
        tags.iter()
            .filter(move |tag| tag.operator == operator)
            .map(|tag| tag.is_on(file, favorite))
    };
    found('+').all(|on| on) && !found('-').any(|on| on) && found('~').max() != Some(false)
}
