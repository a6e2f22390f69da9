//! Runs one process to its end: feeds stdin and drains both outputs together, under one deadline.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};
use std::{io, thread};

use clivet_suites::step::{self, Reader, SignalName};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Signal, kill_process, kill_process_group};

use super::child::Child;
use super::descendants::{GRACE, has_members};
use super::input::Feeder;
use super::launch::{Launch, Watcher};
use super::pipes::Pipes;
use super::streams::Capture;
use super::tree::Remains;
use super::{gate, interrupt, resources, sys};
use crate::observation::{Cause, Ending, Run};

/// How often a waiting step looks at the clock and for Ctrl-C.
const TICK: Duration = Duration::from_millis(50);
/// A process that is still busy after this long is not starting up.
const LONGEST_START_UP: Duration = Duration::from_secs(4);
/// Where the system cannot say whether a process is busy, it is taken to be for this long.
const USUAL_START_UP: Duration = Duration::from_millis(250);
const STALL: Duration = Duration::from_millis(500);
/// After the exit, a descendant may hold the pipes. They are read until they have been quiet this long.
const LINGER: Duration = Duration::from_millis(700);
const LONGEST_LINGER: Duration = Duration::from_secs(5);
/// To wake this much too late, clivet must have been stopped, as by Ctrl-Z.
const SUSPENDED: Duration = Duration::from_millis(500);
const READ_SIZE: usize = 64 << 10;

/// Fails when the program cannot be started.
pub fn run(launch: Launch, watcher: &mut dyn Watcher) -> io::Result<(Run, Remains)> {
    let Pipes { child: stdio, ours } = Pipes::open(&launch)?;
    let started = Instant::now();
    let child = Child::spawn(&launch, stdio)?;
    let mut watched = Watched::new(&launch, child, ours, started);
    watched.follow(watcher)?;
    watched.finish()
}

struct Watched<'a> {
    launch: &'a Launch,
    child: Child,
    started: Instant,
    /// While clivet stood still the program's pipes were not read, so that time is not the program's.
    suspended: Duration,
    exited: Option<Instant>,
    last_output: Instant,
    stdin: Feeder,
    outputs: [(Option<OwnedFd>, Capture); 2],
    /// A stalled reader leaves stdout alone until then.
    stalled_until: Option<Instant>,
    started_up: bool,
    next_look: Instant,
    signalled: Option<Instant>,
    ended_by_us: Option<(Cause, Instant)>,
}

impl<'a> Watched<'a> {
    fn new(launch: &'a Launch, child: Child, ours: [Option<OwnedFd>; 3], started: Instant) -> Self {
        let [stdin, stdout, stderr] = ours;
        let [for_stdout, for_stderr] = launch.wants.clone().map(Capture::new);
        Self {
            launch,
            child,
            started,
            suspended: Duration::ZERO,
            exited: None,
            last_output: started,
            stdin: Feeder::new(launch, stdin, started),
            outputs: [(stdout, for_stdout), (stderr, for_stderr)],
            stalled_until: None,
            started_up: false,
            // A trivial program is gone before the first look.
            next_look: Instant::now() + Duration::from_millis(2),
            signalled: None,
            ended_by_us: None,
        }
    }

    fn follow(&mut self, watcher: &mut dyn Watcher) -> io::Result<()> {
        let mut buffer = Box::new_uninit_slice(READ_SIZE);
        let mut now = Instant::now();
        loop {
            // A stop can come anywhere in a turn, so the turns are timed end to end.
            let due = self.next_look.max(now);
            self.stdin.write();
            let [exited, ready @ ..] = self.wait_for_activity()?;
            if exited {
                // Ctrl-C also reaches a program that shares our terminal, and may be what ended it.
                self.heed_interrupt(Instant::now());
                self.exited = Some(Instant::now());
            }
            for stream in (0..2).filter(|&stream| ready[stream]) {
                self.read_output(stream, &mut buffer);
            }
            now = Instant::now();
            let late = now.saturating_duration_since(due);
            if late > SUSPENDED {
                self.suspended += late;
            }
            if self.is_over(now) {
                return Ok(());
            }
            if self.outputs.iter().any(|(_, capture)| capture.is_flood()) {
                self.end(Cause::Flood, now);
            }
            if now >= self.next_look {
                self.look(watcher, now);
            }
        }
    }

