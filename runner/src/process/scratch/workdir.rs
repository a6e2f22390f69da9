//! The user's files that each scratch folder gets.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs, io};

use walkdir::{DirEntry, WalkDir};

use super::listing::{Entry, Listing};
use super::mirror;
use crate::process::named_paths::resolved;

/// Every case gets a copy, so a larger folder is almost surely a mistake.
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 50_000;

/// A folder to reproduce in each scratch folder. It is listed once, and is cheap to clone.
#[derive(Clone, Default)]
pub struct Workdir {
    root: PathBuf,
    listing: Arc<Listing>,
}

impl Workdir {
    pub(super) fn new(root: PathBuf, listing: Listing) -> Self {
        let listing = Arc::new(listing);
        Self { root, listing }
    }

    /// A whole copy of `root`, beside an empty HOME.
    pub fn list(root: &Path) -> io::Result<Self> {
        Self::list_except(root, None)
    }

    /// The same, but for one file or folder, which is given by its real path.
    pub fn list_except(root: &Path, left_out: Option<&Path>) -> io::Result<Self> {
        let root = root.canonicalize()?;
        fs::read_dir(&root)?;
        let (mut listing, mut bytes) = (Listing::default(), 0);
        let walk = WalkDir::new(&root).min_depth(1).into_iter();
        for (count, found) in walk
            .filter_entry(|it| Some(it.path()) != left_out)
            .enumerate()
        {
            let found = found?;
            let metadata = found.metadata()?;
            bytes += metadata.len();
            if bytes > MOST_BYTES || count == MOST_FILES {
                return Err(io::Error::other(
                    "it is larger than the limit of 256 MiB or 50,000 files",
                ));
            }
            let in_copy = |path: &Path| Some(listing.start.join(path.strip_prefix(&root).ok()?));
            let entry = if metadata.is_dir() {
                Entry::FOLDER
            } else if metadata.is_symlink() {
                link(&found, in_copy)?
            } else if metadata.is_file() {
                Entry::Copy(found.path().to_owned(), metadata)
            } else {
                continue;
            };
            let placed = in_copy(found.path()).map(|path| (path, entry));
            listing.entries.extend(placed);
        }
        Ok(Self::new(root, listing))
    }

    /// Mirrors of the current folder and of HOME, for `command` to run as it would there.
    pub fn mirror(command: &[OsString]) -> io::Result<Self> {
        let root = env::current_dir()?;
        let listing = mirror::list(&root, command);
        Ok(Self::new(root, listing))
    }

    /// The original of the starting folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The disk space that one copy takes.
    pub fn bytes(&self) -> u64 {
        self.listing.bytes()
    }

    pub(super) fn listing(&self) -> &Listing {
        &self.listing
    }
}

impl fmt::Debug for Workdir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workdir").field(&self.root).finish()
    }
}

/// A link that leaves the workdir and comes back into it must lead to the copy, not to the original.
fn link(found: &DirEntry, in_copy: impl Fn(&Path) -> Option<PathBuf>) -> io::Result<Entry> {
    let target = fs::read_link(found.path())?;
    let climbs = target.components().filter(|it| *it == Component::ParentDir);
    let leaves = target.is_absolute() || climbs.count() >= found.depth();
    let inside = resolved(found.path()).and_then(|real| in_copy(&real));
    Ok(match inside {
        Some(copy) if leaves => Entry::InnerLink(copy),
        _ => Entry::Link(target),
    })
}
