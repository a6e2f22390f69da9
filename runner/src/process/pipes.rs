//! The three standard streams of a child: pipes by default, a terminal on request.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

use clivet_suites::step::Reader;
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, Winsize};

use super::launch::{Input, Launch};
use super::spawn::without_forks;
use super::sys;

pub struct Pipes {
    pub child: [OwnedFd; 3],
    /// Our end of each stream, where there is one. None of them blocks.
    pub ours: [Option<OwnedFd>; 3],
}

impl Pipes {
    pub fn open(launch: &Launch) -> io::Result<Self> {
        let [stdin_on_terminal, stdout_on_terminal, stderr_on_terminal] = launch.terminal;
        let (our_stdout, stdout) = match launch.reader {
            _ if stdout_on_terminal => terminal()?,
            Reader::Full => (None, full_device()?),
            Reader::File => {
                let file = tempfile::NamedTempFile::new()?;
                (Some(file.reopen()?.into()), file.into_file().into())
            }
            Reader::Closed => (
                None,
                without_forks(|| output_pipe().map(|(_, theirs)| theirs))?,
            ),
            Reader::Prompt | Reader::Stalled | Reader::FirstLine => output_pipe()?,
        };
        if let (Reader::Stalled, Some(pipe)) = (launch.reader, &our_stdout) {
            sys::resize_pipe(pipe, 4096);
        }
        let (our_stdin, stdin) = match (&launch.stdin, &our_stdout) {
            (_, Some(shared)) if stdin_on_terminal && stdout_on_terminal => {
                (Some(shared.try_clone()?), stdout.try_clone()?)
            }
            _ if stdin_on_terminal => terminal()?,
            (Input::Inherited, _) => (None, io::stdin().as_fd().try_clone_to_owned()?),
            (Input::Empty, _) => (None, File::open("/dev/null")?.into()),
            (Input::Text { .. }, _) => {
                io::pipe().map(|(reader, writer)| (Some(writer.into()), reader.into()))?
            }
        };
        // A terminal of its own keeps stderr apart from stdout.
        let (our_stderr, stderr) = if stderr_on_terminal {
            terminal()?
        } else {
            output_pipe()?
        };
        let ours = [our_stdin, our_stdout, our_stderr];
        ours.iter()
            .flatten()
            .try_for_each(|end| rustix::io::ioctl_fionbio(end, true))?;
        Ok(Self {
            child: [stdin, stdout, stderr],
            ours,
        })
    }
}

fn full_device() -> io::Result<OwnedFd> {
    const PATH: &str = "/dev/full";
    if !fs::metadata(PATH).is_ok_and(|found| found.file_type().is_char_device()) {
        let why = format!("this system has no {PATH}");
        return Err(io::Error::new(io::ErrorKind::Unsupported, why));
    }
    Ok(OpenOptions::new().write(true).open(PATH)?.into())
}

fn output_pipe() -> io::Result<(Option<OwnedFd>, OwnedFd)> {
    io::pipe().map(|(reader, writer)| (Some(reader.into()), writer.into()))
}

fn terminal() -> io::Result<(Option<OwnedFd>, OwnedFd)> {
    let ours = without_forks(|| {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC).map(|()| ours)
    })?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    termios::tcsetwinsize(
        &theirs,
        Winsize {
            ws_row: 24,
            ws_col: 80,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?;
    // Judges need the bytes as the program wrote them: no CR before LF, and no echo of our input.
    let mut settings = termios::tcgetattr(&theirs)?;
    settings.output_modes.remove(OutputModes::OPOST);
    settings.local_modes.remove(LocalModes::ECHO);
    termios::tcsetattr(&theirs, OptionalActions::Now, &settings)?;
    Ok((Some(ours), theirs))
}
