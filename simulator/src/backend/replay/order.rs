//! Like requests get their answers in order, and then the last one again.

use std::collections::HashMap;

/// How often each set of like entries has been asked for. A set is known by its first entry and its size.
#[derive(Default)]
pub struct Order(HashMap<(usize, usize), usize>);

impl Order {
    pub fn next(&mut self, like: &[usize]) -> Option<usize> {
        let asked = self.0.entry((*like.first()?, like.len())).or_default();
        *asked += 1;
        like.get(*asked - 1).or(like.last()).copied()
    }
}
