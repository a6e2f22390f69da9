//! Linking an online account, which fails at its URL or for want of a network.

use std::net::IpAddr;

use hyper::Uri;

use crate::backend::zaparoo::{
    device::Device,
    rpc::{Handled, Params},
};

const OFFLINE: &str = "network is unreachable";

fn is_private(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']');
    match address.parse::<IpAddr>() {
        Ok(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_private(),
        Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

/// The scheme and authority of a URL that Core would send credentials to, or why it would not.
fn server(url: &str) -> Result<String, &'static str> {
    let url = url.parse::<Uri>().unwrap_or_default();
    match (url.scheme_str(), url.authority()) {
        (Some("http"), Some(authority)) if !is_private(authority.host()) => {
            Err("http backup remote base URL must use localhost or a private IP literal")
        }
        (Some(scheme @ ("http" | "https")), Some(authority)) => {
            Ok(format!("{scheme}://{authority}"))
        }
        _ => Err("backup remote base URL must use http or https"),
    }
}

impl Device {
    pub(in crate::backend::zaparoo::device) fn claim_account(
        &mut self,
        params: &Params,
    ) -> Handled {
        Err(match server(params.text("claimUrl")) {
            Ok(server) => format!("failed to fetch well-known for {server}: {OFFLINE}"),
            Err(why) => format!("claim URL must use HTTPS: {why}"),
        })
    }

    pub(in crate::backend::zaparoo::device) fn link_account(&mut self, params: &Params) -> Handled {
        let url = params.text("url");
        Err(match server(url) {
            Err(why) if !url.is_empty() => format!("invalid link URL: {why}"),
            _ => format!("failed to contact link server: {OFFLINE}"),
        })
    }
}
