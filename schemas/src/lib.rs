//! The JSON Schemas that clivet ships: a folder for each contract, Core's method table in `core/`,
//! and clivet's own file formats in `clivet/`.

use include_dir::{Dir, include_dir};

static DATA: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/data");

/// The text of one file, such as `core/methods.json`.
pub fn get(path: &str) -> Option<&'static str> {
    DATA.get_file(path)?.contents_utf8()
}

/// The name and text of each file directly in `folder`.
pub fn folder(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = DATA.get_dir(folder).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_name()?.to_str()?, file.contents_utf8()?)))
}
