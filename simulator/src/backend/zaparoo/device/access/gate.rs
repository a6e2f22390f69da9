//! Who gets in: the IP filter, API keys, `allow-run` and the rate limits.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use regex::Regex;

use crate::{
    Role,
    backend::zaparoo::{
        device::{Device, zapscript},
        rpc::Caller,
    },
    cidr::Range,
    net::Link,
};

/// The longest that release 2.16.1 holds a message for want of a token.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// The kinds of endpoint, by the checks in front of them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entrance {
    Socket,
    Plain,
    Run,
    Pairing,
}

pub(in crate::backend::zaparoo::device) fn whole_match(pattern: &str) -> Result<Regex, String> {
    Regex::new(&format!("^(?:{pattern})$"))
        .map_err(|_| format!("allow-run: {pattern:?} is not a regular expression"))
}

/// A token bucket for each address, kept as the time at which it is full again.
struct Buckets {
    size: u32,
    refill: Duration,
    full_at: HashMap<IpAddr, Instant>,
}

impl Buckets {
    fn new(size: u32, refill: Duration) -> Self {
        Self {
            size,
            refill,
            full_at: HashMap::new(),
        }
    }

    /// Takes a token if one is due within `patience`, and says how long until it is.
    fn take(&mut self, ip: IpAddr, now: Instant, patience: Duration) -> Option<Duration> {
        let full_at = self
            .full_at
            .get(&ip)
            .map_or(now, |&full_at| full_at.max(now))
            + self.refill;
        let wait = full_at.saturating_duration_since(now + self.refill * self.size);
        (wait <= patience).then(|| {
            self.full_at.insert(ip, full_at);
            wait
        })
    }
}

pub(in crate::backend::zaparoo::device) struct Gate {
    pub ranges: Vec<Range>,
    pub allow_run: Vec<Regex>,
    general: Buckets,
    pairing: Buckets,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            ranges: Vec::new(),
            allow_run: Vec::new(),
            general: Buckets::new(20, Duration::from_millis(600)),
            pairing: Buckets::new(1, Duration::from_secs(1)),
        }
    }
}

impl Device {
    pub(in crate::backend::zaparoo::device) fn is_local(&self, ip: IpAddr) -> bool {
        ip.is_loopback() && self.script.remote != Some(true)
    }

    pub fn caller(&self, link: &Link, role: Option<Role>) -> Caller {
        Caller {
            conn: link.id,
            ip: link.ip,
            local: self.is_local(link.ip),
            role,
            // With keys set, no client gets as far as a plaintext call without one.
            has_key: self.profile() == crate::Profile::V2_23 && self.has_keys(),
            is_rest: false,
        }
    }

    fn has_keys(&self) -> bool {
        (self.script.api_keys.as_ref()).is_some_and(|keys| !keys.is_empty())
    }

    /// Core 2.23 on Linux lets no remote client listen that has neither a key nor a pairing.
    pub fn is_stranger(&self, ip: IpAddr) -> bool {
        self.profile() == crate::Profile::V2_23 && !self.is_local(ip) && !self.has_keys()
    }

    pub fn must_encrypt(&self, ip: IpAddr) -> bool {
        !self.is_local(ip) && self.requires_encryption()
    }

    fn accepts_key(&self, key: Option<&str>) -> bool {
        let keys = self.script.api_keys.as_deref().unwrap_or_default();
        keys.is_empty() || keys.iter().any(|known| Some(&**known) == key)
    }

    /// Lets a request up to its endpoint, or gives the status and text of its refusal.
    pub fn admit(
        &mut self,
        ip: IpAddr,
        entrance: Entrance,
        key: Option<&str>,
    ) -> Result<(), (u16, &'static str)> {
        if self.is_local(ip) {
            return Ok(());
        }
        let filtered = entrance == Entrance::Plain
            || (entrance == Entrance::Run && self.gate.allow_run.is_empty());
        if filtered && self.gate.ranges.is_empty() {
            return Err((403, "remote access disabled for this transport"));
        }
        if filtered && !self.gate.ranges.iter().any(|range| range.contains(ip)) {
            return Err((403, "remote access denied"));
        }
        if matches!(entrance, Entrance::Plain | Entrance::Run) && !self.accepts_key(key) {
            return Err((
                401,
                if key.is_some() {
                    "Unauthorized: Invalid API key"
                } else {
                    "Unauthorized: API key required"
                },
            ));
        }
        let take = |buckets: &mut Buckets| {
            buckets
                .take(ip, self.now, Duration::ZERO)
                .ok_or((429, "Too Many Requests"))
        };
        take(&mut self.gate.general)?;
        if entrance == Entrance::Pairing {
            take(&mut self.gate.pairing)?;
        }
        Ok(())
    }

    /// With encryption on, pairing takes the place of API keys.
    pub fn admits_socket(&self, ip: IpAddr, key: Option<&str>) -> bool {
        self.is_local(ip) || self.requires_encryption() || self.accepts_key(key)
    }

    pub fn may_run(&self, ip: IpAddr, text: &str) -> bool {
        let allowed = |command: &str| {
            let command = zapscript::in_full(command);
            self.gate
                .allow_run
                .iter()
                .any(|pattern| pattern.is_match(&command))
        };
        self.is_local(ip)
            || (zapscript::split(text).next().is_some() && zapscript::split(text).all(allowed))
    }

    /// How long release 2.16.1 holds a message, or `None` if it closes the connection instead.
    pub fn pace_message(&mut self, link: &Link) -> Option<Duration> {
        if self.is_local(link.ip) {
            return Some(Duration::ZERO);
        }
        let wait = self.gate.general.take(link.ip, self.now, LONGEST_HOLD);
        if wait.is_none() {
            self.refuse(link.id, "too many messages".into());
        }
        wait
    }
}
