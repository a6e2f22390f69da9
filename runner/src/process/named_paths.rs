//! The files that a command's words may name.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What surrounds a path in `--out=FILE`, `@FILE`, `file:FILE`, a list or a line of a script.
const SEPARATORS: &[u8] = b" \t\n'\"`=@:,;<>|&()?";

/// The whole word, and each piece of it that could be a path.
pub fn within(word: &OsStr) -> Vec<&Path> {
    let bytes = word.as_bytes();
    let mut parts = vec![bytes];
    // These may hold spaces: the value of `-oFILE` or `--out=FILE`, and what stands in quotes.
    parts.extend(bytes.strip_prefix(b"-").and_then(|flag| flag.get(1..)));
    parts.extend(
        b"=@"
            .iter()
            .filter_map(|mark| bytes.splitn(2, |byte| byte == mark).nth(1)),
    );
    parts.extend(bytes.split(|byte| b"'\"".contains(byte)));
    parts.extend(bytes.split(|byte| SEPARATORS.contains(byte)));
    parts.retain(|part| !part.is_empty());
    parts.sort_unstable();
    parts.dedup();
    let paths = parts.into_iter().map(OsStr::from_bytes);
    paths.map(Path::new).collect()
}

/// Where a write to `path` would land, through any links. The file need not exist, but its folder must.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let dangling = fs::read_link(path).map(|target| path.with_file_name("").join(target));
        let file = dangling.as_deref().unwrap_or(path);
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_in_its_usual_spellings() {
        for (word, path) in [
            ("a b.txt", "a b.txt"),
            ("--out=/d/a b", "/d/a b"),
            ("-o/d/a", "/d/a"),
            ("@body.json", "body.json"),
            ("sqlite:///d/a.db?mode=rw", "/d/a.db"),
            ("echo x >>/d/a; true", "/d/a"),
            ("open('/d/a b', 'a')", "/d/a b"),
        ] {
            assert!(within(word.as_ref()).contains(&Path::new(path)), "{word}");
        }
    }
}
