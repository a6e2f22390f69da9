//! A server under measurement. Its CPU time and memory are read from Linux's `/proc`.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

use serde_json::Value;

use crate::Result;

const TICKS_A_SECOND: f64 = 100.0;

pub struct Server {
    child: Child,
    pub address: String,
}

impl Server {
    /// The server's first line is JSON with its `address`. The rest is read and thrown away.
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut server = Self {
            child,
            address: String::new(),
        };
        let mut output =
            BufReader::with_capacity(64 << 10, server.child.stdout.take().ok_or("no stdout")?);
        let mut line = String::new();
        output.read_line(&mut line)?;
        let first: Value =
            serde_json::from_str(&line).map_err(|_| format!("{command:?} did not start"))?;
        server.address = first["address"].as_str().ok_or("no address")?.into();
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        Ok(server)
    }

    fn proc(&self, file: &str) -> io::Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.child.id()))
    }

    /// In user and kernel mode, on all its threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = self.proc("stat")?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        let ticks: Result<f64> = fields
            .skip(11)
            .take(2)
            .map(|ticks| Ok(ticks.parse::<f64>()?))
            .sum();
        Ok(ticks? / TICKS_A_SECOND)
    }

    /// A size from the kernel's account of the process, such as `VmRSS:`.
    pub fn memory_mib(&self, label: &str) -> Result<f64> {
        let status = self.proc("status")?;
        let size = status
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .ok_or("no memory figure")?;
        Ok(size.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
