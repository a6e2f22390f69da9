//! The program under test: its words, its environment and the digest of its files.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use clivet_reports::certificate::{self, Artifact};
use rustix::fs::{Access, access};
use sha2::{Digest, Sha256};

use crate::process::scratch;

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

/// clivet's own environment, less the variables that a scratch folder sets.
pub fn inherited_environment() -> BTreeMap<OsString, OsString> {
    let inherited = env::vars_os();
    inherited.filter(|(name, _)| !scratch::sets(name)).collect()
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

/// One digest for several files, whatever their paths.
pub fn digest_of_all(paths: &[PathBuf]) -> Result<String, certificate::Error> {
    let digests = paths
        .iter()
        .map(|path| Ok(Artifact::of(path)?.digest.into_values().collect()))
        .collect::<Result<Vec<String>, certificate::Error>>()?;
    Ok(match &digests[..] {
        [only] => only.clone(),
        _ => hex::encode(Sha256::digest(digests.concat())),
    })
}
