//! Systems, launchers, tags and the metadata of single files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::backend::zaparoo::{
    device::{Device, answer},
    go_json::{mismatch, present},
    library::{self, Filter, Shelf, TagFilter, slug},
    rpc::{Handled, Params},
};

const MOST_ITEMS: usize = 100;

/// Checks that a value names a file in exactly one way.
fn check_reference(reference: &Value) -> Result<(), &'static str> {
    let named = ["system", "path"].map(|name| {
        reference[name]
            .as_str()
            .is_some_and(|text| !text.is_empty())
    });
    match reference["mediaId"].as_i64() {
        Some(..=0) => Err("invalid params"),
        Some(_) if named.contains(&true) => Err("mediaId cannot be mixed with system/path"),
        None if named.contains(&false) => Err("mediaId or system/path is required"),
        _ => Ok(()),
    }
}

fn invalid(why: impl std::fmt::Display) -> String {
    format!("invalid params: {why}")
}

/// What Core makes of a title.
fn title(name: &str) -> Value {
    let words = slug::words(name);
    let subtitle = [": ", " - "]
        .iter()
        .find_map(|mark| name.split_once(mark))
        .map(|(_, subtitle)| slug::slug(subtitle));
    json!({ "secondarySlug": subtitle, "slug": words.concat(), "name": name, "slugLength": words.concat().chars().count(), "slugWordCount": words.len() })
}

impl Device {
    fn referenced(&self, reference: &Value) -> Result<usize, String> {
        check_reference(reference).map_err(invalid)?;
        let catalog = self.catalog();
        if let Some(id) = reference["mediaId"].as_u64() {
            return Some(id as usize - 1)
                .filter(|file| *file < catalog.files.len())
                .ok_or_else(|| format!("media not found: mediaId {id}"));
        }
        let [system, path] =
            ["system", "path"].map(|name| reference[name].as_str().unwrap_or_default());
        catalog
            .shelf(system)
            .ok_or_else(|| format!("system not found: {system}"))?;
        let file = catalog.find(path).or_else(|| catalog.find_relative(path));
        file.filter(|&file| catalog.system_of(&catalog.files[file]).id == system)
            .ok_or_else(|| format!("media not found: {system}/{path}"))
    }

    fn metadata(&self, index: usize) -> Value {
        let file = &self.catalog().files[index];
        let (system, parsed) = (self.catalog().system_of(file), title(&file.name));
        let title = present(json!({
            "secondarySlug": parsed["secondarySlug"], "properties": {}, "system": { "id": system.id, "name": system.name }, "slug": file.slug,
            "name": file.name, "tags": [], "slugLength": parsed["slugLength"], "slugWordCount": parsed["slugWordCount"],
        }));
        let launcher = self.database.launcher_overrides.get(&index);
        let properties: Value = launcher
            .iter()
            .map(|id| {
                (
                    "property:launcher-override",
                    json!({ "text": id, "contentType": "" }),
                )
            })
            .collect();
        json!({ "media": present(json!({
            "properties": properties, "launcherOverride": launcher, "path": file.path, "parentDir": library::parent(&file.path),
            "tags": self.tags_of(index), "title": title, "isMissing": false,
        })) })
    }

    pub(in crate::backend::zaparoo::device) fn read_meta(&mut self, params: &Params) -> Handled {
        let Some(items) = params.value["items"].as_array() else {
            return answer(self.metadata(self.referenced(&params.value)?));
        };
        match items.len() {
            _ if ["mediaId", "system", "path"]
                .iter()
                .any(|name| params.has(name)) =>
            {
                return Err(invalid("items cannot be mixed with top-level media ref"));
            }
            0 => return Err(invalid("items is required")),
            count if count > MOST_ITEMS => {
                return Err(invalid(format!("items exceeds max of {MOST_ITEMS}")));
            }
            _ => {}
        }
        for (index, item) in items.iter().enumerate() {
            check_reference(item).map_err(|why| invalid(format!("items[{index}]: {why}")))?;
        }
        let item = |item| {
            self.referenced(item).map_or_else(
                |error| json!({ "error": error }),
                |file| self.metadata(file),
            )
        };
        answer(json!({ "items": items.iter().map(item).collect::<Value>() }))
    }

    pub(in crate::backend::zaparoo::device) fn update_meta(&mut self, params: &Params) -> Handled {
        check_reference(&params.value).map_err(invalid)?;
        let patch = params
            .value
            .get("media")
            .ok_or_else(|| invalid("media update is required"))?;
        let patch = match patch {
            Value::Object(patch) => patch,
            Value::Null => return Err(invalid("media must be an object")),
            other => {
                let why = mismatch(other, "map[string]json.RawMessage");
                return Err(invalid(format!("media must be an object: {why}")));
            }
        };
        if let Some(name) = patch.keys().find(|name| *name != "launcherOverride") {
            return Err(invalid(format!("unsupported media field: {name}")));
        }
        let launcher = match patch.get("launcherOverride") {
            None => return Err(invalid("no supported media updates provided")),
            Some(Value::Null) => None,
            Some(Value::String(id)) if id.trim().is_empty() => {
                return Err(invalid(
                    "media.launcherOverride cannot be empty; use null to clear",
                ));
            }
            Some(Value::String(id)) => Some(id.trim()),
            Some(other) => {
                let why = mismatch(other, "string");
                return Err(invalid(format!(
                    "media.launcherOverride must be a string or null: {why}"
                )));
            }
        };
        let file = self.referenced(&params.value)?;
        if let Some(id) = launcher {
            let system = self
                .catalog()
                .system_of(&self.catalog().files[file])
                .id
                .clone();
            let launcher = &self
                .launcher(id)
                .ok_or_else(|| format!("launcher not found: {id}"))?
                .system
                .id;
            if *launcher != system {
                return Err(format!(
                    "launcher {launcher} does not support system {system}"
                ));
            }
            self.database.launcher_overrides.insert(file, system);
        } else {
            self.database.launcher_overrides.remove(&file);
        }
        answer(self.metadata(file))
    }

