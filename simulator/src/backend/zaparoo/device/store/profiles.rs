//! The people who use a device, and which of them is at it.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Collection, Row};
use crate::backend::zaparoo::{
    device::{Device, answer},
    go_json::{present, without},
    rpc::{Access, Handled, Params, duration},
};

const LOCK_WINDOW: Duration = Duration::from_secs(60);
const WRONG_PINS_TO_LOCK: usize = 5;
const WORDS: [&str; 16] = [
    "acorn", "banjo", "cedar", "daisy", "ember", "fable", "grape", "heron", "igloo", "jelly",
    "koala", "lemon", "maple", "noble", "olive", "pearl",
];

#[derive(Clone, Default)]
struct Profile {
    id: String,
    name: String,
    admin: bool,
    switch_id: String,
    pin: Option<String>,
    limits_enabled: Option<bool>,
    daily_limit: Option<String>,
    session_limit: Option<String>,
    created_at: i64,
    updated_at: i64,
    used_at: Option<i64>,
    wrong_pins: Vec<Instant>,
}

impl Row for Profile {
    const NOUN: &str = "profile";

    fn key(&self) -> String {
        self.id.clone()
    }
}

fn check_limits(params: &Params) -> Result<(), String> {
    for limit in ["dailyLimit", "sessionLimit"].map(|name| params.text(name)) {
        if duration::parse(limit).is_some_and(|span| span.is_negative()) {
            return Err(format!(
                "invalid limit duration {limit:?}: must not be negative"
            ));
        }
    }
    Ok(())
}

impl Profile {
    fn json(&self) -> Value {
        present(json!({
            "limitsEnabled": self.limits_enabled, "dailyLimit": self.daily_limit, "sessionLimit": self.session_limit,
            "lastUsedAt": self.used_at, "profileId": self.id, "name": self.name, "role": if self.admin { "admin" } else { "member" },
            "switchId": self.switch_id, "createdAt": self.created_at, "lastUpdatedAt": self.updated_at, "hasPin": self.pin.is_some(),
        }))
    }

    fn summary(&self) -> Value {
        without(
            self.json(),
            &["lastUsedAt", "switchId", "createdAt", "lastUpdatedAt"],
        )
    }

    fn update(&mut self, params: &Params) {
        let given = |name| params.given_text(name).map(str::to_owned);
        if params.flag("clearLimits") {
            (self.limits_enabled, self.daily_limit, self.session_limit) = (None, None, None);
        }
        self.name = given("name").unwrap_or(self.name.clone());
        self.admin = given("role").map_or(self.admin, |role| role == "admin");
        self.pin = given("pin")
            .or(self.pin.take())
            .filter(|_| !params.flag("clearPin"));
        self.limits_enabled = params.value["limitsEnabled"]
            .as_bool()
            .or(self.limits_enabled);
        self.daily_limit = given("dailyLimit").or(self.daily_limit.take());
        self.session_limit = given("sessionLimit").or(self.session_limit.take());
        self.updated_at = Timestamp::now().as_second();
    }

    fn check(&self) -> Result<(), &'static str> {
        match &self.pin {
            None if self.admin => Err("admin profiles require a PIN"),
            Some(pin) if !pin.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err("PIN must be 4 to 8 digits")
            }
            _ => Ok(()),
        }
    }

    fn unlock(&mut self, pin: &str, now: Instant) -> Result<(), &'static str> {
        self.wrong_pins.retain(|tried| now < *tried + LOCK_WINDOW);
        match &self.pin {
            None => Ok(()),
            Some(_) if pin.is_empty() => Err("profile requires a PIN"),
            Some(_) if self.wrong_pins.len() >= WRONG_PINS_TO_LOCK => {
                Err("too many PIN attempts, try again later")
            }
            Some(right) if right == pin => {
                self.wrong_pins.clear();
                Ok(())
            }
            Some(_) => {
                self.wrong_pins.push(now);
                Err("incorrect PIN")
            }
        }
    }
}

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Profiles {
    all: Collection<Profile>,
    active: Option<String>,
    /// Counts through the switch ids, so that none comes twice.
    switch_ids: usize,
}

impl Profiles {
    pub fn is_in_use(&self) -> bool {
        self.active.is_some()
    }

    fn new_switch_id(&mut self) -> String {
        self.switch_ids += 1;
        let number = self.switch_ids * 2731;
        [256, 16, 1]
            .map(|place| WORDS[number / place % WORDS.len()])
            .join("-")
    }

    fn get(&mut self, id: &str) -> Result<&mut Profile, String> {
        self.all
            .find(id)
            .ok_or_else(|| format!("failed to get profile: profile not found: ProfileID={id}"))
    }

