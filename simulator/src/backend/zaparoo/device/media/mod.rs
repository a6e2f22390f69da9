//! The library as the API shows it, and what is playing.

mod active;
mod browse;
mod details;
mod history;
mod indexing;
mod lifecycle;
mod lookup;
mod playtime;
mod search;

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(super) use self::{
    history::History, indexing::BackgroundJobs, lifecycle::Stage, playtime::Limits,
};
use super::Device;
use crate::backend::zaparoo::{
    library::{Catalog, Filter, Shelf, System, TagFilter},
    rpc::Params,
};

/// A catalog, which devices may share, and this device's own marks on it.
#[derive(Default)]
pub(super) struct MediaDatabase {
    catalog: OnceCell<Arc<Catalog>>,
    favorites: BTreeSet<usize>,
    launcher_overrides: BTreeMap<usize, String>,
}

impl Device {
    pub(super) fn catalog(&self) -> &Catalog {
        self.database.catalog.get_or_init(|| {
            Catalog::of(
                self.script.library.as_ref(),
                self.script.seed.unwrap_or_default(),
            )
        })
    }

    /// Each system with media has one launcher, named after it.
    pub(super) fn launcher(&self, id: &str) -> Option<&Shelf> {
        self.catalog()
            .shelves
            .iter()
            .find(|shelf| shelf.system.id.eq_ignore_ascii_case(id))
    }

    fn system(&self, id: &str, params: &Params) -> Result<&System, String> {
        let fuzzy = params.flag("fuzzySystem");
        let verb = if fuzzy { "looking up" } else { "getting" };
        self.catalog()
            .system(id, fuzzy)
            .ok_or_else(|| format!("error {verb} system {id:?}: unknown system: {id}"))
    }

    /// The ids that the `systems` param names.
    fn systems(&self, params: &Params) -> Result<Vec<&str>, String> {
        let resolve = |id| {
            self.system(id, params)
                .map(|system| &*system.id)
                .map_err(|why| format!("invalid system ID {id}: {why}"))
        };
        params.texts("systems").map(resolve).collect()
    }

    fn no_filter(&self) -> Filter<'_> {
        Filter {
            words: Vec::new(),
            marks: Vec::new(),
            systems: Vec::new(),
            tags: Vec::new(),
            letter: "",
            folder: "",
            favorites: &self.database.favorites,
        }
    }

    /// The filter of the `systems`, `tags` and `letter` params.
    fn filter<'a>(&'a self, params: &'a Params) -> Result<Filter<'a>, String> {
        Ok(Filter {
            tags: TagFilter::parse_all(params.texts("tags"))
                .map_err(|why| format!("failed to parse tag filters: {why}"))?,
            systems: self.systems(params)?,
            letter: params.text("letter").trim(),
            ..self.no_filter()
        })
    }
}
