//! What a scratch folder starts with.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::process::spawn::without_forks;

/// Each variable, and its folder's usual place in HOME.
pub const XDG_FOLDERS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// All paths are relative to the scratch folder, but for those of originals.
pub struct Listing {
    /// Where the program starts.
    pub start: PathBuf,
    pub home: PathBuf,
    pub variables: Vec<(&'static str, PathBuf)>,
    /// A folder sorts before what it holds.
    pub entries: BTreeMap<PathBuf, Entry>,
}

pub enum Entry {
    Folder {
        mode: u32,
    },
    /// A file that is copied anew each time.
    Copy(PathBuf, Metadata),
    /// A file as it was when it was listed.
    Snapshot(Vec<u8>, Metadata),
    /// A link with this target.
    Link(PathBuf),
    /// A link to another entry.
    InnerLink(PathBuf),
}

impl Entry {
    pub const FOLDER: Self = Self::Folder { mode: 0o777 };
}

impl Default for Listing {
    /// An empty starting folder, and an empty HOME.
    fn default() -> Self {
        let [start, home] = ["work", "home"].map(PathBuf::from);
        Self {
            variables: XDG_FOLDERS.map(|(name, it)| (name, home.join(it))).into(),
            entries: [&start, &home].map(|it| (it.clone(), Entry::FOLDER)).into(),
            start,
            home,
        }
    }
}

impl Listing {
    pub fn create_in(&self, root: &Path) -> io::Result<()> {
        self.entries.iter().try_for_each(|(name, entry)| {
            let path = root.join(name);
            match entry {
                Entry::Folder { mode } => DirBuilder::new().mode(mode | 0o700).create(path),
                Entry::Copy(from, like) => writing(like.mode(), || fs::copy(from, path)).map(drop),
                Entry::Snapshot(bytes, like) => writing(like.mode(), || {
                    let mut options = File::options();
                    let mut file = options
                        .write(true)
                        .create_new(true)
                        .mode(like.mode())
                        .open(path)?;
                    file.write_all(bytes)?;
                    file.set_modified(like.modified()?)
                }),
                Entry::Link(target) => symlink(target, path),
                Entry::InnerLink(target) => symlink(root.join(target), path),
            }
        })
    }

    pub fn bytes(&self) -> u64 {
        const BLOCK: u64 = 4096;
        let size = |entry: &Entry| match entry {
            Entry::Copy(_, like) | Entry::Snapshot(_, like) => like.len().next_multiple_of(BLOCK),
            Entry::Folder { .. } | Entry::Link(_) | Entry::InnerLink(_) => BLOCK,
        };
        self.entries.values().map(size).sum()
    }

    /// The files and links of the starting folder, by their paths from there.
    pub fn starting_files(&self) -> impl Iterator<Item = &Path> {
        let entries = self.entries.iter();
        let files = entries.filter(|(_, entry)| !matches!(entry, Entry::Folder { .. }));
        files.filter_map(|(path, _)| path.strip_prefix(&self.start).ok())
    }

    /// Whether a file of the starting folder has these bytes at first.
    pub fn starts_with(&self, name: &Path, bytes: &[u8]) -> bool {
        match self.entries.get(&self.start.join(name)) {
            Some(Entry::Snapshot(first, _)) => first == bytes,
            Some(Entry::Copy(original, _)) => fs::read(original).is_ok_and(|first| first == bytes),
            _ => false,
        }
    }
}

/// Writes a file of this mode, which may be run at once.
pub fn writing<T>(mode: u32, write: impl FnOnce() -> T) -> T {
    if mode & 0o111 == 0 {
        write()
    } else {
        without_forks(write)
    }
}
