//! Where the relay sends requests.

use std::net::IpAddr;

use crate::net::{Endpoint, split_port};

/// The value of `upstream`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Upstream {
    pub endpoint: Endpoint,
    /// Of an `http://` or `https://` upstream: the `Host` for a client that was aimed at the simulator.
    pub authority: Option<String>,
}

/// The server that a URL with this scheme and `HOST[:PORT]` names.
pub(super) fn endpoint(secure: bool, authority: &str) -> Endpoint {
    let (host, port) = split_port(authority);
    Endpoint::Tcp {
        host: host.into(),
        port: port.unwrap_or(if secure { 443 } else { 80 }),
        certified_as: secure.then(|| host.into()),
        by_proxy: true,
    }
}

impl Upstream {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::read(text).ok_or_else(|| {
            format!("upstream: {text:?} is not HOST:PORT, http://HOST[:PORT], https://HOST[:PORT], tcp://HOST:PORT or unix:PATH")
        })
    }

    fn read(text: &str) -> Option<Self> {
        let direct = |endpoint| Self {
            endpoint,
            authority: None,
        };
        if let Some(path) = text.strip_prefix("unix:") {
            return (!path.is_empty()).then(|| direct(Endpoint::Unix(path.into())));
        }
        let (scheme, authority) = text.split_once("://").unwrap_or(("tcp", text));
        let authority = authority
            .strip_suffix('/')
            .unwrap_or(authority)
            .to_lowercase();
        let (host, port) = split_port(&authority);
        let is_name = !host.is_empty()
            && host
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
        let secure = match scheme {
            _ if !is_name && host.parse::<IpAddr>().is_err() => return None,
            "http" | "ws" => false,
            "https" | "wss" => true,
            "tcp" => {
                let (host, port) = (host.into(), port?);
                return Some(direct(Endpoint::Tcp {
                    host,
                    port,
                    certified_as: None,
                    by_proxy: false,
                }));
            }
            _ => return None,
        };
        Some(Self {
            endpoint: endpoint(secure, &authority),
            authority: Some(authority),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_names_its_server_and_anything_else_is_refused() {
        for (text, server) in [
            ("127.0.0.1:80", Some("127.0.0.1:80")),
            ("[::1]:81", Some("[::1]:81")),
            ("https://API.test/", Some("api.test:443")),
            ("http://[::1]", Some("[::1]:80")),
            ("tcp://db.test:6379", Some("db.test:6379")),
            ("unix:/run/a.sock", Some("unix:/run/a.sock")),
            ("api.test", None),
            ("tcp://db.test", None),
            ("https://api.test/v1", None),
            ("https://me:secret@api.test", None),
            ("http://api.test:99999", None),
            ("ftp://api.test", None),
            ("unix:", None),
        ] {
            let parsed = Upstream::read(text).map(|it| it.endpoint.to_string());
            assert_eq!(parsed.as_deref(), server, "{text}");
        }
    }
}
