//! `media.search`, and the cursors and listings that other methods share with it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Json,
    backend::zaparoo::{
        device::{Device, answer},
        go_json::{present, without},
        library::{Filter, Sort, extension, slug},
        rpc::{Answer, Handled, Params},
    },
    json::push_escaped,
};

/// "After this row", in a list of any kind.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Cursor {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort_value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u8>,
    pub last_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_files: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_dirs: Option<usize>,
}

impl Cursor {
    pub fn after((key, last_id): (&str, i64)) -> Self {
        Self {
            sort_value: Some(key.into()),
            last_id,
            ..Self::default()
        }
    }

    pub fn of(params: &Params) -> Result<Option<Self>, String> {
        let Some(text) = params.given_text("cursor").filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let json = BASE64_STANDARD.decode(text).map_err(|_| {
            let at = text.find(|character: char| {
                !character.is_ascii_alphanumeric() && !"+/".contains(character)
            });
            format!(
                "invalid cursor: invalid cursor format: illegal base64 data at input byte {}",
                at.unwrap_or(text.len() / 4 * 4)
            )
        })?;
        serde_json::from_slice(&json)
            .map(Some)
            .map_err(|error| format!("invalid cursor: invalid cursor data: {error}"))
    }

    pub fn row(&self) -> (&str, i64) {
        (self.sort_value.as_deref().unwrap_or_default(), self.last_id)
    }

    pub fn text(&self) -> String {
        let mut json = String::new();
        push_escaped(&mut json, Json::of(self).text());
        BASE64_STANDARD.encode(json)
    }
}

/// Cuts `rows` down to a page, and describes that page unless it is empty.
pub(super) fn paginate<T>(
    rows: &mut Vec<T>,
    size: usize,
    cursor: impl FnOnce(&T) -> Cursor,
) -> Option<Value> {
    let more = rows.len() > size;
    rows.truncate(size);
    let last = rows.last()?;
    Some(present(
        json!({ "nextCursor": more.then(|| cursor(last).text()), "hasNextPage": more, "pageSize": size }),
    ))
}

impl Device {
    pub(super) fn tags_of(&self, file: usize) -> Value {
        let extension = extension(&self.catalog().files[file].path).to_lowercase();
        let extension =
            (!extension.is_empty()).then(|| json!({ "tag": extension, "type": "extension" }));
        let favorite = self
            .database
            .favorites
            .contains(&file)
            .then(|| json!({ "tag": "favorite", "type": "user" }));
        extension.into_iter().chain(favorite).collect()
    }

    pub(super) fn listing(&self, index: usize) -> Value {
        let catalog = self.catalog();
        let file = &catalog.files[index];
        let system = catalog.system_of(file);
        present(json!({
            "relativePath": catalog.relative_path(&system.id, &file.path), "system": system.json(None), "name": file.name, "path": file.path,
            "zapScript": format!("@{}/{}", system.id, file.name), "tags": self.tags_of(index), "mediaId": index + 1, "hasCover": false,
        }))
    }

    pub(in crate::backend::zaparoo::device) fn search(&mut self, params: &Params) -> Handled {
        let (catalog, size) = (self.catalog(), params.count("maxResults", 100));
        let (cursor, sort_name) = (Cursor::of(params)?, params.given_text("sort"));
        match (
            cursor.as_ref().map(|cursor| cursor.sort.as_deref()),
            sort_name,
        ) {
            (Some(Some(_)), None) => {
                return Err("invalid cursor: cursor requires matching search sort".into());
            }
            (Some(theirs), Some(ours)) if theirs != sort_name => {
                return Err(format!(
                    "invalid cursor: cursor does not match search sort {ours:?}"
                ));
            }
            _ => {}
        }
        let filter = Filter {
            words: slug::query(params.text("query")),
            marks: slug::marks(params.text("query")),
            folder: params.text("pathPrefix"),
            ..self.filter(params)?
        };
        let sort = Sort::named(params.text("sort"));
        let mut files = match sort {
            Some(sort) => {
                catalog.page_in_order(&filter, sort, cursor.as_ref().map(Cursor::row), size + 1)
            }
            None => catalog.page_by_id(
                &filter,
                cursor.map_or(0, |cursor| cursor.last_id.max(0) as usize),
                size + 1,
            ),
        };
        let pagination = paginate(&mut files, size, |&file| match sort {
            Some(sort) => Cursor {
                sort: sort_name.map(str::to_owned),
                version: Some(2),
                ..Cursor::after(catalog.row(file, sort))
            },
            None => Cursor {
                last_id: file as i64 + 1,
                ..Cursor::default()
            },
        });
        let usual = |file: usize| {
            catalog.files[file]
                .listing
                .get_or_init(|| Json::of(&self.listing(file)))
                .clone()
        };
        let results = files.into_iter().map(|file| {
            if self.database.favorites.contains(&file) {
                Json::of(&self.listing(file))
            } else {
                usual(file)
            }
        });
        let results: Vec<_> = results.collect();
        Ok(Answer::Now(Json::of(&Page {
            pagination,
            total: results.len(),
            results,
        })))
    }

    pub(in crate::backend::zaparoo::device) fn look_up_title(
        &mut self,
        params: &Params,
    ) -> Handled {
        let system = self.system(params.text("system"), params)?;
        let found = self
            .catalog()
            .find_title(&system.id, params.text("name"))
            .map(|file| {
                let mut found = without(self.listing(file), &["hasCover"]);
                found["confidence"] = 1.into();
                found
            });
        answer(json!({ "match": found }))
    }
}

/// Its results are JSON text already, so a page costs little more than copying them.
#[derive(Serialize)]
struct Page {
    #[serde(skip_serializing_if = "Option::is_none")]
    pagination: Option<Value>,
    results: Vec<Json>,
    total: usize,
}
