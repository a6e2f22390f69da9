//! Mirrors the current folder and HOME at a small, fixed cost, however large they are.
//!
//! The folders nearest the top are real, and their small files are copies. Everything else is a link to
//! the original. Both mirrors keep their place among the folders above them, where a program may look
//! for its project's root.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::listing::{Entry, Listing, XDG_FOLDERS};
use crate::process::named_paths;

/// The folder of a scratch folder that stands for `/`.
const TOP: &str = "root";
/// For each of the two mirrors, how many entries the folders below its top may add.
const ENTRIES: usize = 200;
/// The most that is linked of the current folder, or of one in it that the command names. A larger one stays a link itself.
const MOST_IN_STARTING_FOLDER: usize = 10_000;
/// The most that is linked of HOME or of an XDG folder, hidden names first.
const MOST_IN_HOME: usize = 500;
/// The same, for a folder that only leads to a mirror.
const MOST_ON_THE_WAY: usize = 64;
const SMALL_FILE: u64 = 64 << 10;
/// For each of the two mirrors, how many small files are copied, and how many bytes.
const COPIES: (usize, u64) = (100, 1 << 20);
/// A file that the command names is the likeliest to be written, so a larger one is copied too.
const NAMED_FILE: u64 = 8 << 20;

pub fn list(start: &Path, command: &[OsString]) -> Listing {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let moved = XDG_FOLDERS.into_iter().filter_map(|(name, _)| {
        let folder = PathBuf::from(env::var_os(name)?);
        Some((name, named_paths::resolved(&folder)?))
    });
    Mirror::of(start, home.as_deref(), &moved.collect::<Vec<_>>(), command)
}

struct Mirror {
    /// By the original's path.
    entries: BTreeMap<PathBuf, Entry>,
    /// How many more files and bytes may be copied.
    copies: (usize, u64),
    /// The program's name. A folder that bears it is where the program keeps its state.
    program: String,
    home: Option<PathBuf>,
}

