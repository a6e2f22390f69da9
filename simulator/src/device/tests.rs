//! The device without sockets, on a clock that the tests move.

use std::{
    net::{IpAddr, Ipv4Addr},
    time::Instant,
};

use super::Device;
use crate::rpc::Caller;

pub(super) const LOCAL: Caller = Caller {
    conn: 1,
    ip: IpAddr::V4(Ipv4Addr::LOCALHOST),
    local: true,
    role: None,
};

pub(super) fn device(script: &str) -> Device {
    let mut device = Device::new((LOCAL.ip, 7497).into(), Instant::now());
    device.change(toml::from_str(script).unwrap()).unwrap();
    device
}
