//! Core's methods, read from `core/methods.json` on first use.

use std::{collections::HashMap, sync::LazyLock};

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Lane {
    High,
    Input,
    Normal,
    Low,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Method {
    pub name: &'static str,
    effect: &'static str,
    pub lane: Lane,
    deprecated_alias_of: Option<&'static str>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct File {
    methods: Vec<Method>,
}

static METHODS: LazyLock<HashMap<&str, Method>> = LazyLock::new(|| {
    let text = clivet_schemas::get("core/methods.json").expect("the method table is embedded");
    let file: File = serde_json::from_str(text).expect("the method table is valid");
    file.methods
        .into_iter()
        .map(|method| (method.name, method))
        .collect()
});

/// The method that a name in any case stands for; for an old name, its successor.
pub(crate) fn find(name: &str) -> Option<&'static Method> {
    let method = METHODS
        .get(name)
        .or_else(|| METHODS.get(&*name.to_lowercase()))?;
    method.deprecated_alias_of.map_or(Some(method), find)
}

/// Nothing says that a method which Core lacks is harmless, so it counts as a write.
pub(crate) fn writes(method: Option<&Method>) -> bool {
    method.is_none_or(|method| method.effect == "write")
}
