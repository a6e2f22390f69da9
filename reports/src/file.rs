//! Reading saved reports, and writing files whole or not at all.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::{FORMAT, Report, visible};

/// Permissions, before the umask.
pub(crate) const PRIVATE: u32 = 0o600;
const ORDINARY: u32 = 0o666;

/// Why a saved report could not be read.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not a JSON report of clivet: {}", path.display(), visible(&cause.to_string()))]
    Malformed {
        path: PathBuf,
        cause: serde_json::Error,
    },
    #[error(
        "{} is a report of format {format}, and this clivet reads format {FORMAT}; \
         use the clivet that wrote it, or a newer one",
        path.display()
    )]
    Format { path: PathBuf, format: u32 },
}

impl Report {
    /// Reads a saved JSON report.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }

        let path = path.as_ref().to_owned();
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) => return Err(LoadError::Read { path, cause }),
        };
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        let parsed = serde_json::from_str::<Self>(&text);
        // Another format need not parse, and its number explains more than where parsing stopped.
        let format = match &parsed {
            Ok(report) => report.format,
            Err(_) => serde_json::from_str(&text).map_or(FORMAT, |header: Header| header.format),
        };
        if format != FORMAT {
            return Err(LoadError::Format { path, format });
        }
        parsed.map_err(|cause| LoadError::Malformed { path, cause })
    }
}

/// Writes a file that only its owner can read, whole or not at all, and makes its folder.
///
/// A device, a pipe or a name for an open descriptor, such as `/dev/stdout`, is written through.
/// A link to a file stays a link.
pub fn write_private(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut BufWriter<&fs::File>) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &fs::File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer)?;
        writer.flush()
    };
    let Some(path) = replaceable(path.as_ref())? else {
        return fill(&OpenOptions::new().append(true).open(path)?);
    };
    let draft = draft(&path, PRIVATE)?;
    fill(draft.as_file())?;
    draft.persist(&path)?;
    Ok(())
}

/// Writes an ordinary file, whole or not at all, and makes its folder.
///
/// This is for a name that clivet chose, so a link of that name is replaced and not followed.
pub fn write_public(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft(path, ORDINARY)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

/// A file beside `path`, which is removed unless it is renamed into place.
pub(crate) fn draft(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    tempfile::Builder::new()
        .prefix(".clivet-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)
}

/// The regular file, present or not, that `path` leads to through links.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut path = std::path::absolute(path)?;
    loop {
        // With stdout redirected to a file, `/dev/stdout` leads to a regular file that is not ours.
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return Ok(None);
        }
        let Ok(target) = fs::read_link(&path) else {
            return Ok(Some(path));
        };
        path.pop();
        path.push(target);
    }
}