    fn active_summary(&mut self) -> Value {
        self.active
            .as_ref()
            .and_then(|id| self.all.find(id))
            .map_or(Value::Null, |profile| profile.summary())
    }

    /// The profile that the params name and unlock, if they name one.
    fn authorised(
        &mut self,
        params: &Params,
        now: Instant,
    ) -> Result<Option<&mut Profile>, String> {
        match (params.text("profileId"), params.text("switchId")) {
            ("", "") => Ok(None),
            (id, "") => {
                let profile = self.get(id)?;
                profile.unlock(params.text("pin"), now)?;
                Ok(Some(profile))
            }
            ("", id) => {
                let profile = self
                    .all
                    .rows
                    .iter_mut()
                    .find(|profile| profile.switch_id == id);
                profile.map(Some).ok_or_else(|| {
                    format!("failed to get profile by switch ID: profile not found: SwitchID={id}")
                })
            }
            _ => Err("provide exactly one of profileId or switchId".into()),
        }
    }
}

impl Device {
    fn announce_profile(&mut self) -> Value {
        let profile = self.profiles.active_summary();
        self.notify("profiles.active", json!({ "profile": profile }));
        profile
    }

    pub(in crate::backend::zaparoo::device) fn list_profiles(
        &mut self,
        params: &Params,
    ) -> Handled {
        let hidden: &[_] = if params.caller.may(Access::Manager) {
            &[]
        } else {
            &["switchId"]
        };
        answer(
            json!({ "profiles": self.profiles.all.rows.iter().map(|profile| without(profile.json(), hidden)).collect::<Value>() }),
        )
    }

    pub(in crate::backend::zaparoo::device) fn add_profile(&mut self, params: &Params) -> Handled {
        check_limits(params)?;
        let mut profile = Profile {
            id: Uuid::new_v4().to_string(),
            switch_id: self.profiles.new_switch_id(),
            ..Profile::default()
        };
        profile.update(params);
        profile.created_at = profile.updated_at;
        profile.admin |= self.profiles.all.rows.is_empty();
        profile.check()?;
        answer(self.profiles.all.add(profile).json())
    }

    pub(in crate::backend::zaparoo::device) fn update_profile(
        &mut self,
        params: &Params,
    ) -> Handled {
        check_limits(params)?;
        let id = params.text("profileId");
        let mut profile = self.profiles.get(id)?.clone();
        profile.update(params);
        profile.check()?;
        if !profile.admin && self.profiles.all.is_only(id, |profile| profile.admin) {
            return Err("failed to update profile: cannot remove the last admin profile".into());
        }
        if params.flag("regenerateSwitchId") {
            profile.switch_id = self.profiles.new_switch_id();
        }
        let result = profile.json();
        *self.profiles.get(id)? = profile;
        if self.profiles.active.as_deref() == Some(id) {
            self.announce_profile();
        }
        answer(result)
    }

    pub(in crate::backend::zaparoo::device) fn delete_profile(
        &mut self,
        params: &Params,
    ) -> Handled {
        let id = params.text("profileId");
        if self.profiles.all.is_only(id, |profile| profile.admin) {
            return Err("failed to delete profile: cannot remove the last admin profile".into());
        }
        let deleted = self.profiles.all.delete(id)?;
        if self
            .profiles
            .active
            .take_if(|active| active == id)
            .is_some()
        {
            self.announce_profile();
        }
        Ok(deleted)
    }

    pub(in crate::backend::zaparoo::device) fn active_profile(&mut self, _: &Params) -> Handled {
        answer(self.profiles.active_summary())
    }

    pub(in crate::backend::zaparoo::device) fn switch_profile(
        &mut self,
        params: &Params,
    ) -> Handled {
        let chosen = self.profiles.authorised(params, self.now)?.map(|profile| {
            profile.used_at = Some(Timestamp::now().as_second());
            profile.id.clone()
        });
        let earlier = std::mem::replace(&mut self.profiles.active, chosen);
        answer(if earlier.is_some() || self.profiles.is_in_use() {
            self.announce_profile()
        } else {
            Value::Null
        })
    }

    pub(in crate::backend::zaparoo::device) fn verify_profile(
        &mut self,
        params: &Params,
    ) -> Handled {
        let profile = self
            .profiles
            .authorised(params, self.now)?
            .ok_or("either profileId or switchId is required")?;
        answer(without(
            profile.summary(),
            &["limitsEnabled", "dailyLimit", "sessionLimit"],
        ))
    }
}
