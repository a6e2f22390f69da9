//! The systems that Core knows.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::backend::zaparoo::{go_json::present, rpc::embedded};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct System {
    pub id: String,
    pub name: String,
    category: Option<String>,
    release_date: Option<String>,
    manufacturer: Option<String>,
    /// The systems that have one are those of a generated library.
    pub extension: Option<String>,
    /// Core's aliases and slugs for it, without punctuation.
    aliases: Vec<String>,
}

pub(super) static KNOWN: LazyLock<Vec<System>> = LazyLock::new(|| embedded("core/systems.json"));

impl System {
    /// A known system, or one that a script's library makes up.
    pub(super) fn named(id: &str) -> Self {
        let known = KNOWN.iter().find(|system| system.id == id).cloned();
        known.unwrap_or_else(|| Self {
            id: id.into(),
            name: id.into(),
            ..Self::default()
        })
    }

    pub(super) fn answers_to(&self, spellings: &[String]) -> bool {
        let mut known = self.aliases.iter().chain([&self.id]);
        known.any(|known| {
            spellings
                .iter()
                .any(|name| known.eq_ignore_ascii_case(name))
        })
    }

    pub fn json(&self, media_count: Option<usize>) -> Value {
        present(json!({
            "releaseDate": self.release_date, "manufacturer": self.manufacturer, "mediaCount": media_count,
            "id": self.id, "name": self.name, "category": self.category,
        }))
    }
}
