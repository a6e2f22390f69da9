//! Applies a script, or a change to it.

use super::{
    Device,
    access::{Range, whole_match},
    media::Holdings,
};
use crate::{
    Role, Script,
    faults::{RequestPattern, Rules},
    library::Catalog,
};

fn parse_all<T>(
    texts: &Option<Vec<String>>,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<Vec<T>>, String> {
    texts
        .as_ref()
        .map(|texts| texts.iter().map(|text| parse(text)).collect())
        .transpose()
}

/// Checks the free text of a script, which loading cannot, as it may still hold placeholders then.
fn check_texts(script: &Script) -> Result<(), String> {
    let tables = script
        .fault
        .iter()
        .map(|fault| &fault.headers)
        .chain(script.route.iter().map(|route| &route.headers));
    for table in tables.flatten() {
        table.to_map()?;
    }
    for route in &script.route {
        RequestPattern::check(route.host.as_deref(), Some(&route.path))?;
    }
    if let Some(pin) = script
        .pin
        .as_ref()
        .filter(|pin| pin.len() != 6 || !pin.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Err(format!("pin: {pin:?} is not six digits"));
    }
    let reachable = |text: &str| {
        text.starts_with("unix:")
            || text
                .rsplit_once(':')
                .is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
    };
    match &script.upstream {
        Some(upstream) if !reachable(upstream) => Err(format!(
            "upstream: {upstream:?} is neither HOST:PORT nor unix:PATH"
        )),
        _ => Ok(()),
    }
}

impl Device {
    /// Takes over the keys that `change` gives. A refused change alters nothing.
    pub fn change(&mut self, change: Script) -> Result<(), String> {
        change.check()?;
        check_texts(&change)?;
        let ranges = parse_all(&change.allowed_ips, Range::parse)?;
        let allow_run = parse_all(&change.allow_run, whole_match)?;
        if let Some(ranges) = ranges {
            self.gate.ranges = ranges;
        }
        if let Some(allow_run) = allow_run {
            self.gate.allow_run = allow_run;
        }
        let seed = change.seed.or(self.script.seed).unwrap_or_default();
        if !change.fault.is_empty() || change.cleared.contains(&"fault") {
            self.missed.extend(self.rules.unfired());
            self.rules = Rules::new(&change.fault, seed);
        }
        if !change.emit.is_empty() || change.cleared.contains(&"emit") {
            self.missed.extend(self.emits.unfired());
            self.emits.replace(&change.emit);
            self.start_emits();
        }
        self.adopt_state(&change);
        let large = change.library.as_ref().is_some_and(Catalog::is_large);
        self.script.merge(change);
        if large {
            // Built now, so that no client's first search waits for it.
            self.catalog();
        }
        let globs = self.script.route.iter().map(crate::Route::pattern);
        self.routes = globs.collect();
        Ok(())
    }

    /// Swaps in a whole script. A key that has not changed does not reset the state it once set.
    pub fn replace(&mut self, script: Script) -> Result<(), String> {
        fn changed<T: Clone + Default + PartialEq>(old: &Option<T>, new: &Option<T>) -> Option<T> {
            (old != new).then(|| new.clone().unwrap_or_default())
        }
        let old = &self.script;
        self.change(Script {
            encryption: changed(&old.encryption, &script.encryption),
            allowed_ips: changed(&old.allowed_ips, &script.allowed_ips),
            allow_run: changed(&old.allow_run, &script.allow_run),
            library: changed(&old.library, &script.library),
            seed: changed(&old.seed, &script.seed),
            reader: changed(&old.reader, &script.reader),
            pin: script.pin.clone().filter(|_| old.pin != script.pin),
            pin_role: script.pin_role.or(Some(Role::Admin)),
            cleared: vec!["fault", "emit", "route"],
            ..script.clone()
        })?;
        self.script = script;
        Ok(())
    }

    /// Applies the keys that set a state which clients can change too.
    fn adopt_state(&mut self, change: &Script) {
        if let Some(encryption) = change.encryption {
            self.settings.set("encryption", encryption.into());
        }
        if let Some(pin) = &change.pin {
            let role = change
                .pin_role
                .or(self.script.pin_role)
                .unwrap_or(Role::Admin);
            if role == Role::Member {
                self.ensure_admin();
            }
            self.offer_pin(pin.clone(), role);
        }
        if change.library.is_some() || change.seed.is_some() {
            self.holdings = Holdings::default();
        }
        if let Some(connected) = change
            .reader
            .filter(|connected| *connected != self.script.reader.unwrap_or_default())
        {
            self.announce_reader(connected);
        }
    }
}
