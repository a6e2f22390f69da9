//! The library as folders.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::search::{Cursor, paginate};
use crate::backend::zaparoo::{
    device::{Device, answer},
    go_json::present,
    library::{Filter, Sort, below, file_name, letter_of},
    rpc::{Handled, Params},
};

const BY_NAME: Sort = Sort {
    by_path: false,
    descending: false,
};

/// What lies anywhere under a folder.
#[derive(Default)]
struct Tally<'a> {
    files: usize,
    systems: BTreeSet<&'a str>,
}

/// What lies directly in a folder, in order.
struct Contents<'a> {
    folders: Vec<(&'a str, Tally<'a>)>,
    files: Vec<usize>,
}

enum Item<'a> {
    Folder(&'a str, &'a Tally<'a>),
    File(usize),
}

impl Device {
    /// The folder that the `path` param names, without a slash at its end.
    fn browsed<'a>(&self, params: &'a Params) -> Result<Option<&'a str>, String> {
        let path = params.text("path");
        let folder = path.trim_end_matches('/');
        if path.is_empty() {
            Ok(None)
        } else if path.contains("://") {
            Err(format!("unknown virtual scheme: {path}"))
        } else if path.contains("//") || folder.split('/').any(|part| matches!(part, "." | "..")) {
            Err("invalid path: contains disallowed components".into())
        } else if self
            .catalog()
            .roots()
            .iter()
            .any(|root| *root == folder || below(folder, root).is_some())
        {
            Ok(Some(folder))
        } else {
            Err("path is not within an allowed root directory".into())
        }
    }

    fn passing_under(&self, folder: &str, filter: &Filter) -> Vec<usize> {
        let files = self
            .catalog()
            .under(&format!("{folder}/"))
            .iter()
            .map(|&file| file as usize);
        files
            .filter(|&file| self.catalog().passes(file, filter))
            .collect()
    }

    fn contents(&self, folder: &str, filter: &Filter, sort: Sort) -> Contents<'_> {
        let catalog = self.catalog();
        let (mut folders, mut files) = (BTreeMap::<_, Tally>::new(), Vec::new());
        // Tags choose among files only: a folder shows whatever is in it.
        for index in self.passing_under(
            folder,
            &Filter {
                systems: filter.systems.clone(),
                ..self.no_filter()
            },
        ) {
            let file = &catalog.files[index];
            match file.path[folder.len() + 1..].split_once('/') {
                Some((name, _)) => {
                    let tally = folders.entry(name).or_default();
                    tally.files += 1;
                    tally.systems.insert(&catalog.system_of(file).id);
                }
                None if catalog.passes(index, filter) => files.push(index),
                _ => {}
            }
        }
        catalog.sort(&mut files, sort);
        Contents {
            folders: folders.into_iter().collect(),
            files,
        }
    }

    fn roots(&self, filter: &Filter) -> Vec<Value> {
        let root = |path: &str, system: Option<&str>| {
            let count = self
                .passing_under(
                    path,
                    &Filter {
                        systems: system.into_iter().collect(),
                        ..self.no_filter()
                    },
                )
                .len();
            present(json!({
                "systemId": system, "fileCount": count, "path": path, "type": "root", "name": file_name(path),
                "systemIds": system.map(|system| [system]), "hasCover": false,
            }))
        };
        if filter.systems.is_empty() {
            return self
                .catalog()
                .roots()
                .into_iter()
                .map(|path| root(path, None))
                .collect();
        }
        let mut seen = BTreeSet::new();
        let shelves = filter
            .systems
            .iter()
            .filter(|id| seen.insert(**id))
            .filter_map(|id| self.catalog().shelf(id));
        shelves
            .flat_map(|shelf| {
                shelf
                    .folders
                    .iter()
                    .map(|path| root(path, Some(&shelf.system.id)))
            })
            .collect()
    }

    fn entry(&self, folder: &str, item: &Item) -> Value {
        match *item {
            Item::Folder(name, Tally { files, systems }) => {
                json!({ "fileCount": files, "path": format!("{folder}/{name}"), "type": "directory", "name": name, "systemIds": systems, "hasCover": false })
            }
            Item::File(file) => {
                let listing = self.listing(file);
                let tags = self
                    .database
                    .favorites
                    .contains(&file)
                    .then(|| json!([{ "tag": "favorite", "type": "user" }]));
                present(json!({
                    "systemId": listing["system"]["id"], "relativePath": listing["relativePath"], "zapScript": listing["zapScript"],
                    "path": listing["path"], "type": "media", "name": listing["name"], "tags": tags, "mediaId": file + 1, "hasCover": false,
                }))
            }
        }
    }

    pub(in crate::backend::zaparoo::device) fn browse(&mut self, params: &Params) -> Handled {
        let (catalog, filter, cursor) = (self.catalog(), self.filter(params)?, Cursor::of(params)?);
        let Some(folder) = self.browsed(params)? else {
            return answer(
                json!({ "path": "", "entries": self.roots(&filter), "totalFiles": 0, "totalDirs": 0 }),
            );
        };
        let (sort, size) = (
            Sort::named(params.text("sort")).unwrap_or(BY_NAME),
            params.count("maxResults", 100),
        );
        let Contents { mut folders, files } = self.contents(folder, &filter, sort);
        // Even an empty letter leaves the folders out.
        if params.has("letter") {
            folders.clear();
        }
        let is_ahead = |item: &Item| match (
            cursor
                .as_ref()
                .map(|cursor| (cursor, cursor.dir_name.as_deref())),
            item,
        ) {
            (None, _) | (Some((_, Some(_))), Item::File(_)) => true,
            (Some((_, after)), Item::Folder(name, _)) => after.is_some_and(|after| *name > after),
            (Some((cursor, None)), Item::File(file)) => {
                sort.compare(catalog.row(*file, sort), cursor.row()).is_gt()
            }
        };
        let items = folders
            .iter()
            .map(|(name, tally)| Item::Folder(name, tally))
            .chain(files.iter().copied().map(Item::File));
        let mut items: Vec<_> = items.filter(is_ahead).take(size + 1).collect();
        // Later pages take their totals from the cursor.
        let total_files = cursor
            .as_ref()
            .and_then(|cursor| cursor.total_files)
            .unwrap_or(files.len());
        let total_dirs = cursor
            .as_ref()
            .map_or(folders.len(), |cursor| cursor.total_dirs.unwrap_or(0));
        let pagination = paginate(&mut items, size, |item| {
            let (phase, place) = match *item {
                Item::Folder(name, _) => (
                    "dirs",
                    Cursor {
                        dir_name: Some(name.into()),
                        ..Cursor::after(("", 0))
                    },
                ),
                Item::File(file) => ("files", Cursor::after(catalog.row(file, sort))),
            };
            Cursor {
                phase: Some(phase.into()),
                total_files: Some(total_files),
                total_dirs: Some(total_dirs),
                ..place
            }
        });
        let entries: Value = items.iter().map(|item| self.entry(folder, item)).collect();
        answer(present(
            json!({ "pagination": pagination, "path": folder, "entries": entries, "totalFiles": total_files, "totalDirs": total_dirs }),
        ))
    }

    pub(in crate::backend::zaparoo::device) fn browse_index(&mut self, params: &Params) -> Handled {
        let (catalog, filter) = (
            self.catalog(),
            Filter {
                letter: "",
                ..self.filter(params)?
            },
        );
        let sort = Sort::named(params.text("sort")).unwrap_or(BY_NAME);
        let folder = self.browsed(params)?;
        let files = folder
            .map(|folder| self.contents(folder, &filter, sort).files)
            .unwrap_or_default();
        if folder.is_none() || sort.by_path {
            return answer(json!({ "scheme": "none", "groups": [], "totalFiles": files.len() }));
        }
        // Each letter with its first offset and its count. Symbols sort both before and after letters.
        let mut groups: Vec<(&str, usize, usize)> = Vec::new();
        for (offset, &file) in files.iter().enumerate() {
            let letter = letter_of(&catalog.files[file].name);
            match groups.iter_mut().find(|(known, ..)| *known == letter) {
                Some((.., count)) => *count += 1,
                None => groups.push((letter, offset, 1)),
            }
        }
        let group = |(letter, offset, count): (&str, usize, usize)| {
            let cursor = offset.checked_sub(1).map(|before| {
                Cursor {
                    total_files: Some(files.len()),
                    ..Cursor::after(catalog.row(files[before], sort))
                }
                .text()
            });
            json!({ "key": letter, "label": letter, "cursor": cursor.unwrap_or_default(), "count": count, "offset": offset })
        };
        answer(
            json!({ "scheme": "latin", "groups": groups.into_iter().map(group).collect::<Value>(), "totalFiles": files.len() }),
        )
    }
}
