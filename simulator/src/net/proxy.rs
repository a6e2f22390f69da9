//! The user's own proxy, as the usual variables name it.

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq)]
pub(crate) struct Proxy {
    pub host: String,
    pub port: u16,
    /// The value of `Proxy-Authorization`.
    pub authorization: Option<String>,
}

/// Parts `HOST:PORT`, and takes the brackets off an IPv6 address.
pub(crate) fn split_port(authority: &str) -> (&str, Option<u16>) {
    let split = authority.rsplit_once(':');
    let (host, port) = split
        .filter(|(host, _)| !host.contains(':') || host.ends_with(']'))
        .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))))
        .unwrap_or((authority, None));
    (host.trim_matches(['[', ']']), port)
}

impl Proxy {
    /// The proxy for a host, if it has one. `variable` reads the environment.
    pub fn of(
        (host, port): (&str, u16),
        secure: bool,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, String> {
        let in_either_case = |name: &str| {
            let mut spellings = [name.to_lowercase(), name.into()].into_iter();
            spellings.find_map(|name| variable(&name).filter(|value| !value.is_empty()))
        };
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let exceptions = in_either_case("NO_PROXY").unwrap_or_default();
        if is_loopback
            || exceptions
                .split([',', ' '])
                .any(|it| covers(it, host, port))
        {
            return Ok(None);
        }
        let names = [
            if secure { "HTTPS_PROXY" } else { "HTTP_PROXY" },
            "ALL_PROXY",
        ];
        let set = names
            .into_iter()
            .find_map(|name| Some((name, in_either_case(name)?)));
        // The message leaves out the value, which may hold a password.
        set.map(|(name, url)| {
            Self::parse(&url).ok_or(format!(
                "{name} must name an http:// proxy; other kinds are not supported"
            ))
        })
        .transpose()
    }

    fn parse(url: &str) -> Option<Self> {
        let rest = match url.split_once("://") {
            Some((scheme, rest)) => scheme.eq_ignore_ascii_case("http").then_some(rest)?,
            None => url,
        };
        let (user, authority) = match rest.rsplit_once('@') {
            Some((user, authority)) => (Some(user), authority),
            None => (None, rest),
        };
        let (host, port) = split_port(authority.trim_end_matches('/'));
        let basic = |user| BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(user)));
        Some(Self {
            host: host.into(),
            port: port.unwrap_or(80),
            authorization: user.map(|user| format!("Basic {}", basic(user))),
        })
    }
}

/// Whether one item of `NO_PROXY` covers a host.
fn covers(item: &str, host: &str, port: u16) -> bool {
    if let Ok(ip) = host.parse()
        && let Some(range) = crate::cidr::Range::parse(item)
    {
        return range.contains(ip);
    }
    let (name, only_port) = split_port(item);
    let domain = name.trim_start_matches(['*', '.']).to_lowercase();
    let within = |rest: &str| !domain.is_empty() && (rest.is_empty() || rest.ends_with('.'));
    item == "*"
        || (only_port.is_none_or(|only| only == port)
            && host.strip_suffix(&domain).is_some_and(within))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(host: &str, variables: &[(&str, &str)]) -> Result<Option<Proxy>, String> {
        let read = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        Proxy::of((host, 443), true, read)
    }

    #[test]
    fn exceptions_cover_domains_ports_and_ranges() {
        for (host, exceptions, is_direct) in [
            ("api.test", "", false),
            ("api.test", "*", true),
            ("api.test", "other.test, .API.test", true),
            ("v1.api.test", "api.test", true),
            ("myapi.test", "api.test", false),
            ("api.test", "api.test:443", true),
            ("api.test", "api.test:80", false),
            ("192.0.2.7", "192.0.2.0/24", true),
            ("192.0.3.7", "192.0.2.0/24", false),
            ("::1", "", true),
        ] {
            let found = proxy(
                host,
                &[("https_proxy", "p.test:1"), ("NO_PROXY", exceptions)],
            );
            assert_eq!(found.unwrap().is_none(), is_direct, "{host} {exceptions}");
        }
    }

    #[test]
    fn a_password_is_sent_and_never_shown() {
        let expected = Proxy {
            host: "::2".into(),
            port: 3128,
            authorization: Some("Basic YTpiQA==".into()),
        };
        let found = proxy("api.test", &[("ALL_PROXY", "http://a:b%40@[::2]:3128/")]);
        assert_eq!(found, Ok(Some(expected)));
        let refusal =
            proxy("api.test", &[("HTTPS_PROXY", "socks5://a:hunter2@p.test")]).unwrap_err();
        assert!(refusal.contains("HTTPS_PROXY") && !refusal.contains("hunter2"));
    }
}
