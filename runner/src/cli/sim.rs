//! `clivet sim`: the simulator on its own.

mod console;
mod log;

use std::{
    fs,
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, SystemTime},
};

use clivet_simulator::{Hangup, Reserved, Script, Simulator};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

use self::log::Log;
use super::{Error, Exit, answers::Answers};

const CORE_PORT: u16 = 7497;

const WATCH_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = console::HELP)]
pub struct Args {
    /// The port to listen on; 0 picks a free one [default: 7497, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    #[command(flatten)]
    answers: Answers,
    /// Also be a proxy that speaks TLS for any host, and print the variables that make a program use it
    #[arg(long)]
    intercept: bool,
    /// Treat loopback clients as remote, so that keys, rate limits and encryption apply
    #[arg(long)]
    remote: bool,
    /// Print the address, then the journal, as JSON lines
    #[arg(long)]
    json: bool,
}

enum Input {
    Line(String),
    Quit,
}

impl Args {
    fn load(&self) -> Result<Script, Error> {
        let mut script = self.answers.load(!self.intercept)?.unwrap_or_default();
        if self.remote {
            script = script.remote(true);
        }
        Ok(if self.intercept {
            script.intercept(true)
        } else {
            script
        })
    }

    fn modified(&self) -> Option<(SystemTime, u64)> {
        let file = fs::metadata(self.answers.script.as_ref()?).ok()?;
        Some((file.modified().ok()?, file.len()))
    }

    fn blame(&self, error: clivet_simulator::Error) -> Error {
        match (&error, &self.answers.script) {
            (clivet_simulator::Error::Script(why), Some(path)) => {
                Error::usage(format!("{}: {why}", path.display()))
            }
            _ => Error::usage(error),
        }
    }

    fn reserve(&self) -> Result<Reserved, clivet_simulator::Error> {
        let reserve = |port| Simulator::reserve_at((self.host, port).into());
        match reserve(self.port.unwrap_or(CORE_PORT)) {
            Err(clivet_simulator::Error::Listen { cause, .. })
                if self.port.is_none() && cause.kind() == ErrorKind::AddrInUse =>
            {
                reserve(0)
            }
            reserved => reserved,
        }
    }

    fn reload(&self, device: &Simulator) -> Result<(), Error> {
        device
            .replace(self.load()?)
            .map_err(|error| self.blame(error))
    }
}

/// Lines from stdin, and the signals that end the device. The end of stdin ends nothing.
fn inputs(mut signals: Signals) -> mpsc::Receiver<Input> {
    // SAFETY: ignoring a signal runs no code of ours. In the background of a terminal,
    // a read then fails, where it would otherwise suspend the device.
    unsafe { libc::signal(libc::SIGTTIN, libc::SIG_IGN) };
    let (lines, inputs) = mpsc::sync_channel(0);
    let quit = lines.clone();
    thread::spawn(move || signals.forever().try_for_each(|_| quit.send(Input::Quit)));
    thread::spawn(move || {
        let mut typed = io::BufRead::split(io::stdin().lock(), b'\n').map_while(Result::ok);
        typed.try_for_each(|line| lines.send(Input::Line(String::from_utf8_lossy(&line).into())))
    });
    inputs
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let (mut loaded, script) = (args.modified(), args.load()?);
    let signals = Signals::new([SIGINT, SIGTERM])?;
    let plays_core = script.plays_core();
    let device = args
        .reserve()
        .and_then(|reserved| reserved.standalone().start(script))
        .map_err(|error| args.blame(error))?;

    let log = Log::start(args.json);
    log.listening(&device, device.ca().map_err(Error::usage)?, plays_core);
    let observer = Arc::clone(&log);
    device.observe(move |entry| observer.entry(entry));
    let inputs = inputs(signals);
    let mut seen = loaded;
    loop {
        let outcome = match inputs.recv_timeout(WATCH_EVERY) {
            Ok(Input::Quit) => break,
            Ok(Input::Line(line)) if line.trim() == "quit" => break,
            Ok(Input::Line(line)) => console::obey(line.trim(), &args, &device, &log),
            // A file is read once it has stopped changing, so never half written.
            Err(_) if std::mem::replace(&mut seen, args.modified()) == seen && seen != loaded => {
                loaded = seen;
                console::obey("reload", &args, &device, &log)
            }
            Err(_) => Ok(()),
        };
        if let Err(error) = outcome {
            super::complain(&error).ok();
        }
    }
    device.disconnect(Hangup::Close);
    device.settle();
    device
        .unfired()
        .iter()
        .for_each(|rule| log.note("unfired", rule));
    log.finish();
    Ok(Exit::OK)
}
