//! Finds the credentials in one header.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode;
use regex::bytes::Regex;

use super::names::{Hint, hint, words};
use super::scan::{Found, apart, in_text, pattern};

/// The parameters of an `Authorization` header that say how it was made.
const PUBLIC_PARAMETERS: [&str; 11] = [
    "algorithm",
    "headers",
    "method",
    "nc",
    "qop",
    "realm",
    "signedheaders",
    "timestamp",
    "uri",
    "username",
    "version",
];

/// The credentials in the value of a header, whose `name` is in lower case.
pub fn in_header(name: &str, value: &[u8]) -> Vec<Found> {
    let is_private = |(_, found): &(String, Found)| found.is_sure || found.value.len() >= 8;
    let named = match name {
        "cookie" | "set-cookie" => {
            // What follows the first pair of `Set-Cookie` are its attributes.
            let most = if name == "cookie" { usize::MAX } else { 1 };
            let cookies = cookies(value).into_iter().take(most).filter(is_private);
            return cookies.map(|(_, found)| found).collect();
        }
        _ if name.ends_with("authorization") => authorization(value),
        _ if name.starts_with("access-control-") => Vec::new(),
        _ => whole(name, value).into_iter().collect(),
    };
    apart([named, in_text(value)].concat())
}

/// The name and value of each cookie.
pub fn cookies(header: &[u8]) -> Vec<(String, Found)> {
    static COOKIE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([^=;\s]+)="?([^;"]*)"#));
    let cookies = COOKIE.captures_iter(header).filter_map(|captures| {
        let name = String::from_utf8_lossy(&captures[1]).into_owned();
        let value = captures.get(2)?;
        let cookie = Found {
            range: value.range(),
            value: percent_decode(value.as_bytes()).decode_utf8_lossy().into(),
            is_sure: !value.is_empty() && hint(&name).is_some(),
        };
        Some((name, cookie))
    });
    cookies.collect()
}

fn whole(name: &str, value: &[u8]) -> Option<Found> {
    let hint = hint(name)?;
    let found = verbatim(value, after_scheme(value)..value.len());
    // A header is no place for ordinary data, so `X-Auth` needs no random value.
    let is_named = hint == Hint::Likely && name.ends_with("auth") && found.value.len() >= 8;
    (is_named || hint.admits(&found.value, true)).then_some(Found {
        is_sure: hint != Hint::Session,
        ..found
    })
}

/// `Bearer TOKEN`, or a scheme with parameters, as AWS, Digest and OAuth 1 have.
fn authorization(header: &[u8]) -> Vec<Found> {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([\w-]+)=(?:"([^"]+)"|([^\s,"=][^\s,"]*))"#));
    let start = after_scheme(header);
    if !PARAMETER.is_match(header) {
        let token = verbatim(header, start..header.len());
        let is_empty = token.value.is_empty() || token.value.eq_ignore_ascii_case("bearer");
        return Vec::from_iter((!is_empty).then_some(token));
    }
    let parameters = PARAMETER.captures_iter(header).filter_map(|captures| {
        let name = words(&String::from_utf8_lossy(&captures[1])).pop()?;
        let mut range = captures.get(2).or(captures.get(3))?.range();
        if name == "credential" {
            // The key's id is followed by a date, a region and a service.
            let slash = memchr::memchr(b'/', &header[range.clone()]);
            range.end = slash.map_or(range.end, |slash| range.start + slash);
        }
        let is_secret = !range.is_empty() && !PUBLIC_PARAMETERS.contains(&name.as_str());
        is_secret.then(|| verbatim(header, range))
    });
    parameters.collect()
}

fn after_scheme(header: &[u8]) -> usize {
    static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z][\w-]{1,19} +"));
    SCHEME.find(header).map_or(0, |scheme| scheme.end())
}

fn verbatim(header: &[u8], range: Range<usize>) -> Found {
    Found {
        value: String::from_utf8_lossy(&header[range.clone()]).into(),
        range,
        is_sure: true,
    }
}
