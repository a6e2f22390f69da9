//! Applies the keys of a script that describe the device.

use regex::Regex;

use super::{Device, access::whole_match, media::MediaDatabase};
use crate::{Role, Script, backend::zaparoo::library::Catalog, cidr::Range};

fn ranges(script: &Script) -> Result<Vec<Range>, String> {
    let parse = |text: &String| {
        Range::parse(text)
            .ok_or_else(|| format!("allowed-ips: {text:?} is not an address or a CIDR range"))
    };
    script.allowed_ips.iter().flatten().map(parse).collect()
}

fn run_patterns(script: &Script) -> Result<Vec<Regex>, String> {
    let patterns = script.allow_run.iter().flatten();
    patterns.map(|pattern| whole_match(pattern)).collect()
}

/// Checks the free text of a script, which loading cannot, as it may still hold placeholders then.
pub(crate) fn check(script: &Script) -> Result<(), String> {
    ranges(script)?;
    run_patterns(script)?;
    match &script.pin {
        Some(pin) if pin.len() != 6 || !pin.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(format!("pin: {pin:?} is not six digits"))
        }
        _ => Ok(()),
    }
}

impl Device {
    /// Follows a change that has passed `check`, after which the whole is `script`.
    pub fn configure(&mut self, script: &Script, change: &Script) {
        if change.allowed_ips.is_some() {
            self.gate.ranges = ranges(change).unwrap_or_default();
        }
        if change.allow_run.is_some() {
            self.gate.allow_run = run_patterns(change).unwrap_or_default();
        }
        // Core 2.23 on Linux asks for encryption unless it is told not to.
        let is_later = |script: &Script| script.profile == Some(crate::Profile::V2_23);
        let by_default = (is_later(script) != is_later(&self.script))
            .then(|| script.encryption.unwrap_or(is_later(script)));
        if let Some(encryption) = change.encryption.or(by_default) {
            self.settings.set("encryption", encryption.into());
        }
        if let Some(pin) = &change.pin {
            let role = script.pin_role.unwrap_or(Role::Admin);
            if role == Role::Member {
                self.ensure_admin();
            }
            self.offer_pin(pin.clone(), role);
        }
        if change.library.is_some() || change.seed.is_some() {
            self.database = MediaDatabase::default();
        }
        let was_connected = self.script.reader.unwrap_or_default();
        if let Some(connected) = change
            .reader
            .filter(|connected| *connected != was_connected)
        {
            self.announce_reader(connected);
        }
        self.script = script.clone();
        if change.library.as_ref().is_some_and(Catalog::is_large) {
            // Built now, so that no client's first search waits for it.
            self.catalog();
        }
    }
}
