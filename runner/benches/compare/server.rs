//! A server under measurement. Its CPU time and memory are read from Linux.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::Value;

use crate::Result;

pub struct Server {
    child: Child,
    pub address: String,
    /// The file with the certificate of its authority, if it names one.
    pub ca: Option<String>,
}

impl Server {
    /// The server's first line is JSON with its `address`. The rest is read and thrown away.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut server = Self::spawn(command.stdout(Stdio::piped()), String::new())?;
        let stdout = server.child.stdout.take().ok_or("no stdout")?;
        let (mut output, mut line) = (BufReader::with_capacity(64 << 10, stdout), String::new());
        output.read_line(&mut line)?;
        let first: Value =
            serde_json::from_str(&line).map_err(|_| format!("{command:?} did not start"))?;
        server.address = first["address"].as_str().ok_or("no address")?.into();
        server.ca = first["ca"].as_str().map(Into::into);
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        Ok(server)
    }

    /// For a server that must be told its port, and does not say when it is ready.
    pub fn start_on_a_port(command: impl FnOnce(u16) -> Result<Command>) -> Result<Self> {
        let free = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = command(free.port())?;
        let mut server = Self::spawn(command.stdout(Stdio::null()), free.to_string())?;
        while TcpStream::connect(free).is_err() {
            if server.child.try_wait()?.is_some() {
                return Err(format!("{command:?} did not start").into());
            }
            thread::sleep(Duration::from_millis(2));
        }
        Ok(server)
    }

    fn spawn(command: &mut Command, address: String) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        Ok(Self {
            child: child.map_err(|error| format!("{command:?}: {error}"))?,
            address,
            ca: None,
        })
    }

    /// In user and kernel mode, on all its threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        // Linux's number for the CPU clock of a process, which is finer than the ticks in `/proc`.
        let clock = ((!self.child.id() << 3) | 2) as libc::clockid_t;
        // SAFETY: `timespec` is plain integers, and the pointer outlives the call.
        let (failed, time) = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(clock, &mut time) != 0, time)
        };
        if failed {
            return Err(io::Error::last_os_error().into());
        }
        Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
    }

    /// The CPU seconds that it spends during `work`.
    pub fn cost_of(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let before = self.cpu_seconds()?;
        work()?;
        Ok(self.cpu_seconds()? - before)
    }

    /// A size from the kernel's account of the process, such as `VmRSS:`.
    pub fn memory_mib(&self, label: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let size = status
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .ok_or("no memory figure")?;
        Ok(size.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // TERM lets it remove its files.
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).ok();
        self.child.wait().ok();
    }
}