    fn is_over(&self, now: Instant) -> bool {
        let Some(exited) = self.exited else {
            return false;
        };
        let (stdout_pipe, stdout) = &self.outputs[0];
        let (longest, quiet) = match self.ended_by_us {
            Some(_) => (TICK, TICK / 10),
            // A wrapper may exit and leave the answer to its child.
            None if stdout.awaits_json() => (LONGEST_LINGER, LONGEST_LINGER),
            // The caller's own reader would wait for the end of stdout, and get what comes late.
            None if stdout_pipe.is_some() && self.launch.folder.is_none() => {
                (LONGEST_LINGER, LONGEST_LINGER)
            }
            None => (LONGEST_LINGER, LINGER),
        };
        self.outputs.iter().all(|(pipe, _)| pipe.is_none())
            || now > exited.max(self.last_output) + quiet
            || now > exited + longest
    }

    /// Whether the process has ended, and whether stdout and stderr can be read.
    fn wait_for_activity(&self) -> io::Result<[bool; 3]> {
        let now = Instant::now();
        let stalled = self.exited.is_none()
            && (self.launch.reader == Reader::File
                || self.stalled_until.is_some_and(|until| now < until));
        let sources = [
            self.exited.is_none().then(|| self.child.ended()),
            self.outputs[0]
                .0
                .as_ref()
                .filter(|_| !stalled)
                .map(AsFd::as_fd),
            self.outputs[1].0.as_ref().map(AsFd::as_fd),
        ];
        let mut polled: Vec<PollFd> = sources
            .iter()
            .flatten()
            .map(|fd| PollFd::new(fd, PollFlags::IN))
            .collect();
        let stdin = self.stdin.pending();
        polled.extend(stdin.map(|fd| PollFd::new(fd, PollFlags::OUT)));
        let patience = Timespec::try_from(self.next_look.saturating_duration_since(now))
            .map_err(io::Error::other)?;
        match poll(&mut polled, Some(&patience)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready = polled.iter().map(|fd| !fd.revents().is_empty());
        Ok(sources.map(|source| source.is_some() && ready.next() == Some(true)))
    }

    fn read_output(&mut self, stream: usize, buffer: &mut [MaybeUninit<u8>]) {
        let reader = if stream == 0 {
            self.launch.reader
        } else {
            Reader::Prompt
        };
        if reader == Reader::Stalled && self.stalled_until.is_none() && self.exited.is_none() {
            self.stalled_until = Some(Instant::now() + STALL);
            return;
        }
        let (slot, capture) = &mut self.outputs[stream];
        let Some(pipe) = slot else { return };
        match rustix::io::read(&pipe, buffer) {
            Ok((bytes @ [_, ..], _)) => {
                capture.feed(bytes);
                self.last_output = Instant::now();
                if reader == Reader::FirstLine && bytes.contains(&b'\n') {
                    *slot = None;
                }
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            // The end of a terminal's output is an error.
            Ok(_) | Err(_) => *slot = None,
        }
    }

    fn is_busy(&self) -> bool {
        sys::is_busy(self.child.pid).unwrap_or_else(|| self.started.elapsed() < USUAL_START_UP)
    }

    fn look(&mut self, watcher: &mut dyn Watcher, now: Instant) {
        let age = now - self.started;
        if !self.started_up && (age > LONGEST_START_UP || self.exited.is_some() || !self.is_busy())
        {
            self.started_up = true;
            watcher.waiting();
        } else if self.started_up {
            // One that spins until its time limit must not hold the others up for all of that.
            let may_hang = self.launch.timeout.is_some_and(|limit| age > limit / 2);
            let matters = !may_hang && gate::has_queue();
            watcher.working(matters && (watcher.is_being_served() || self.is_busy()));
        }
        if self.started_up {
            self.next_look = now + TICK;
            self.child.resume_supervisor();
            resources::observe();
            if self.stdin.is_prompted(self.last_output, now) && !self.is_busy() {
                self.stdin.type_line(now);
            }
        } else {
            self.next_look = now + (age / 4).min(TICK / 8);
        }
        self.heed_deadline(now);
        self.heed_interrupt(now);
        if watcher.dismiss() && self.exited.is_none() {
            self.end(Cause::Dismissed, now);
        }
        match (self.ended_by_us, self.launch.signal) {
            _ if self.exited.is_some() => {}
            (Some((_, since)), _) if now > since + GRACE => self.child.kill(),
            (None, Some(signal))
                if self.started_up && self.signalled.is_none() && age >= signal.after.get() =>
            {
                self.send(signal)
            }
            _ => {}
        }
    }

    fn heed_deadline(&mut self, now: Instant) {
        let from = self.started + self.suspended;
        match self.launch.timeout.and_then(|it| from.checked_add(it)) {
            Some(deadline) if now < deadline => self.next_look = self.next_look.min(deadline),
            Some(_) if self.exited.is_some() => {}
            Some(_) if self.launch.endless => self.end(Cause::Dismissed, now),
            Some(_) => self.end(Cause::Timeout, now),
            None => {}
        }
    }

    fn heed_interrupt(&mut self, now: Instant) {
        let spared = self.launch.survives_interrupt && now - self.started < GRACE * 4;
        if interrupt::received().is_some() && !spared {
            self.end(Cause::Interrupt, now);
        }
    }

    fn send(&mut self, signal: step::Signal) {
        let number = match signal.name {
            SignalName::Hup => Signal::HUP,
            SignalName::Int => Signal::INT,
            SignalName::Term => Signal::TERM,
        };
        self.signalled = Some(Instant::now());
        if signal.group {
            kill_process_group(self.child.pid, number).ok();
        } else {
            kill_process(self.child.pid, number).ok();
        }
    }

    fn end(&mut self, cause: Cause, now: Instant) {
        if self.ended_by_us.is_none() {
            self.ended_by_us = Some((cause, now));
            // What it prints as it dies was provoked by us, and is not its answer.
            self.outputs
                .iter_mut()
                .for_each(|(_, capture)| capture.close());
            self.child.terminate();
        }
    }

    fn finish(mut self) -> io::Result<(Run, Remains)> {
        let group = self.child.pid;
        let status = self.child.wait()?;
        let ending = match (self.ended_by_us, status.code()) {
            (Some((cause, _)), _) => Ending::EndedByUs(cause),
            (None, Some(code)) => Ending::Exit(code as u8),
            (None, None) => Ending::Signal(status.signal().unwrap_or_default()),
        };
        let ended = self
            .ended_by_us
            .map(|(_, at)| at)
            .or(self.exited)
            .unwrap_or_else(Instant::now);
        while self.signalled.is_some() && ended.elapsed() < GRACE && has_members(group) {
            thread::sleep(TICK / 5);
        }
        let leftovers = has_members(group);
        let [(stdout_pipe, stdout), (stderr_pipe, stderr)] = self.outputs;
        let left_open =
            [&stdout_pipe, &stderr_pipe].map(|it| it.is_some() && self.ended_by_us.is_none());
        let pipes: Vec<OwnedFd> = stdout_pipe.into_iter().chain(stderr_pipe).collect();
        let cut = self.ended_by_us.is_some() || self.signalled.is_some();
        let mut run = Run {
            argv: self
                .launch
                .argv
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            started: self.started,
            ended,
            ending,
            stdout: stdout.finish(cut || self.launch.reader == Reader::FirstLine),
            stderr: stderr.finish(cut),
            signalled: self.signalled,
            leftovers,
            pipes_held: left_open.contains(&true),
        };
        [run.stdout.left_open, run.stderr.left_open] = left_open;
        Ok((run, self.child.into_remains(leftovers, pipes)))
    }
}
