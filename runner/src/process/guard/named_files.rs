//! Notices a change to a file that a command names. This part of the guard works on any system.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use walkdir::WalkDir;

use crate::process::named_paths;

/// How many files are watched inside the folders that a command names.
const MOST_IN_FOLDERS: usize = 2_000;
/// Their content changes by itself.
const SYSTEM_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// The files that a command names, as they were before its first run.
pub struct NamedFiles {
    before: BTreeMap<PathBuf, State>,
    /// The kernel keeps the program from their content, so a change of that is someone else's.
    content_is_safe: bool,
}

#[derive(PartialEq)]
struct State {
    /// The mode and the owner.
    access: Option<(u32, u32)>,
    /// The inode, the length and the time of the last write.
    content: Option<(u64, u64, Option<SystemTime>)>,
}

impl State {
    fn of(path: &Path) -> Self {
        let found = fs::metadata(path).ok();
        Self {
            access: found.as_ref().map(|it| (it.mode(), it.uid())),
            content: found.map(|it| (it.ino(), it.len(), it.modified().ok())),
        }
    }
}

impl NamedFiles {
    pub(super) fn new(
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
        folder: &Path,
        allowed: &[PathBuf],
        content_is_safe: bool,
    ) -> Self {
        let mut named = BTreeSet::new();
        for word in words {
            let paths = named_paths::within(word.as_ref()).into_iter();
            named.extend(paths.filter_map(|path| named_paths::resolved(&folder.join(path))));
        }
        // Each run changes the folder that holds the scratch folders.
        let temporary = env::temp_dir().canonicalize().unwrap_or_default();
        let is_watched = |path: &Path| {
            !temporary.starts_with(path)
                && !allowed.iter().any(|folder| path.starts_with(folder))
                && !SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it))
        };
        named.retain(|path| is_watched(path));
        let inside = named.iter().flat_map(|path| {
            let walk = WalkDir::new(path).min_depth(1).into_iter();
            walk.filter_entry(|entry| is_watched(entry.path()))
        });
        let inside = inside.flatten().take(MOST_IN_FOLDERS);
        let paths = inside.map(|it| it.into_path()).chain(named.iter().cloned());
        Self {
            before: paths.map(|path| (path.clone(), State::of(&path))).collect(),
            content_is_safe,
        }
    }

    /// Why the command must not run again, if it has changed one of them.
    pub fn changed(&self) -> Option<String> {
        let differs = |path: &Path, before: &State| {
            let now = State::of(path);
            if self.content_is_safe {
                now.access.zip(before.access).is_some_and(|(a, b)| a != b)
            } else {
                now != *before
            }
        };
        // From the end, so that a file is named before its folder.
        let (path, _) = self.before.iter().rfind(|(path, it)| differs(path, it))?;
        Some(format!(
            "the first run changed {}, so the command was not run again; give it a copy with --workdir, or allow the change with --allow-write DIR or --no-guard",
            path.display()
        ))
    }
}
