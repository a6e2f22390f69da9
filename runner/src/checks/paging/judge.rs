//! The pages of a list, taken together, hold each of its items once.

use std::collections::HashMap;

use clivet_suites::Rule;
use serde_json::Value;

use crate::judge::values::canonical;
use crate::judge::{Breach, Judged, Unjudged};

/// Empty pages are legal, so a list may take this many more pages than it has items.
const SPARE_PAGES: usize = 20;

/// Fed page by page.
pub struct Pages {
    whole: Vec<Value>,
    /// How many more times each item is due.
    due: HashMap<String, usize>,
    turned: usize,
    breach: Option<Box<Breach>>,
}

impl Pages {
    pub fn new(whole: Vec<Value>) -> Self {
        let mut due = HashMap::new();
        for item in &whole {
            *due.entry(canonical(item)).or_default() += 1;
        }
        Self {
            whole,
            due,
            turned: 0,
            breach: None,
        }
    }

    /// Takes in a page, and returns the cursor to follow. There is none after the last page or a breach.
    pub fn turn(&mut self, items: Vec<Value>, next: Option<Value>) -> Option<Value> {
        self.turned += 1;
        let next = next.filter(|cursor| !cursor.is_null() && cursor != "");
        self.breach = self.take(&items, next.is_some()).err();
        next.filter(|_| self.breach.is_none())
    }

    fn take(&mut self, items: &[Value], has_next: bool) -> Result<(), Box<Breach>> {
        let page = self.turned;
        for item in items {
            let message = match self.due.get_mut(&canonical(item)) {
                Some(0) => format!("page {page} repeats an item"),
                None => format!("page {page} has an item that the whole list lacks"),
                Some(due) => {
                    *due -= 1;
                    continue;
                }
            };
            return Err(Breach::new(Rule::PageRepeat, message)
                .versus("each item once", item)
                .into());
        }
        if has_next && page > self.whole.len() + SPARE_PAGES {
            let message = format!(
                "{page} pages did not end a list of {} items",
                self.whole.len()
            );
            return Err(Breach::new(Rule::PageLoop, message).into());
        }
        Ok(())
    }

    pub fn conclude(self) -> Judged {
        if let Some(breach) = self.breach {
            return Ok(vec![*breach]);
        }
        match self
            .whole
            .iter()
            .find(|item| self.due[&canonical(item)] > 0)
        {
            Some(item) => {
                let message = format!("an item is on none of the {} pages", self.turned);
                Ok(vec![
                    Breach::new(Rule::PageGap, message).versus(item, "nothing"),
                ])
            }
            None if self.turned == 1 => Err(Unjudged(
                "the whole list came on one page, so no cursor was followed".into(),
            )),
            None => Ok(Vec::new()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    /// The rules that these pages of the numbers below `length` break.
    fn rules(length: u32, pages: &[&[u32]]) -> Result<Vec<String>, Unjudged> {
        let mut judge = Pages::new((0..length).map(Value::from).collect());
        for (index, page) in pages.iter().enumerate() {
            let next = (index + 1 < pages.len()).then(|| json!(index));
            if judge
                .turn(page.iter().map(|&item| item.into()).collect(), next)
                .is_none()
            {
                break;
            }
        }
        Ok(judge
            .conclude()?
            .into_iter()
            .map(|breach| breach.rule.to_string())
            .collect())
    }

    #[test]
    fn each_fault_has_its_rule() {
        let broken = |pages| rules(3, pages).unwrap();
        assert_eq!(broken(&[&[0], &[2]]), ["page-gap"]);
        assert_eq!(broken(&[&[0, 1]]), ["page-gap"]);
        assert_eq!(broken(&[&[0, 1], &[1, 2]]), ["page-repeat"]);
        assert_eq!(broken(&[&[0, 1], &[2, 7]]), ["page-repeat"]);
        assert_eq!(broken(&[&[][..]; 99]), ["page-loop"]);
    }

    #[test]
    fn one_page_shows_nothing() {
        assert!(rules(2, &[&[0, 1]]).is_err());
    }

    #[test]
    fn null_and_empty_cursors_end_the_list_and_zero_does_not() {
        let follows = |cursor| {
            Pages::new(Vec::new())
                .turn(Vec::new(), Some(cursor))
                .is_some()
        };
        assert_eq!(
            [json!(null), json!(""), json!(0)].map(follows),
            [false, false, true]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pages_pass_exactly_when_they_hold_each_item_once(items in prop::collection::vec(0..4_u32, 2..6), size in 1..4_usize) {
            let pages: Vec<&[u32]> = items.chunks(size).chain([&[][..]]).collect();
            let mut sorted = items.clone();
            sorted.sort();
            prop_assert_eq!(rules(3, &pages).unwrap().is_empty(), sorted == [0, 1, 2]);
        }
    }
}
