//! The digest of a file or a folder, which is the same wherever it is kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::Error;

/// What a certificate is about: an in-toto resource descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    /// `sha256` for a file or `dirHash` for a folder, in hex.
    pub digest: BTreeMap<String, String>,
}

impl Artifact {
    /// Digests a file, or every file under a folder with its relative name.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let (algorithm, digest) = match path.is_dir() {
            true => ("dirHash", folder_digest(path)?),
            false => ("sha256", file_digest(path).map_err(unreadable(path))?),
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
        self.digest == other.digest
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Read {
        path: path.to_owned(),
        cause,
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

/// The digest of what `sha256sum` prints for the files, in the byte order of their names.
///
/// A link to a file counts as that file. Any other link counts by where it points, as package
/// managers leave loops of them.
fn folder_digest(folder: &Path) -> Result<String, Error> {
    let mut lines = BTreeMap::new();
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
        lines.insert(name.as_os_str().as_encoded_bytes().to_vec(), digest);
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
    Ok(hex::encode(hasher.finalize()))
}
