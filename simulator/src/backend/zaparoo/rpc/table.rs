//! Core's methods and canned answers, read from `core/*.json` on first use.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::shape::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Lane {
    High,
    Input,
    Normal,
    Low,
}

/// Who may call a method.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Access {
    Anyone,
    Local,
    LocalOrPaired,
    #[serde(alias = "capability:update.apply")]
    LocalOrPairedAdmin,
    /// Everyone but a remote paired member.
    #[serde(
        rename = "capability:settings.write",
        alias = "capability:profiles.manage"
    )]
    Manager,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Presence {
    Ignored,
    Optional,
    Required,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Method {
    pub name: &'static str,
    effect: &'static str,
    pub lane: Lane,
    pub access: Access,
    #[serde(default)]
    pub denied_message: &'static str,
    deprecated_alias_of: Option<&'static str>,
    pub(super) params_presence: Presence,
    #[serde(default)]
    pub(super) missing_params_message: &'static str,
    #[serde(borrow)]
    params: &'static RawValue,
    #[serde(skip)]
    shape: OnceLock<Shape>,
}

impl Method {
    pub(super) fn shape(&self) -> &Shape {
        self.shape
            .get_or_init(|| Shape::of(&serde_json::from_str(self.params.get()).unwrap_or_default()))
    }
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct File {
    methods: Vec<Method>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CannedAnswer {
    Result(Value),
    Error(String),
}

#[derive(Deserialize)]
pub(crate) struct Canned {
    pub methods: HashMap<String, CannedAnswer>,
    /// Typical params for each notification.
    pub notifications: HashMap<String, Value>,
    /// The settings of a fresh device.
    pub settings: Map<String, Value>,
    /// The members of each method's params and result that release 2.16.1 lacks.
    #[serde(rename = "addedAfter2.16.1")]
    pub added_later: HashMap<String, Vec<String>>,
}

pub(crate) fn embedded<T: Deserialize<'static>>(path: &str) -> T {
    let text = clivet_schemas::get(path).expect("Core's tables are embedded");
    serde_json::from_str(text).expect("Core's tables are valid")
}

pub(crate) static CANNED: LazyLock<Canned> = LazyLock::new(|| embedded("core/canned.json"));

static METHODS: LazyLock<HashMap<&str, Method>> = LazyLock::new(|| {
    let File { methods } = embedded("core/methods.json");
    methods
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
