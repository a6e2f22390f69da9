//! The device's settings.

use serde_json::{Map, Value, json};

use crate::{
    Profile,
    backend::zaparoo::{
        device::{Device, answer, done},
        go_json::{present, without},
        rpc::{Access, CANNED, Handled, Params},
    },
};

/// The settings that only a local client or a paired admin sees and changes.
const ONLINE: [&str; 8] = [
    "remoteControlEnabled",
    "librarySyncEnabled",
    "onlineBaseUrl",
    "backupRemoteAutoBackup",
    "backupRemoteEnabled",
    "playtimeSyncEnabled",
    "backupRemoteSchedule",
    "backupRemoteBaseUrl",
];

/// The settings that differ from a fresh device's.
#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Settings {
    changed: Map<String, Value>,
}

impl Settings {
    pub fn get(&self, name: &str) -> &Value {
        let fresh = || {
            CANNED
                .settings
                .get(name)
                .or(CANNED.later_settings.get(name))
        };
        self.changed
            .get(name)
            .or_else(fresh)
            .unwrap_or(&Value::Null)
    }

    /// A setting as it takes effect. The guard's delay must end before its timeout does.
    pub fn effective(&self, name: &str) -> Value {
        let seconds = |name| self.get(name).as_f64().unwrap_or_default();
        match name {
            "launchGuardDelay" if seconds(name) >= seconds("launchGuardTimeout") => {
                stored(name, &(seconds("launchGuardTimeout").max(0.0) / 2.0).into())
            }
            _ => self.get(name).clone(),
        }
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name) == true
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.changed.insert(name.into(), value);
    }
}

/// A setting as Core gives it back.
fn stored(name: &str, value: &Value) -> Value {
    let each = |item: &dyn Fn(&Value) -> Value| {
        value
            .as_array()
            .into_iter()
            .flatten()
            .map(|given| present(item(given)))
            .collect()
    };
    let filled = |text: &Value| {
        text.as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    };
    match (name, value.as_f64()) {
        ("readersConnect", _) => each(&|reader| {
            let [driver, path] =
                ["driver", "path"].map(|name| reader[name].as_str().unwrap_or_default());
            json!({ "enabled": reader["enabled"], "driver": driver, "path": path, "idSource": filled(&reader["idSource"]) })
        }),
        ("systemDefaults", _) => each(
            &|default| json!({ "system": default["system"], "launcher": filled(&default["launcher"]), "beforeExit": filled(&default["beforeExit"]) }),
        ),
        ("launchGuardTimeout", Some(0.0)) => CANNED.settings[name].clone(),
        (_, Some(number)) if number.fract() == 0.0 => (number as i64).into(),
        _ => value.clone(),
    }
}

impl Device {
    pub(in crate::backend::zaparoo::device) fn requires_encryption(&self) -> bool {
        self.settings.is_on("encryption")
    }

    pub(in crate::backend::zaparoo::device) fn read_settings(
        &mut self,
        params: &Params,
    ) -> Handled {
        let is_later = self.profile() == Profile::V2_23;
        let later = CANNED.later_settings.keys().filter(|_| is_later);
        let settings = (CANNED.settings.keys().chain(later))
            .filter(|name| !is_later || *name != "backupRemoteBaseUrl")
            .map(|name| (name, self.settings.effective(name)))
            .collect();
        answer(without(
            settings,
            if params.caller.may(Access::LocalOrPairedAdmin) {
                &[]
            } else {
                &ONLINE
            },
        ))
    }

    pub(in crate::backend::zaparoo::device) fn update_settings(
        &mut self,
        params: &Params,
    ) -> Handled {
        if ONLINE.iter().any(|name| params.has(name))
            && !params.caller.may(Access::LocalOrPairedAdmin)
        {
            return Err("online settings require a local or admin client".into());
        }
        let checks = params.value["updateCheck"]
            .as_bool()
            .unwrap_or(self.settings.is_on("updateCheck"));
        if params.flag("updateInstall") && !checks {
            return Err(
                "installing updates automatically needs automatic update checking turned on".into(),
            );
        }
        for default in params.value["systemDefaults"]
            .as_array()
            .into_iter()
            .flatten()
        {
            if default["launcher"]
                .as_str()
                .is_some_and(|launcher| !launcher.is_empty() && self.launcher(launcher).is_none())
            {
                return Err(format!(
                    "unknown launcher {} for system {}",
                    default["launcher"], default["system"]
                ));
            }
        }
        for (name, value) in params.value.as_object().into_iter().flatten() {
            self.settings.set(name, stored(name, value));
        }
        if !checks {
            self.settings.set("updateInstall", false.into());
        }
        done()
    }

    fn version(&self) -> &'static str {
        match self.profile() {
            Profile::Main => "2.17.0-dev",
            Profile::V2_16_1 => "2.16.1",
            Profile::V2_23 => "2.23.1",
        }
    }

    pub fn health(&self) -> Value {
        let state = (self.profile() == Profile::V2_23).then_some("ready");
        present(json!({ "status": "ok", "state": state }))
    }

    pub(in crate::backend::zaparoo::device) fn read_health(&mut self, _: &Params) -> Handled {
        answer(self.health())
    }

    pub(in crate::backend::zaparoo::device) fn read_version(&mut self, _: &Params) -> Handled {
        answer(json!({ "version": self.version(), "platform": "linux" }))
    }

    pub(in crate::backend::zaparoo::device) fn check_update(&mut self, _: &Params) -> Handled {
        answer(json!({
            "currentVersion": self.version(), "channel": self.settings.get("updateChannel"), "eligibility": "development",
            "updateAvailable": false, "autoInstall": self.settings.get("updateInstall"),
        }))
    }
}
