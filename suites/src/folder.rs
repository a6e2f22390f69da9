//! The files of one suite, on disk or built in, and their digest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::LoadError;
use crate::source::Source;

static BUILTIN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/data");

/// The names of the suites that ship with clivet.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTIN.dirs().filter_map(|dir| dir.path().to_str())
}

#[derive(Clone, Debug)]
enum Origin {
    Disk(PathBuf),
    Builtin(String),
}

/// Clones share one record of the files that were read.
#[derive(Clone, Debug)]
pub struct Folder {
    origin: Origin,
    read: Arc<Mutex<BTreeMap<String, Arc<Source>>>>,
}

impl Folder {
    pub fn on_disk(path: &Path) -> Self {
        Self {
            origin: Origin::Disk(path.to_owned()),
            read: Arc::default(),
        }
    }

    pub fn builtin(name: &str) -> Self {
        Self {
            origin: Origin::Builtin(name.to_owned()),
            read: Arc::default(),
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self.origin, Origin::Builtin(_))
    }

    pub fn read(&self, name: &str) -> Result<Arc<Source>, LoadError> {
        let source = match &self.origin {
            Origin::Disk(root) => Source::read(&root.join(name))?,
            Origin::Builtin(suite) => {
                let path = format!("{suite}/{name}");
                let own = BUILTIN
                    .get_file(&path)
                    .and_then(|file| file.contents_utf8());
                let text = own.or_else(|| clivet_schemas::get(&path));
                Source::new(
                    &path,
                    text.ok_or_else(|| LoadError::new(&path, "no such file"))?,
                )
            }
        };
        Ok(self.record(name, source))
    }

    /// Makes a text part of the digest.
    pub fn record(&self, name: &str, source: Source) -> Arc<Source> {
        let source = Arc::new(source);
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.insert(name.to_owned(), source.clone());
        source
    }

    /// A schema lies beside `contract.toml`, or in `schemas/`.
    pub fn schema_path(&self, name: &str) -> String {
        let nested = format!("schemas/{name}");
        match &self.origin {
            Origin::Disk(root) if !root.join(name).exists() && root.join(&nested).exists() => {
                nested
            }
            _ => name.to_owned(),
        }
    }

    /// The TOML files under `cases/`, sorted. Editors' hidden files are left out.
    pub fn case_files(&self) -> Result<Vec<String>, LoadError> {
        let (root, mut paths): (&Path, Vec<PathBuf>) = match &self.origin {
            Origin::Disk(root) => {
                let walk = WalkDir::new(root.join("cases"))
                    .follow_links(true)
                    .into_iter();
                let shown = walk
                    .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
                let paths = shown
                    .map(|entry| Ok(entry?.into_path()))
                    .collect::<walkdir::Result<_>>();
                (
                    root,
                    paths.map_err(|error| LoadError::new(root.display(), error))?,
                )
            }
            Origin::Builtin(suite) => {
                let files = BUILTIN
                    .get_dir(format!("{suite}/cases"))
                    .into_iter()
                    .flat_map(Dir::files);
                (
                    Path::new(suite),
                    files.map(|file| file.path().to_owned()).collect(),
                )
            }
        };
        paths.retain(|path| {
            path.extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        });
        paths.sort();
        let relative = paths.iter().filter_map(|path| path.strip_prefix(root).ok());
        Ok(relative.map(|path| path.display().to_string()).collect())
    }

    /// The files on disk that were read so far.
    pub fn paths(&self) -> Vec<PathBuf> {
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let paths = read.values().filter_map(|source| source.path.clone());
        paths.collect()
    }

    /// SHA-256 over the names and texts of all files read so far.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, source) in self
            .read
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
        {
            hasher.update(format!("{name}\0{}\0", source.text.len()));
            hasher.update(&source.text);
        }
        hex::encode(hasher.finalize())
    }
}
