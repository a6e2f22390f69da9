//! The program under test: its words, its environment and the digest of its files.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use rustix::fs::{Access, access};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// What a program needs just to be found and loaded.
const PASSED: [&str; 9] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "USER",
    "LOGNAME",
    "JAVA_HOME",
    "VIRTUAL_ENV",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "RBENV_VERSION",
];
/// Version managers find their toolchains through HOME, which a case replaces.
const TOOLCHAINS: [(&str, &str); 6] = [
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", ".local"),
    ("RUSTUP_HOME", ".rustup"),
    ("VOLTA_HOME", ".volta"),
];

/// The part of an isolated program's environment that is the same in every case.
pub fn base_environment(pass_env: &[String]) -> BTreeMap<OsString, OsString> {
    let fixed = [("LANG", "C.UTF-8"), ("TZ", "UTC")].map(|(name, value)| (name, value.into()));
    let toolchains = TOOLCHAINS.into_iter().filter_map(|(name, folder)| {
        let in_home = || Some(env::home_dir()?.join(folder)).filter(|folder| folder.is_dir());
        Some((
            name,
            env::var_os(name).or_else(|| in_home().map(PathBuf::into_os_string))?,
        ))
    });
    let names = PASSED
        .into_iter()
        .chain(pass_env.iter().map(String::as_str));
    let passed = names.filter_map(|name| Some((name, env::var_os(name)?)));
    fixed
        .into_iter()
        .chain(toolchains)
        .chain(passed)
        .map(|(name, value)| (name.into(), value))
        .collect()
}

/// Makes a word that names a file in `folder` absolute, because the program starts elsewhere.
/// One that names a file of `workdir` stays relative, and so finds the copy.
///
/// A bare word such as `status` is more likely a command than a file, unless `bare_words` says otherwise.
pub fn anchored(word: &OsStr, folder: &Path, workdir: Option<&Path>, bare_words: bool) -> OsString {
    let has = |byte| word.as_bytes().contains(&byte);
    let path = folder.join(word);
    let names_a_file = if has(b'/') {
        path.exists()
    } else {
        (has(b'.') || bare_words) && path.is_file()
    };
    let climbs = Path::new(word).starts_with("..");
    let copied =
        !climbs && workdir.is_some_and(|workdir| workdir.join(word).symlink_metadata().is_ok());
    match path::absolute(path) {
        Ok(absolute) if names_a_file && !copied && Path::new(word).is_relative() => absolute.into(),
        _ => word.into(),
    }
}

/// The file that the first word of a command runs.
pub fn locate(word: &OsStr, workdir: Option<&Path>, search_path: &OsStr) -> Option<PathBuf> {
    if word.as_bytes().contains(&b'/') {
        return Some(workdir.unwrap_or(Path::new("")).join(word)).filter(|file| file.is_file());
    }
    let mut candidates = env::split_paths(search_path).map(|folder| folder.join(word));
    candidates.find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
}

/// SHA-256, in hex, of a file's bytes, or of the sorted names and digests of a folder's files.
pub fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    if path.is_dir() {
        for entry in WalkDir::new(path).min_depth(1).sort_by_file_name() {
            let entry = entry?;
            let content = match entry.file_type() {
                kind if kind.is_file() => digest(entry.path())?,
                kind if kind.is_symlink() => format!("-> {}", entry.path().read_link()?.display()),
                _ => continue,
            };
            hasher.update(
                entry
                    .path()
                    .strip_prefix(path)
                    .map_err(io::Error::other)?
                    .as_os_str()
                    .as_bytes(),
            );
            hasher.update(format!("\0{content}\0"));
        }
    } else {
        let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

/// One digest for several files, whatever their paths.
pub fn digest_of_all(paths: &[PathBuf]) -> io::Result<String> {
    let digests = paths
        .iter()
        .map(|path| digest(path))
        .collect::<io::Result<Vec<_>>>()?;
    Ok(match &digests[..] {
        [only] => only.clone(),
        _ => hex::encode(Sha256::digest(digests.concat())),
    })
}
