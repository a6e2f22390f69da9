//! A case's private folders: where it starts, its HOME, and its temporary files.

use std::env;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::spawn::without_forks;

/// Every case gets a copy, so a larger folder is almost surely a mistake.
const WORKDIR_BYTES: u64 = 256 << 20;
const WORKDIR_FILES: usize = 50_000;
/// The most file content that one observation holds.
const OBSERVED_BYTES: u64 = 256 << 20;

/// A folder to copy into each scratch folder, listed once.
#[derive(Clone, Debug)]
pub struct Workdir {
    root: PathBuf,
    entries: Vec<(PathBuf, fs::Metadata)>,
}

impl Workdir {
    pub fn list(root: &Path) -> io::Result<Self> {
        let root = root.canonicalize()?;
        fs::read_dir(&root)?;
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for entry in WalkDir::new(&root).min_depth(1) {
            let entry = entry?;
            let metadata = entry.metadata()?;
            bytes += metadata.len();
            if bytes > WORKDIR_BYTES || entries.len() == WORKDIR_FILES {
                return Err(io::Error::other(
                    "it is larger than the limit of 256 MiB or 50,000 files",
                ));
            }
            entries.push((
                entry
                    .path()
                    .strip_prefix(&root)
                    .map_err(io::Error::other)?
                    .to_owned(),
                metadata,
            ));
        }
        Ok(Self { root, entries })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn copy_into(&self, folder: &Path) -> io::Result<()> {
        for (name, metadata) in &self.entries {
            let (from, to) = (self.root.join(name), folder.join(name));
            if metadata.is_dir() {
                fs::create_dir(to)?;
            } else if metadata.is_symlink() {
                symlink(fs::read_link(from)?, to)?;
            } else if metadata.is_file() {
                writing(metadata.permissions().mode(), || fs::copy(from, to))?;
            }
        }
        Ok(())
    }
}

fn writing<T>(mode: u32, write: impl FnOnce() -> T) -> T {
    if mode & 0o111 == 0 {
        write()
    } else {
        without_forks(write)
    }
}

/// Removed when dropped, unless kept.
pub struct Scratch {
    pub root: PathBuf,
    pub dir: PathBuf,
    pub home: PathBuf,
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
        let scratch = Self {
            dir: root.join("work"),
            home: root.join("home"),
            root,
            keep,
        };
        scratch.fill(workdir)?;
        Ok(scratch)
    }

    fn fill(&self, workdir: Option<&Workdir>) -> io::Result<()> {
        fs::create_dir(&self.dir)?;
        fs::create_dir(&self.home)?;
        workdir.map_or(Ok(()), |workdir| workdir.copy_into(&self.dir))
    }

    /// Forgets all that earlier steps left here.
    pub fn renew(&self, workdir: Option<&Workdir>) -> io::Result<()> {
        unlock(&self.root);
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))?;
        }
        self.fill(workdir)
    }

    /// The variables that point a program's state into this folder.
    pub fn environment(&self) -> [(&'static str, PathBuf); 7] {
        [
            ("HOME", self.home.clone()),
            ("TMPDIR", self.root.clone()),
            ("XDG_RUNTIME_DIR", self.root.clone()),
            ("XDG_CACHE_HOME", self.home.join(".cache")),
            ("XDG_CONFIG_HOME", self.home.join(".config")),
            ("XDG_DATA_HOME", self.home.join(".local/share")),
            ("XDG_STATE_HOME", self.home.join(".local/state")),
        ]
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
        let (mut files, mut bytes) = (Map::new(), 0);
        let within = self.dir.join(below);
        for (folder, prefix) in [(&self.dir, ""), (&self.home, "~/")] {
            // A daemon may delete a file at any moment.
            for entry in WalkDir::new(folder)
                .sort_by_file_name()
                .into_iter()
                .flatten()
                .filter(|entry| below.is_empty() || entry.path().starts_with(&within))
            {
                let Some(metadata) = entry.metadata().ok().filter(fs::Metadata::is_file) else {
                    continue;
                };
                bytes += metadata.len();
                if bytes > OBSERVED_BYTES {
                    return Err(io::Error::other(
                        "the files left behind are larger than the limit of 256 MiB",
                    ));
                }
                let name = entry
                    .path()
                    .strip_prefix(folder)
                    .map_err(io::Error::other)?;
                if let Ok(content) = fs::read(entry.path()) {
                    files.insert(
                        format!("{prefix}{}", name.display()),
                        String::from_utf8_lossy(&content).into(),
                    );
                }
            }
        }
        Ok(files)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let untouched = || {
            [&self.dir, &self.home, &self.root]
                .into_iter()
                .try_for_each(fs::remove_dir)
        };
        if self.keep
            || untouched()
                .or_else(|_| fs::remove_dir_all(&self.root))
                .is_ok()
        {
            return;
        }
        unlock(&self.root);
        fs::remove_dir_all(&self.root).ok();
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
