//! The files of one suite, on disk or built in, and their digest.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::error::LoadError;
use crate::source::Source;

static BUILTIN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/data");

/// The names of the suites that ship with clivet.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTIN.dirs().filter_map(|dir| dir.path().to_str())
}

/// Whether `--suite` takes this for a built-in suite, and not for a folder.
pub fn is_builtin(name: &str) -> bool {
    builtin_names().any(|builtin| builtin == name)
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
        Ok(self.record(name, self.peek(name)?))
    }

    /// Reads a file, and leaves it out of the digest.
    pub fn peek(&self, name: &str) -> Result<Source, LoadError> {
        match &self.origin {
            Origin::Disk(root) => Source::read(&root.join(name)),
            Origin::Builtin(suite) => {
                let path = format!("{suite}/{name}");
                let text =
                    builtin_text(&path).ok_or_else(|| LoadError::new(&path, "no such file"))?;
                Ok(Source::new(&path, text))
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.origin {
            Origin::Disk(root) => root.join(name).is_file(),
            Origin::Builtin(suite) => builtin_text(&format!("{suite}/{name}")).is_some(),
        }
    }

    pub fn absolute_path(&self) -> String {
        match &self.origin {
            Origin::Disk(root) => {
                let path = Path::new(".").join(root).canonicalize().unwrap_or_default();
                path.display().to_string()
            }
            Origin::Builtin(suite) => format!("/{suite}"),
        }
    }

    /// The JSON files in it and below, among which a schema is looked for by its `$id`.
    /// The folder may be a whole project, so the search is bounded.
    pub fn json_files(&self) -> Vec<String> {
        const DEEPEST: usize = 4;
        const MOST_ENTRIES: usize = 20_000;
        let Origin::Disk(root) = &self.origin else {
            return Vec::new();
        };
        let root = Path::new(".").join(root);
        let walk = WalkDir::new(&root).min_depth(1).max_depth(DEEPEST);
        let walk =
            walk.sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
        let entries = (walk.into_iter())
            .filter_entry(|entry| !is_hidden(entry) && entry.file_name() != "node_modules")
            .take(MOST_ENTRIES)
            .flatten();
        entries
            .filter(|entry| has_extension(entry.path(), "json") && entry.path().is_file())
            .filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.display().to_string()))
            .collect()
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

    /// The TOML files under `cases/`, sorted. A file that holds cases and would never run is refused.
    pub fn case_files(&self) -> Result<Vec<String>, LoadError> {
        let (root, mut paths): (&Path, Vec<PathBuf>) = match &self.origin {
            Origin::Disk(root) => (root, case_files_on_disk(root)?),
            Origin::Builtin(suite) => {
                let folder = BUILTIN.get_dir(format!("{suite}/cases"));
                let files = folder.into_iter().flat_map(Dir::files);
                let paths = files.map(|file| file.path().to_owned());
                (
                    Path::new(suite),
                    paths.filter(|path| has_extension(path, "toml")).collect(),
                )
            }
        };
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

fn builtin_text(path: &str) -> Option<&'static str> {
    let own = BUILTIN.get_file(path).and_then(|file| file.contents_utf8());
    own.or_else(|| clivet_schemas::get(path))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// What editors and merge tools leave beside a file, and the usual ways to switch a file off.
fn is_set_aside(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "~",
        "#",
        ".bak",
        ".orig",
        ".rej",
        ".swp",
        ".tmp",
        ".old",
        ".off",
        ".disabled",
    ];
    name.starts_with('.')
        || name.starts_with("~$")
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether a file is meant as cases, by its name or by its text.
fn looks_like_cases(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let has_a_case = |source: Source| {
        source
            .text
            .lines()
            .any(|line| line.trim_start().starts_with("[[case]]"))
    };
    name.contains(".toml.")
        || (!has_extension(path, "md") && Source::read(path).is_ok_and(has_a_case))
}

fn case_files_on_disk(root: &Path) -> Result<Vec<PathBuf>, LoadError> {
    // Links are followed by hand, as an editor's lock file is a link to nothing.
    fn collect(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<(), LoadError> {
        const DEEPEST: usize = 16;
        let unreadable =
            |error| LoadError::new(folder.display(), format!("cannot be read: {error}"));
        if depth > DEEPEST {
            return Err(LoadError::new(
                folder.display(),
                "is nested too deeply, or is a loop of links",
            ));
        }
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            if is_set_aside(&entry.file_name().to_string_lossy()) {
                continue;
            } else if path.is_dir() {
                collect(&path, depth + 1, files)?;
            } else if has_extension(&path, "toml") {
                files.push(path);
            } else if !path.exists() {
                return Err(LoadError::new(path.display(), "is a link to nothing"));
            } else if path.is_file() && looks_like_cases(&path) {
                let message = "its cases would never run; end its name in `.toml`, or in `.off` to leave it out";
                return Err(LoadError::new(path.display(), message));
            }
        }
        Ok(())
    }

    let mut files = Vec::new();
    collect(&root.join("cases"), 0, &mut files)?;
    Ok(files)
}
