//! Free ports for programs to listen on.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use super::spawn::without_forks;

/// Below the range in which the system picks ports for simulators and clients.
const FIRST: u16 = 20_000;
const PAIRS: u16 = 6000;

/// A port that no other case is given until this is dropped, in this clivet or another.
pub struct Port {
    pub number: u16,
    /// The port itself must stay free for the program, so the UDP port after it is held in its place.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> Option<Self> {
        let start = fastrand::u16(..PAIRS);
        let mut pairs = (start..PAIRS).chain(0..start);
        pairs.find_map(|pair| Self::claim_number(FIRST + 2 * pair))
    }

    fn claim_number(number: u16) -> Option<Self> {
        let _claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number + 1)).ok()?;
        let is_free = without_forks(|| TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok());
        is_free.then_some(Self { number, _claim })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_port_is_free_for_its_program_and_for_no_other_case() {
        let port = Port::claim().unwrap();
        assert!(Port::claim_number(port.number).is_none());
        TcpListener::bind((Ipv4Addr::LOCALHOST, port.number)).unwrap();
    }
}
