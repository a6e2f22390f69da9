//! Runs a program as a shell would: on the user's own streams and terminal, so that it can ask for a password.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::sys;

/// Gives the exit code as a shell does. A signal to clivet goes to the program, and clivet waits for its end.
pub fn run(command: &mut Command) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    // SAFETY: the hook makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            sys::die_with_parent();
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(code.unwrap_or(1) as u8);
        }
        for signal in signals.wait() {
            let is_typed = [SIGINT, SIGQUIT].contains(&signal) && is_in_foreground();
            if let Some(signal) =
                Signal::from_named_raw(signal).filter(|it| *it != Signal::CHILD && !is_typed)
            {
                kill_process(Pid::from_child(&child), signal).ok();
            }
        }
    }
}

/// Then the terminal sends Ctrl-C to the program too, and a second one would end it sooner.
fn is_in_foreground() -> bool {
    let terminal = std::fs::File::open("/dev/tty").ok();
    let group = terminal.and_then(|terminal| rustix::termios::tcgetpgrp(terminal).ok());
    group == Some(rustix::process::getpgrp())
}
