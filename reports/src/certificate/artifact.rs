//! The digest of a file or a folder, which is the same wherever it is kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::error::Error;
use super::files::unreadable;

const FILE: &str = "sha256";
const FOLDER: &str = "dirHash";
/// in-toto's `dirHash` leaves links out, and its tools disagree on names that need escaping.
const FOLDER_WITH_LINKS: &str = "clivetDirHash";

/// What a certificate is about: an in-toto resource descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    /// In hex: `sha256` for a file, `dirHash` for a folder, or `clivetDirHash` for one with links in it.
    pub digest: BTreeMap<String, String>,
}

impl Artifact {
    /// Digests a file, or every file under a folder with its relative name.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let (algorithm, digest) = match path.is_dir() {
            true => folder_digest(path)?,
            false => (FILE, file_digest(path).map_err(unreadable(path))?),
        };
        let name = path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy();
        Ok(Self::new(&name, algorithm, digest))
    }

    pub(super) fn new(name: &str, algorithm: &str, digest: String) -> Self {
        Self {
            name: name.to_owned(),
            digest: BTreeMap::from([(algorithm.to_owned(), digest)]),
        }
    }

    /// Content decides, as a download is often renamed.
    pub fn is_same(&self, other: &Self) -> bool {
        // Early certificates say `dirHash` for a folder with links too.
        self.digest.contains_key(FILE) == other.digest.contains_key(FILE)
            && self.digest.values().eq(other.digest.values())
    }
}

fn file_digest(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}

/// The digest of what `sha256sum` prints for the files, in the byte order of their names, and its name.
///
/// A link to a file counts as that file. Any other link counts by where it points, as package
/// managers leave loops of them.
fn folder_digest(folder: &Path) -> Result<(&'static str, String), Error> {
    let mut lines = BTreeMap::new();
    let mut algorithm = FOLDER;
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry.map_err(|cause| unreadable(folder)(cause.into()))?;
        let path = entry.path();
        let digest = if path.is_file() {
            file_digest(path).map_err(unreadable(path))?
        } else if entry.path_is_symlink() {
            let target = fs::read_link(path).map_err(unreadable(path))?;
            format!(
                "link:{}",
                hex::encode(target.as_os_str().as_encoded_bytes())
            )
        } else {
            continue;
        };
        let name = path.strip_prefix(folder).unwrap_or(path);
        let name = name.as_os_str().as_encoded_bytes();
        if entry.path_is_symlink() || name.iter().any(|byte| b"\n\r\\".contains(byte)) {
            algorithm = FOLDER_WITH_LINKS;
        }
        lines.insert(name.to_vec(), digest);
    }
    if lines.is_empty() {
        return Err(Error::EmptyArtifact(folder.to_owned()));
    }
    let mut hasher = Sha256::new();
    for (mut name, digest) in lines {
        // No name has a NUL, so one with a newline cannot pose as two entries.
        name.iter_mut()
            .filter(|byte| **byte == b'\n')
            .for_each(|byte| *byte = 0);
        hasher.update([digest.as_bytes(), b"  ", &name, b"\n"].concat());
    }
    Ok((algorithm, hex::encode(hasher.finalize())))
}
