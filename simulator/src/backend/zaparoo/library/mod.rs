//! The media on a device, and the indexes that make a large library quick to search.

mod generate;
mod grams;
mod query;
pub(crate) mod slug;
mod systems;

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, LazyLock, OnceLock},
};

use self::{grams::Grams, systems::KNOWN};
pub(crate) use self::{
    query::{Filter, Sort, TagFilter, letter_of},
    systems::System,
};
use crate::{Json, Library, Media};

const DEFAULT_GAMES: usize = 120;
/// Up to this size a library is built when it is first needed, and searched without an index.
const SMALL: usize = 2000;

/// One file. Its media id is its place in the catalog, counted from 1.
pub(crate) struct File {
    pub name: String,
    pub path: String,
    pub slug: String,
    /// Its place among the catalog's shelves.
    pub shelf: usize,
    /// Its usual entry in a search result, once that has been written.
    pub listing: OnceLock<Json>,
}

/// A system that has media, and so a launcher named after it.
pub(crate) struct Shelf {
    pub system: System,
    /// The folders that its launcher takes files from.
    pub folders: BTreeSet<String>,
    pub extensions: BTreeSet<String>,
    /// All of its files lie within this part of the catalog.
    span: Range<usize>,
}

/// The files in one order, and each file's place in it.
struct Ranking {
    files: Vec<u32>,
    places: Vec<u32>,
}

pub(crate) struct Catalog {
    pub files: Vec<File>,
    /// In the order of their ids.
    pub shelves: Vec<Shelf>,
    by_name: Ranking,
    by_path: Ranking,
    grams: Option<Grams>,
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn stem(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or(file_name(path), |(stem, _)| stem)
}

/// The folder that holds `path`, with a slash at its end.
pub(crate) fn parent(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// The part of `path` below `folder`, if it lies there.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/'))?
        .strip_prefix('/')
}

fn by_name(one: &str, other: &str) -> Ordering {
    one.bytes()
        .map(|byte| byte.to_ascii_lowercase())
        .cmp(other.bytes().map(|byte| byte.to_ascii_lowercase()))
}

impl Ranking {
    fn new(files: &[File], compare: impl Fn(&File, &File) -> Ordering) -> Self {
        let mut order: Vec<u32> = (0..files.len() as u32).collect();
        order.sort_by(|&one, &other| compare(&files[one as usize], &files[other as usize]));
        let mut places = vec![0; files.len()];
        (0..)
            .zip(&order)
            .for_each(|(place, &file)| places[file as usize] = place);
        Self {
            files: order,
            places,
        }
    }
}

fn shelve(media: &[Media]) -> Vec<Shelf> {
    let mut shelves = BTreeMap::new();
    for (index, Media { system, path, .. }) in media.iter().enumerate() {
        let empty = || Shelf {
            system: System::named(system),
            folders: BTreeSet::new(),
            extensions: BTreeSet::new(),
            span: index..index,
        };
        let shelf = shelves.entry(system).or_insert_with(empty);
        let named_folder = path
            .find(&format!("/{system}/"))
            .map(|at| &path[..at + 1 + system.len()]);
        shelf.folders.insert(
            named_folder
                .unwrap_or(parent(path).trim_end_matches('/'))
                .into(),
        );
        shelf.extensions.insert(extension(path).to_lowercase());
        shelf.span.end = index + 1;
    }
    shelves.into_values().collect()
}

impl Catalog {
    pub fn is_large(library: &Library) -> bool {
        library.games.or(library.media.as_ref().map(Vec::len)) > Some(SMALL)
    }

    pub fn of(library: Option<&Library>, seed: u64) -> Arc<Self> {
        static USUAL: LazyLock<Arc<Catalog>> =
            LazyLock::new(|| Catalog::new(generate::generate(DEFAULT_GAMES, 0, false)));
        match library.cloned().unwrap_or_default() {
            Library {
                media: Some(media), ..
            } => Self::new(media),
            Library {
                games: None,
                awkward: None,
                ..
            } if seed == 0 => Arc::clone(&USUAL),
            Library { games, awkward, .. } => Self::new(generate::generate(
                games.unwrap_or(DEFAULT_GAMES),
                seed,
                awkward == Some(true),
            )),
        }
    }

