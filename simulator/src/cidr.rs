//! Ranges of IP addresses.

use std::net::IpAddr;

/// An address, or a CIDR range.
pub(crate) struct Range {
    base: IpAddr,
    prefix: u32,
}

fn bits(ip: IpAddr) -> (u128, u32) {
    match ip {
        IpAddr::V4(ip) => (ip.to_bits().into(), 32),
        IpAddr::V6(ip) => (ip.to_bits(), 128),
    }
}

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        let (base, prefix) = text
            .split_once('/')
            .map_or((text, None), |(base, prefix)| (base, Some(prefix)));
        let base = base.parse().ok()?;
        let (_, width) = bits(base);
        let prefix = prefix.map_or(Some(width), |prefix| prefix.parse().ok())?;
        (prefix <= width).then_some(Self { base, prefix })
    }

    pub fn contains(&self, ip: IpAddr) -> bool {
        let ((base, width), (ip, ip_width)) = (bits(self.base), bits(ip));
        width == ip_width && (base ^ ip).checked_shr(width - self.prefix).unwrap_or(0) == 0
    }
}
