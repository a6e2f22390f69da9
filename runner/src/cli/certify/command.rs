//! The command as a certificate may publish it.

use std::path::Path;

use regex::{Captures, Regex};

use crate::cli::settings::without_own_folders;
use crate::plan::Plan;

/// With no secret, and no folder of this machine.
pub fn public(plan: &Plan) -> Vec<String> {
    let words = plan.masked_command().into_iter();
    let words = words.map(|word| without_own_folders(&word, plan.target.folder()));
    let path = Regex::new(r#"(^-\w|file://|^|[\s=:@,;<>|&('"`])('/[^']*'|"/[^"]*"|/[^/\s:,;<>|&()'"`][^\s:,;<>|&()'"`]*)"#)
        .expect("this is a regular expression");
    words
        .map(|word| without_absolute_paths(&word, &path))
        .collect()
}

fn without_absolute_paths(word: &str, path: &Regex) -> String {
    // A path that exists may have spaces in it.
    let value = word
        .split_once('=')
        .filter(|_| word.starts_with('-'))
        .map_or(word, |(_, value)| value);
    if let Some(short) = shortened(value).filter(|_| Path::new(value).exists()) {
        return word.replace(value, &short);
    }
    let shorten = |found: &Captures| {
        let path = found[2].trim_matches(['\'', '"']);
        shortened(path).map_or(found[0].to_owned(), |short| found[0].replace(path, &short))
    };
    path.replace_all(word, shorten).into_owned()
}

/// `.../NAME`, unless the text only looks like a path of this machine, as `/v1/items` does.
fn shortened(path: &str) -> Option<String> {
    let top = path.strip_prefix('/')?.split('/').next()?;
    let name = Path::new(path).file_name()?.to_string_lossy();
    Path::new("/")
        .join(top)
        .exists()
        .then(|| format!(".../{name}"))
}