    fn new(media: Vec<Media>) -> Arc<Self> {
        let shelves = shelve(&media);
        let file = |Media { system, name, path }| {
            let shelf = shelves.partition_point(|shelf| shelf.system.id < system);
            File {
                slug: slug::slug(&name),
                name,
                path,
                shelf,
                listing: OnceLock::new(),
            }
        };
        let files: Vec<_> = media.into_iter().map(file).collect();
        Arc::new(Self {
            by_name: Ranking::new(&files, |one, other| by_name(&one.name, &other.name)),
            by_path: Ranking::new(&files, |one, other| one.path.cmp(&other.path)),
            grams: (files.len() > SMALL).then(|| Grams::new(files.iter().map(|file| &*file.slug))),
            files,
            shelves,
        })
    }

    pub fn system_of(&self, file: &File) -> &System {
        &self.shelves[file.shelf].system
    }

    pub fn shelf(&self, id: &str) -> Option<&Shelf> {
        self.shelves.iter().find(|shelf| shelf.system.id == id)
    }

    /// A system by its exact id, or with `fuzzy` by any case of its id, an alias or a slug.
    pub fn system(&self, name: &str, fuzzy: bool) -> Option<&System> {
        let mut systems = self
            .shelves
            .iter()
            .map(|shelf| &shelf.system)
            .chain(KNOWN.iter());
        let spellings = fuzzy.then(|| [name.replace([' ', '-', '_'], ""), slug::slug(name)]);
        systems.find(|system| {
            system.id == name
                || spellings
                    .as_ref()
                    .is_some_and(|names| system.answers_to(names))
        })
    }

    /// The files whose paths start with `prefix`, in the order of their paths.
    pub fn under(&self, prefix: &str) -> &[u32] {
        let path = |file: &u32| &*self.files[*file as usize].path;
        let rest = &self.by_path.files[self
            .by_path
            .files
            .partition_point(|file| path(file) < prefix)..];
        &rest[..rest.partition_point(|file| path(file).starts_with(prefix))]
    }

    pub fn find(&self, path: &str) -> Option<usize> {
        self.under(path)
            .first()
            .map(|&file| file as usize)
            .filter(|&file| self.files[file].path == path)
    }

    /// The system's id, then the path below its folder.
    pub fn relative_path(&self, system: &str, path: &str) -> Option<String> {
        let rest = self
            .shelf(system)?
            .folders
            .iter()
            .find_map(|folder| below(path, folder))?;
        Some(format!("{system}/{rest}"))
    }

    pub fn find_relative(&self, relative: &str) -> Option<usize> {
        let (system, rest) = relative.split_once('/')?;
        let shelf = self.shelf(&self.system(system, true)?.id)?;
        shelf
            .folders
            .iter()
            .find_map(|folder| self.find(&format!("{folder}/{rest}")))
    }

    pub fn find_title(&self, system: &str, title: &str) -> Option<usize> {
        let slug = slug::slug(title);
        let span = self.shelf(system)?.span.clone();
        let titled = span.filter(|&file| {
            self.files[file].slug == slug && self.system_of(&self.files[file]).id == system
        });
        titled.min_by_key(|&file| self.files[file].name != title)
    }

    /// The folders that hold the systems' folders.
    pub fn roots(&self) -> BTreeSet<&str> {
        let folders = self.shelves.iter().flat_map(|shelf| &shelf.folders);
        folders
            .map(|folder| {
                if parent(folder).len() > 1 {
                    parent(folder).trim_end_matches('/')
                } else {
                    folder
                }
            })
            .collect()
    }
}
