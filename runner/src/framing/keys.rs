//! Finds keys that occur twice in one object.

use std::{hash::BuildHasher, ops::Range};

use hashbrown::{DefaultHashBuilder, HashTable};
use serde_json::value::RawValue;

use clivet_suites::Rule;

use super::{
    Flaw,
    flaws::{Flaws, KEPT_OF_A_RULE},
    scan::{Kind, Sink},
    text::{unescape, without_surrogates},
    window::LONGEST_QUOTE,
    window::{REACH, Window},
};

const RULE: Rule = Rule::DuplicateKey;

/// Up to this many keys, comparing with each is quicker than hashing.
const FEW_KEYS: usize = 24;

/// The keys of the objects that are open.
#[derive(Default)]
pub struct Keys {
    /// Their unescaped names, end to end.
    names: Vec<u8>,
    keys: Vec<Key>,
    containers: Vec<Container>,
    hasher: DefaultHashBuilder,
    found: Vec<Duplicate>,
    /// How many were found since the last report, those that `found` leaves out included.
    unreported: u64,
    described: usize,
}

struct Key {
    name: Range<u32>,
    /// The position after its closing quote.
    end: usize,
}

struct Container {
    kind: Kind,
    first_key: usize,
    first_name: usize,
    /// In an array, how many items have begun; in an object, the index of the latest key.
    latest: usize,
    /// Each key sets one bit, so a key whose bit is clear is new.
    marks: u64,
    /// Indices of keys, once there are more than a few.
    table: HashTable<u32>,
}

struct Duplicate {
    pointer: String,
    span: Range<usize>,
    first_end: usize,
}

impl Keys {
    /// Forgets the containers of a text that was abandoned.
    pub fn restart(&mut self) {
        self.names.clear();
        self.keys.clear();
        self.containers.clear();
    }

    /// Moves what was found into the flaws, while the window still shows it.
    #[inline]
    pub fn report(&mut self, window: &Window, flaws: &mut Flaws) {
        for duplicate in self.found.drain(..) {
            flaws.add(RULE, || duplicate.flaw(window));
            self.unreported -= 1;
        }
        if self.unreported > 0 {
            flaws.count(RULE, std::mem::take(&mut self.unreported));
        }
    }

    fn count_item(&mut self) {
        if let Some(array) = self.containers.last_mut() {
            array.latest += usize::from(array.kind == Kind::Array);
        }
    }

    #[inline(always)]
    fn add(&mut self, name: &[u8], span: Range<usize>) {
        let Some(object) = self.containers.last_mut() else {
            return;
        };
        let ends = name.first().zip(name.last());
        let ends = ends.map_or(0, |(first, last)| {
            usize::from(*first) * 5 + usize::from(*last) * 3
        });
        let mark = 1 << ((ends + name.len()) % 64);
        let maybe_known = object.marks & mark != 0;
        object.marks |= mark;
        object.latest = self.keys.len();
        if maybe_known && let Some(earlier) = self.find(name) {
            return self.repeated(earlier, span);
        }
        let start = self.names.len() as u32;
        self.names.extend_from_slice(name);
        let name = start..self.names.len() as u32;
        let end = span.end;
        self.keys.push(Key { name, end });
    }

    /// The index of this key in the innermost object.
    #[inline(never)]
    fn find(&mut self, name: &[u8]) -> Option<usize> {
        let object = self.containers.last_mut()?;
        let name_of = |index: usize| self.keys[index].name(&self.names);
        let mut siblings = object.first_key..self.keys.len();
        if siblings.len() <= FEW_KEYS {
            return siblings.find(|index| name_of(*index) == name);
        }
        let rehash = |index: &u32| self.hasher.hash_one(name_of(*index as usize));
        for index in siblings.skip(object.table.len()).map(|index| index as u32) {
            object.table.insert_unique(rehash(&index), index, rehash);
        }
        let same = |index: &u32| name_of(*index as usize) == name;
        let found = object.table.find(self.hasher.hash_one(name), same);
        found.map(|index| *index as usize)
    }

    #[cold]
    fn repeated(&mut self, earlier: usize, span: Range<usize>) {
        self.unreported += 1;
        if let Some(object) = self.containers.last_mut() {
            object.latest = earlier;
        }
        if self.described < KEPT_OF_A_RULE {
            self.described += 1;
            self.found.push(Duplicate {
                pointer: self.pointer(),
                span,
                first_end: self.keys[earlier].end,
            });
        }
    }

    /// The JSON pointer of the latest key.
    fn pointer(&self) -> String {
        let step = |container: &Container| match container.kind {
            Kind::Array => format!("/{}", container.latest - 1),
            _ => {
                let name = self.keys[container.latest].name(&self.names).to_vec();
                let name = without_surrogates(name);
                format!("/{}", name.replace('~', "~0").replace('/', "~1"))
            }
        };
        self.containers.iter().map(step).collect()
    }
}

impl Key {
    fn name<'a>(&self, names: &'a [u8]) -> &'a [u8] {
        &names[self.name.start as usize..self.name.end as usize]
    }
}

impl Sink for Keys {
    fn open(&mut self, kind: Kind, _at: usize) {
        self.count_item();
        self.containers.push(Container {
            kind,
            first_key: self.keys.len(),
            first_name: self.names.len(),
            latest: 0,
            marks: 0,
            table: HashTable::new(),
        });
    }

    fn close(&mut self, _end: usize) {
        if let Some(container) = self.containers.pop() {
            self.keys.truncate(container.first_key);
            self.names.truncate(container.first_name);
        }
    }

    fn scalar(&mut self, _kind: Kind, _span: Range<usize>) {
        self.count_item();
    }

    #[inline]
    fn key(&mut self, kind: Kind, span: Range<usize>, window: &Window) {
        if kind == Kind::EscapedString {
            self.add(&unescape(window.get(span.clone())), span);
        } else {
            self.add(window.get(span.start + 1..span.end - 1), span);
        }
    }
}

impl Duplicate {
    fn flaw(&self, window: &Window) -> Flaw {
        let at = self.span.end;
        let key = match self.pointer.len() {
            ..=LONGEST_QUOTE => format!("the key at {}", self.pointer),
            _ => "a key".to_owned(),
        };
        let values = match self.values(window) {
            Some((first, second)) => format!(", first as {first} and then as {second}"),
            None => String::new(),
        };
        let message = format!(
            "{key} occurs twice in one object{values}; parsers silently keep only one, so give each its own name"
        );
        window.flaw(RULE, message, at, self.span.clone())
    }

    /// Both values, if they are short and within reach.
    fn values<'a>(&self, window: &Window<'a>) -> Option<(&'a str, &'a str)> {
        let at = self.span.end;
        let value_in = |span: Range<usize>| {
            let after_colon = window.get(span).trim_ascii_start().strip_prefix(b":")?;
            let mut values = serde_json::Deserializer::from_slice(after_colon).into_iter();
            let value: &RawValue = values.next()?.ok()?;
            let value = value.get();
            (value.len() <= LONGEST_QUOTE && !value.contains('\n')).then_some(value)
        };
        let first = (at - self.first_end <= REACH).then(|| value_in(self.first_end..at))??;
        Some((first, value_in(at..window.line_around(at).end)?))
    }
}