    /// No file has artwork, so this only chooses among refusals.
    pub(in crate::backend::zaparoo::device) fn read_image(&mut self, params: &Params) -> Handled {
        check_reference(&params.value).map_err(invalid)?;
        if params.texts("imageTypes").any(str::is_empty) {
            return Err(invalid("imageTypes entries must be non-empty"));
        }
        match (params.value["maxSize"].as_i64(), params.text("delivery")) {
            (Some(..=0 | 8193..), _) => Err(invalid("maxSize must be between 1 and 8192")),
            (None, "localPath") => {
                Err("media.image: localPath delivery requires a positive maxSize".into())
            }
            (_, "" | "inline" | "localPath") => {
                let file = &self.catalog().files[self.referenced(&params.value)?];
                Err(format!(
                    "no image found for media: system={:?} path={:?}",
                    self.catalog().system_of(file).id,
                    file.path
                ))
            }
            (_, delivery) => Err(format!("media.image: unsupported delivery {delivery:?}")),
        }
    }

    pub(in crate::backend::zaparoo::device) fn parse_title(&mut self, params: &Params) -> Handled {
        answer(present(title(&slug::bare_title(library::stem(
            params.text("path"),
        )))))
    }

    pub(in crate::backend::zaparoo::device) fn update_tags(&mut self, params: &Params) -> Handled {
        let [adds, removes] = ["add", "remove"].map(|list| params.texts(list).next().is_some());
        if !adds && !removes {
            return Err(invalid("add or remove is required"));
        }
        check_reference(&params.value).map_err(invalid)?;
        for list in ["add", "remove"] {
            let refusal = |why| format!("invalid {list} tags: {why}");
            for tag in params.texts(list) {
                match tag.trim().chars().next() {
                    None => return Err(refusal("tag cannot be empty".into())),
                    Some('+' | '-' | '~') => {
                        return Err(refusal(format!(
                            "tag operators are not allowed for mutation: {tag:?}"
                        )));
                    }
                    Some(_) => {}
                }
            }
            let tags = TagFilter::parse_all(params.texts(list))
                .map_err(|why| refusal(format!("failed to parse tag filters: {why}")))?;
            if !tags.iter().all(TagFilter::is_favorite) {
                return Err(refusal("only user:favorite can be mutated".into()));
            }
        }
        let file = self.referenced(&params.value)?;
        if adds {
            self.database.favorites.insert(file);
        } else {
            self.database.favorites.remove(&file);
        }
        answer(json!({ "tags": self.tags_of(file) }))
    }

    pub(in crate::backend::zaparoo::device) fn list_tags(&mut self, params: &Params) -> Handled {
        let catalog = self.catalog();
        let files = catalog.page_by_id(
            &Filter {
                systems: self.systems(params)?,
                ..self.no_filter()
            },
            0,
            usize::MAX,
        );
        let mut counts = BTreeMap::<_, i64>::new();
        for file in files {
            let extension = Some(library::extension(&catalog.files[file].path).to_lowercase())
                .filter(|tag| !tag.is_empty());
            let favorite = self
                .database
                .favorites
                .contains(&file)
                .then(|| ("user", "favorite".to_owned()));
            extension
                .map(|tag| ("extension", tag))
                .into_iter()
                .chain(favorite)
                .for_each(|tag| *counts.entry(tag).or_default() += 1);
        }
        let mut tags: Vec<_> = counts.into_iter().collect();
        tags.sort_by_key(|&((kind, _), count)| (kind, -count));
        answer(
            json!({ "tags": tags.into_iter().map(|((kind, tag), count)| json!({ "tag": tag, "type": kind, "count": count })).collect::<Value>() }),
        )
    }

    pub(in crate::backend::zaparoo::device) fn list_systems(&mut self, params: &Params) -> Handled {
        let (catalog, filter) = (self.catalog(), self.filter(params)?);
        let mut counts = vec![0; catalog.shelves.len()];
        // Core counts each file twice unless tags are given.
        let weight = if filter.tags.is_empty() { 2 } else { 1 };
        catalog
            .page_by_id(&filter, 0, usize::MAX)
            .into_iter()
            .for_each(|file| counts[catalog.files[file].shelf] += weight);
        let systems = catalog
            .shelves
            .iter()
            .zip(counts)
            .filter(|(_, count)| *count > 0);
        answer(
            json!({ "systems": systems.map(|(shelf, count)| shelf.system.json(Some(count))).collect::<Value>() }),
        )
    }

    pub(in crate::backend::zaparoo::device) fn list_launchers(&mut self, _: &Params) -> Handled {
        let launcher = |Shelf { system, .. }: &Shelf| json!({ "id": system.id, "systemId": system.id, "systemName": system.name, "available": true });
        answer(
            json!({ "launchers": self.catalog().shelves.iter().map(launcher).collect::<Value>() }),
        )
    }
}
