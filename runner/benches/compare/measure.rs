//! Runs contenders in turn, and keeps their figures.

use std::{
    array, io,
    process::{Command, Stdio},
    time::Instant,
};

use tempfile::{NamedTempFile, TempDir};

use crate::Result;

pub const RUNS: usize = 5;

/// One figure from each run.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, figure: f64) {
        self.0.push(figure);
        self.0.sort_by(f64::total_cmp);
    }

    /// Takes the figures of one run, which measured several things.
    pub fn push_each<const N: usize>(all: &mut [Self; N], figures: [f64; N]) {
        for (samples, figure) in all.iter_mut().zip(figures) {
            samples.push(figure);
        }
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    pub fn range(&self) -> (f64, f64) {
        (self.0[0], self.0[self.0.len() - 1])
    }
}

/// Does its work once, checks the answer, and gives its figure.
pub type Contender<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// Takes turns, so that a slow spell of the machine falls on every contender alike.
pub fn interleave<const N: usize>(mut contenders: [Contender; N]) -> Result<[Samples; N]> {
    let mut samples = array::from_fn(|_| Samples::default());
    for _ in 0..RUNS {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push(contender()?);
        }
    }
    Ok(samples)
}

/// The release build of clivet.
pub fn clivet() -> Command {
    Command::new(env!("CARGO_BIN_EXE_clivet"))
}

/// A folder for generated inputs, removed when it is dropped.
pub fn scratch() -> io::Result<TempDir> {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))
}

/// A finished command.
pub struct Run {
    pub seconds: f64,
    /// With that of all the processes it waited for.
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    /// Both of its streams.
    pub output: String,
}

impl Run {
    /// Runs a command, which must exit with this code.
    pub fn of(command: &mut Command, code: i32) -> Result<Self> {
        let log = NamedTempFile::new()?;
        command.stdin(Stdio::null());
        command.stdout(log.as_file().try_clone()?);
        command.stderr(log.as_file().try_clone()?);
        let start = Instant::now();
        let child = command.spawn();
        let (status, usage) = wait(child.map_err(|error| format!("{command:?}: {error}"))?.id())?;
        let seconds = start.elapsed().as_secs_f64();
        let output = String::from_utf8_lossy(&std::fs::read(log.path())?).into_owned();
        if !libc::WIFEXITED(status) || libc::WEXITSTATUS(status) != code {
            return Err(format!("{command:?} did not exit with {code}:\n{output:.4000}").into());
        }
        let cpu = [usage.ru_utime, usage.ru_stime];
        let cpu = cpu.map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
        let units_in_mib = if cfg!(target_os = "macos") {
            1 << 20
        } else {
            1 << 10
        };
        Ok(Self {
            seconds,
            cpu_seconds: cpu.iter().sum(),
            peak_mib: usage.ru_maxrss as f64 / f64::from(units_in_mib),
            output,
        })
    }

    /// Checks the answer: a figure for wrong work is worth nothing.
    pub fn saying(self, answer: &str) -> Result<Self> {
        if !self.output.contains(answer) {
            return Err(format!("expected `{answer}` in:\n{:.4000}", self.output).into());
        }
        Ok(self)
    }
}

fn wait(pid: u32) -> io::Result<(i32, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers outlive the call.
    unsafe {
        let mut usage = std::mem::zeroed();
        match libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok((status, usage)),
        }
    }
}
