//! A case's private folders: where it starts, its HOME, and its temporary files.

mod listing;
mod mirror;
mod workdir;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::{env, io};

use serde_json::{Map, Value};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use self::listing::{Listing, XDG_FOLDERS, writing};
pub use self::workdir::Workdir;
use super::launch::Launch;

/// The most file content that one observation holds.
const OBSERVED_BYTES: u64 = 256 << 20;
/// The variables that name the scratch folder itself.
const TEMPORARY: [&str; 2] = ["TMPDIR", "XDG_RUNTIME_DIR"];

/// Whether a variable is one that points a program into its scratch folder.
pub fn sets(variable: &OsStr) -> bool {
    let xdg = XDG_FOLDERS.map(|(name, _)| name);
    let mut names = ["HOME", "PWD"].iter().chain(&TEMPORARY).chain(&xdg);
    names.any(|name| *name == variable)
}

/// Removed when dropped, unless kept.
pub struct Scratch {
    pub root: PathBuf,
    pub dir: PathBuf,
    pub home: PathBuf,
    content: Workdir,
    keep: bool,
}

impl Scratch {
    pub fn new(workdir: Option<&Workdir>, keep: bool) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let root = tempfile::Builder::new()
            .prefix("clivet-")
            .permissions(private)
            // As the program's `getcwd` will spell it.
            .tempdir_in(env::temp_dir().join(".").canonicalize()?)
            .map(TempDir::keep)?;
        let content = workdir.cloned().unwrap_or_default();
        let scratch = Self {
            dir: root.join(&content.listing().start),
            home: root.join(&content.listing().home),
            root,
            content,
            keep,
        };
        scratch.listing().create_in(&scratch.root)?;
        Ok(scratch)
    }

    fn listing(&self) -> &Listing {
        self.content.listing()
    }

    /// Forgets all that earlier steps left here.
    pub fn renew(&self) -> io::Result<()> {
        unlock(&self.root);
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))?;
        }
        self.listing().create_in(&self.root)
    }

    /// The variables that point a program's state into this folder.
    fn environment(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let listed = self.listing().variables.iter();
        let listed = listed.map(|(name, folder)| (*name, self.root.join(folder)));
        let temporary = TEMPORARY.map(|name| (name, self.root.clone()));
        listed.chain(temporary).chain([("HOME", self.home.clone())])
    }

    /// Makes a program start here, and keep its state here.
    pub fn enter(&self, launch: &mut Launch) {
        let variables = self.environment();
        launch
            .env
            .extend(variables.map(|(name, folder)| (name.into(), folder.into())));
        launch.folder = Some(self.dir.clone());
        launch.scratch = (!self.keep).then(|| self.root.clone());
    }

    /// A suite's path, which must not lead out of this folder, not even through a link.
    pub fn resolve(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.dir.join(name);
        let existing = path
            .ancestors()
            .find(|ancestor| ancestor.symlink_metadata().is_ok())
            .unwrap_or(&path);
        let climbs = path.components().any(|part| part == Component::ParentDir);
        if climbs
            || !existing
                .canonicalize()?
                .starts_with(self.root.canonicalize()?)
        {
            return Err(io::Error::other(format!(
                "`{name}` is outside the scratch folder"
            )));
        }
        Ok(path)
    }

    pub fn write(&self, name: &str, text: &str, mode: Option<u32>) -> io::Result<()> {
        let path = self.resolve(name)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
        writing(mode.unwrap_or_default(), || fs::write(&path, text))?;
        mode.map_or(Ok(()), |mode| {
            fs::set_permissions(&path, Permissions::from_mode(mode))
        })
    }

    /// The text of each file, by its path from the starting folder or, under HOME, from `~/`.
    /// Unless `below` is empty, only those below that folder.
    pub fn files(&self, below: &str) -> io::Result<Map<String, Value>> {
        let (mut files, mut room) = (Map::new(), OBSERVED_BYTES);
        let within = self.dir.join(below);
        for (folder, prefix) in [(&self.dir, ""), (&self.home, "~/")] {
            for (name, entry) in files_in(folder, |_| true) {
                if !below.is_empty() && !entry.path().starts_with(&within) {
                    continue;
                }
                if let Some(content) = read(&entry, &mut room)? {
                    let text = String::from_utf8_lossy(&content);
                    files.insert(format!("{prefix}{}", name.display()), text.into());
                }
            }
        }
        Ok(files)
    }

    /// The files of the starting folder that were created or changed, with their bytes, and those that were removed.
    /// Caches are left out.
    pub fn changes(&self) -> io::Result<BTreeMap<PathBuf, Option<Vec<u8>>>> {
        let (listing, mut room) = (self.listing(), OBSERVED_BYTES);
        let removed = listing.starting_files().filter(|name| {
            let found = self.dir.join(name).symlink_metadata();
            found.is_err()
        });
        let mut changes: BTreeMap<_, _> = removed.map(|name| (name.to_owned(), None)).collect();
        for (name, entry) in files_in(&self.dir, |it| !mirror::is_project_cache(it)) {
            let content = read(&entry, &mut room)?;
            if let Some(content) = content.filter(|bytes| !listing.starts_with(&name, bytes)) {
                changes.insert(name, Some(content));
            }
        }
        Ok(changes)
    }
}

/// The regular files in the folders that `enters` accepts, each with its path from `folder`. No link is followed.
fn files_in(
    folder: &Path,
    enters: fn(&Path) -> bool,
) -> impl Iterator<Item = (PathBuf, DirEntry)> + '_ {
    let walk = WalkDir::new(folder).follow_root_links(false).min_depth(1);
    walk.sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| !entry.file_type().is_dir() || enters(entry.path()))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(move |entry| Some((entry.path().strip_prefix(folder).ok()?.to_owned(), entry)))
}

/// Gives nothing for a file that is gone, because a daemon may delete one at any moment.
fn read(file: &DirEntry, room: &mut u64) -> io::Result<Option<Vec<u8>>> {
    let length = file.metadata().map_or(0, |found| found.len());
    *room = room.checked_sub(length).ok_or_else(|| {
        io::Error::other("the files left behind are larger than the limit of 256 MiB")
    })?;
    Ok(fs::read(file.path()).ok())
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Three calls remove a scratch folder that stayed empty.
        let mut folders = [&self.dir, &self.home, &self.root].into_iter();
        if !self.keep && folders.try_for_each(fs::remove_dir).is_err() {
            remove(&self.root);
        }
    }
}

pub(super) fn remove(root: &Path) {
    if fs::remove_dir_all(root).is_err() {
        unlock(root);
        fs::remove_dir_all(root).ok();
    }
}

/// Programs leave read-only folders behind, and nothing can be deleted from those.
fn unlock(folder: &Path) {
    fs::set_permissions(folder, Permissions::from_mode(0o700)).ok();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| unlock(&entry.path()));
}