impl Mirror {
    /// `moved` has the XDG folders that a variable names.
    fn of(
        start: &Path,
        home: Option<&Path>,
        moved: &[(&'static str, PathBuf)],
        command: &[OsString],
    ) -> Listing {
        let program = command.first().and_then(|word| Path::new(word).file_stem());
        let mut mirror = Self {
            entries: BTreeMap::new(),
            copies: COPIES,
            program: program.unwrap_or_default().to_string_lossy().to_lowercase(),
            home: home.map(Path::to_owned),
        };
        mirror.add_starting_folder(start, command);
        mirror.add_home(moved);
        mirror.complete();
        let mut listing = Listing::default();
        listing.entries.remove(&listing.start);
        listing.start = place(start);
        if let Some(home) = home {
            listing.entries.clear();
            listing.home = place(home);
        }
        let variables = moved.iter().map(|(name, folder)| (*name, place(folder)));
        listing.variables = variables.chain([("PWD", place(start))]).collect();
        let entries = mirror.entries.into_iter();
        let placed = entries.map(|(original, entry)| (place(&original), entry));
        listing.entries.extend(placed);
        listing
    }

    fn add_starting_folder(&mut self, start: &Path, command: &[OsString]) {
        self.entries.insert(start.into(), Entry::Link(start.into()));
        let Some(mut below) = self.open_whole(start, MOST_IN_STARTING_FOLDER) else {
            return;
        };
        let words = command.iter().flat_map(|word| named_paths::within(word));
        for named in words.filter_map(|path| named_paths::resolved(&start.join(path))) {
            let way: Vec<&Path> = named
                .ancestors()
                .filter(|it| it.starts_with(start))
                .collect();
            for path in way.into_iter().rev() {
                // Below a folder that stayed a link, nothing has an entry.
                match (self.entries.get(path), path.metadata()) {
                    (Some(Entry::Link(_)), Ok(found)) if found.is_dir() => {
                        below.extend(
                            self.open_whole(path, MOST_IN_STARTING_FOLDER)
                                .unwrap_or_default(),
                        );
                    }
                    (Some(Entry::Link(_)), Ok(found)) if found.len() <= NAMED_FILE => {
                        self.entries.extend(snapshot(path, found));
                    }
                    _ => {}
                }
            }
        }
        self.descend(below);
    }

    fn add_home(&mut self, moved: &[(&str, PathBuf)]) {
        self.copies = COPIES;
        let (home, mut below) = (self.home.clone(), Vec::new());
        if let Some(home) = &home {
            below = self.open(home, listed(home, usize::MAX), MOST_IN_HOME);
            // The others hold the user's own work, and no program's settings.
            below.retain(|folder| is_hidden(folder) || folder.ends_with("Library"));
        }
        for (name, usual) in XDG_FOLDERS {
            let given = moved.iter().find(|(other, _)| *other == name);
            let usual = || home.as_ref()?.join(usual).canonicalize().ok();
            let Some(folder) = given.map(|(_, it)| it.clone()).or_else(usual) else {
                continue;
            };
            if name == "XDG_CACHE_HOME" {
                self.entries.insert(folder, Entry::FOLDER);
            } else {
                below.extend(self.open(&folder, listed(&folder, usize::MAX), MOST_IN_HOME));
            }
        }
        self.descend(below);
    }

    /// Makes folders real, breadth first but the program's own before all others, until the budget is spent.
    fn descend(&mut self, folders: Vec<PathBuf>) {
        let program = self.program.clone();
        let ranked = |folder: PathBuf, depth: usize, in_own: bool| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_own = in_own
                || name
                    .to_lowercase()
                    .trim_start_matches('.')
                    .starts_with(&program);
            (!is_own, depth, folder)
        };
        let mut queue: BTreeSet<_> = folders.into_iter().map(|it| ranked(it, 0, false)).collect();
        let budget = self.entries.len() + ENTRIES;
        while let Some((is_other, depth, folder)) = queue.pop_first()
            && let Some(room) = budget.checked_sub(self.entries.len())
        {
            if matches!(self.entries.get(&folder), Some(Entry::Link(_))) {
                // No one folder may take all that is left.
                let below = self.open_whole(&folder, room / 2).unwrap_or_default();
                queue.extend(below.into_iter().map(|it| ranked(it, depth + 1, !is_other)));
            }
        }
    }

    /// Makes a folder real if it has at most `most` entries, and returns the folders in it.
    fn open_whole(&mut self, folder: &Path, most: usize) -> Option<Vec<PathBuf>> {
        let paths = listed(folder, most + 1);
        (paths.len() <= most).then(|| self.open(folder, paths, most))
    }

    /// Makes a folder real with the first `most` of `paths`, and returns those that could be made real in turn.
    fn open(&mut self, folder: &Path, paths: Vec<PathBuf>, most: usize) -> Vec<PathBuf> {
        let (mode, device) = folder.metadata().map_or((0, 0), |it| (it.mode(), it.dev()));
        self.entries.insert(folder.into(), Entry::Folder { mode });
        let mut folders = Vec::new();
        for path in paths.into_iter().take(most) {
            let Ok(found) = path.symlink_metadata() else {
                continue;
            };
            if found.is_dir() && found.dev() == device && !path.ends_with("node_modules") {
                folders.push(path.clone());
            }
            if matches!(self.entries.get(&path), None | Some(Entry::Link(_))) {
                let entry = self.entry(&path, found);
                self.entries.insert(path, entry);
            }
        }
        folders
    }

    fn entry(&mut self, path: &Path, found: Metadata) -> Entry {
        let (files, bytes) = self.copies;
        if self.is_cache(path) && path.is_dir() {
            return Entry::FOLDER;
        }
        if files > 0
            && found.len() <= SMALL_FILE.min(bytes)
            && let left = (files - 1, bytes - found.len())
            && let Some((_, copy)) = snapshot(path, found)
        {
            self.copies = left;
            return copy;
        }
        Entry::Link(path.into())
    }

    /// A plain `cache` counts only among the settings in HOME. Elsewhere it may be source code.
    fn is_cache(&self, path: &Path) -> bool {
        let in_home = self.home.as_ref().and_then(|it| path.strip_prefix(it).ok());
        let top = in_home.and_then(|path| path.iter().next()).map(Path::new);
        let in_settings = top.is_some_and(|top| is_hidden(top) || top == Path::new("Library"));
        // The AWS command line keeps the user's login there.
        is_project_cache(path)
            || (in_settings && is_named_cache(path) && !path.ends_with("sso/cache"))
    }

    /// Adds the folders that lead to the mirrors, and keeps links between mirrored files inside.
    fn complete(&mut self) {
        self.copies = (0, 0);
        let above = self
            .entries
            .keys()
            .flat_map(|path| path.ancestors().skip(1));
        let above: BTreeSet<PathBuf> = above.map(Path::to_owned).collect();
        for folder in above {
            if !matches!(self.entries.get(&folder), Some(Entry::Folder { .. })) {
                self.open(&folder, listed(&folder, usize::MAX), MOST_ON_THE_WAY);
            }
        }
        let is_link = |entry: &Entry| matches!(entry, Entry::Link(_));
        let inward = self.entries.iter().filter_map(|(path, entry)| {
            let target = (is_link(entry) && path.is_symlink())
                .then(|| path.canonicalize())?
                .ok()?;
            let is_mirrored = self.entries.get(&target).is_some_and(|it| !is_link(it));
            is_mirrored.then(|| (path.clone(), Entry::InnerLink(place(&target))))
        });
        let inward: Vec<_> = inward.collect();
        self.entries.extend(inward);
    }
}

fn place(original: &Path) -> PathBuf {
    let parts = original.iter().skip(1);
    parts.fold(TOP.into(), |path: PathBuf, part| path.join(part))
}

/// Up to `most` of a folder's entries, hidden names first.
fn listed(folder: &Path, most: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.take(most).map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| (!is_hidden(path), path.as_os_str().to_owned()));
    paths
}

fn snapshot(path: &Path, found: Metadata) -> Option<(PathBuf, Entry)> {
    let bytes = found.is_file().then(|| fs::read(path))?.ok()?;
    Some((path.into(), Entry::Snapshot(bytes, found)))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_bytes().starts_with(b"."))
}

fn is_named_cache(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    name.trim_end_matches(['_', 's']).ends_with("cache")
}

/// Such as `.cache`, `.pytest_cache` or `__pycache__`.
pub fn is_project_cache(path: &Path) -> bool {
    is_named_cache(path) && (is_hidden(path) || path.ends_with("__pycache__"))
}

#[cfg(test)]
mod tests;
