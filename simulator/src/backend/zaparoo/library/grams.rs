//! Finds the few titles that may hold a word, without reading all of them.

const SYMBOLS: usize = 38;

/// For each run of one to three characters, the titles whose slugs hold it, in rising order.
pub(super) struct Grams(Vec<Vec<u32>>);

/// All bytes beyond letters and digits share one symbol, which only lets more candidates through.
fn slot(gram: &[u8]) -> usize {
    let symbol = |byte: &u8| {
        char::from(*byte)
            .to_digit(36)
            .map_or(SYMBOLS - 1, |digit| digit as usize + 1)
    };
    gram.iter()
        .fold(0, |slot, byte| slot * SYMBOLS + symbol(byte))
}

impl Grams {
    pub fn new<'a>(slugs: impl Iterator<Item = &'a str>) -> Self {
        let mut titles = vec![Vec::new(); SYMBOLS.pow(3)];
        for (index, slug) in (0..).zip(slugs) {
            for gram in (1..=3).flat_map(|length| slug.as_bytes().windows(length)) {
                let titles = &mut titles[slot(gram)];
                if titles.last() != Some(&index) {
                    titles.push(index);
                }
            }
        }
        Self(titles)
    }

    /// The shortest list that includes every title with `word`, which is not empty.
    fn titles(&self, word: &str) -> &[u32] {
        let lists = word
            .as_bytes()
            .windows(word.len().min(3))
            .map(|gram| &self.0[slot(gram)][..]);
        lists.min_by_key(|titles| titles.len()).unwrap_or_default()
    }

    /// The titles from `start` on that may hold all the words, in rising order. With no words, `None`.
    pub fn candidates(
        &self,
        words: &[String],
        start: usize,
    ) -> Option<impl Iterator<Item = usize> + use<'_>> {
        let lists = words.iter().map(|word| self.titles(word));
        let mut lists: Vec<_> = lists
            .map(|titles| &titles[titles.partition_point(|&title| (title as usize) < start)..])
            .collect();
        lists.sort_by_key(|titles| std::cmp::Reverse(titles.len()));
        // Walking the lists side by side is far quicker than looking at each title.
        let in_the_others = lists.pop()?.iter().filter(move |title| {
            lists.iter_mut().all(|titles| {
                *titles = &titles[titles.iter().take_while(|other| other < title).count()..];
                titles.first() == Some(title)
            })
        });
        Some(in_the_others.map(|&title| title as usize))
    }
}
