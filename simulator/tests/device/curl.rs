//! curl, sent through a simulator by nothing but its environment.

use std::process::Command;

use clivet_simulator::{Exchange, Simulator};

pub const VERSIONS: [&str; 2] = ["--http1.1", "--http2"];

pub struct Fetched {
    pub exit: i32,
    pub stdout: Vec<u8>,
}

impl Fetched {
    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!(self.exit, 0);
        String::from_utf8_lossy(&self.stdout).into()
    }
}

pub fn curl(simulator: &Simulator, args: &[&str]) -> Fetched {
    let mut command = Command::new("curl");
    command
        .args(["-q", "-s", "-m", "30"])
        .args(args)
        .env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.envs(simulator.environment()).output().unwrap();
    Fetched {
        exit: output.status.code().unwrap(),
        stdout: output.stdout,
    }
}

pub fn exchanges(simulator: &Simulator) -> Vec<Exchange> {
    simulator.settle();
    Exchange::all(&simulator.journal())
}

#[track_caller]
pub fn assert_obstacle(simulator: &Simulator, part: &str) {
    simulator.settle();
    let obstacles = simulator.obstacles();
    assert!(
        matches!(&obstacles[..], [only] if only.contains(part)),
        "{obstacles:?}"
    );
}
