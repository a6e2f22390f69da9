//! Core's methods and canned answers, read from `core/*.json` on first use.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::{sample, shape::Shape};
use crate::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Lane {
    High,
    Input,
    Normal,
    Low,
    Run,
}

/// Who may call a method.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Access {
    Anyone,
    /// Also a client that Core 2.23 does not let in.
    Bootstrap,
    Local,
    #[serde(alias = "authenticated", alias = "unknown")]
    #[serde(alias = "capability:input", alias = "capability:screenshot")]
    LocalOrPaired,
    #[serde(
        alias = "capability:update.apply",
        alias = "capability:playtime.extend",
        alias = "kiosk-admin"
    )]
    #[serde(
        alias = "capability:device.power",
        alias = "capability:device.bluetooth"
    )]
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
    #[serde(default = "denial")]
    pub denied_message: &'static str,
    deprecated_alias_of: Option<&'static str>,
    pub(super) params_presence: Presence,
    #[serde(default = "missing_params")]
    pub(super) missing_params_message: &'static str,
    #[serde(borrow)]
    params: &'static RawValue,
    #[serde(skip)]
    shape: OnceLock<Shape>,
    #[serde(borrow)]
    result: &'static RawValue,
    #[serde(skip)]
    result_schema: OnceLock<Value>,
    /// `new` or `changed`, for an entry of Core 2.23.
    pub change: Option<&'static str>,
}

pub(crate) fn denial() -> &'static str {
    "client role does not permit this method"
}

fn missing_params() -> &'static str {
    "invalid params: missing params"
}

impl Method {
    pub fn result_schema(&self) -> &Value {
        (self.result_schema)
            .get_or_init(|| serde_json::from_str(self.result.get()).unwrap_or_default())
    }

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
struct Notifications {
    notifications: Vec<Value>,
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
    notifications: HashMap<String, Value>,
    /// The settings of a fresh device.
    pub settings: Map<String, Value>,
    #[serde(rename = "settingsAddedBy2.23")]
    pub later_settings: Map<String, Value>,
    /// The members of each method's params and result that release 2.16.1 lacks.
    #[serde(rename = "addedAfter2.16.1")]
    pub added_later: HashMap<String, Vec<String>>,
}

pub(crate) fn embedded<T: Deserialize<'static>>(path: &str) -> T {
    let text = clivet_schemas::get(path).expect("Core's tables are embedded");
    serde_json::from_str(text).expect("Core's tables are valid")
}

pub(crate) static CANNED: LazyLock<Canned> = LazyLock::new(|| embedded("core/canned.json"));

const LATER_FILE: &str = "core/methods-2.23.json";

type Table = LazyLock<HashMap<&'static str, Method>>;

static METHODS: Table = LazyLock::new(|| table("core/methods.json"));
/// The methods that are new or changed in Core 2.23.
static LATER_METHODS: Table = LazyLock::new(|| table(LATER_FILE));

fn table(path: &str) -> HashMap<&'static str, Method> {
    let File { methods } = embedded(path);
    let named = methods.into_iter().map(|method| (method.name, method));
    named.collect()
}

/// The method that a name in any case stands for; for an old name, its successor.
pub(crate) fn find(name: &str, profile: Profile) -> Option<&'static Method> {
    let exact = |name: &str| {
        let later = (profile == Profile::V2_23).then(|| LATER_METHODS.get(name));
        later.flatten().or_else(|| METHODS.get(name))
    };
    let method = exact(name).or_else(|| exact(&name.to_lowercase()))?;
    (method.deprecated_alias_of).map_or(Some(method), |successor| find(successor, profile))
}

/// The method of that name in any version of Core.
pub(crate) fn find_in_any(name: &str) -> Option<&'static Method> {
    find(name, Profile::Main).or_else(|| find(name, Profile::V2_23))
}

/// Params that a client may expect of a notification. None for one that no Core sends.
pub(crate) fn typical_params(name: &str) -> Option<Value> {
    CANNED.notifications.get(name).cloned().or_else(|| {
        static LATER: LazyLock<Notifications> = LazyLock::new(|| embedded(LATER_FILE));
        let known = LATER
            .notifications
            .iter()
            .find(|known| known["name"] == name)?;
        Some(sample::empty(&known["params"]))
    })
}

/// Nothing says that a method which no Core has is harmless, so it counts as a write.
pub(crate) fn writes(method: Option<&Method>) -> bool {
    method.is_none_or(|method| method.effect == "write")
}
