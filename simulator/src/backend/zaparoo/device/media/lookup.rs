//! Finds the game that a launch command means.

use super::lifecycle::Game;
use crate::backend::zaparoo::{
    device::{Device, zapscript::Target},
    library::{self, Filter, slug},
};

impl Game {
    fn new(system: &library::System, name: &str, path: &str) -> Self {
        Self {
            system_id: system.id.clone(),
            system_name: system.name.clone(),
            name: name.into(),
            path: path.into(),
            launcher: system.id.clone(),
        }
    }
}

impl Device {
    pub(super) fn look_up(&self, target: &Target) -> Option<Game> {
        let catalog = self.catalog();
        let system = |name: &str| catalog.system(name.trim(), true).map(|system| &*system.id);
        let titled = |text: &str| {
            text.split_once('/')
                .and_then(|(name, title)| catalog.find_title(system(name)?, title))
        };
        let file = match target {
            // Before 2.18, Core does not check that a full path exists: a launcher that takes it is enough.
            Target::Path(path)
                if self.profile() != crate::Profile::V2_23
                    && path.starts_with('/')
                    && catalog.find(path).is_none() =>
            {
                let extension = library::extension(path).to_lowercase();
                let mut shelves = catalog
                    .shelves
                    .iter()
                    .filter(|shelf| shelf.extensions.contains(&extension));
                let shelf = shelves
                    .find(|shelf| catalog.relative_path(&shelf.system.id, path).is_some())?;
                return Some(Game::new(&shelf.system, library::stem(path), path));
            }
            Target::Path(path) => catalog
                .find(path)
                .or_else(|| catalog.find_relative(path))
                .or_else(|| titled(path)),
            Target::Title(text) => titled(text),
            Target::Search(text) => {
                let (systems, query) = text
                    .split_once('/')
                    .map_or(Some((Vec::new(), &**text)), |(name, query)| {
                        Some((vec![system(name)?], query))
                    })?;
                catalog
                    .page_by_id(
                        &Filter {
                            words: slug::query(query),
                            systems,
                            ..self.no_filter()
                        },
                        0,
                        1,
                    )
                    .pop()
            }
            Target::Random(names) => {
                let systems = if names == "all" {
                    Vec::new()
                } else {
                    names.split(',').map(system).collect::<Option<_>>()?
                };
                let files = catalog.page_by_id(
                    &Filter {
                        systems,
                        ..self.no_filter()
                    },
                    0,
                    usize::MAX,
                );
                fastrand::Rng::with_seed(self.script.seed.unwrap_or_default() ^ self.stage.showings)
                    .choice(files)
            }
        };
        let file = &catalog.files[file?];
        Some(Game::new(catalog.system_of(file), &file.name, &file.path))
    }

    /// With `any-media`, a stand-in for whatever was asked for.
    pub(super) fn make_up(&self, target: &Target) -> Option<Game> {
        self.script
            .lifecycle
            .as_ref()?
            .any_media
            .filter(|&any| any)?;
        let (Target::Path(text)
        | Target::Title(text)
        | Target::Search(text)
        | Target::Random(text)) = target;
        let catalog = self.catalog();
        let named = text.split('/').find_map(|name| catalog.system(name, true));
        let system = named.or_else(|| Some(&catalog.shelves.first()?.system))?;
        Some(Game::new(system, library::stem(text), text))
    }
}
