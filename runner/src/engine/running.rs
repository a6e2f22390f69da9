//! Starts a session's steps, in the foreground or the background, and collects what they did.

use super::scope::Scope;
use super::session::{Placed, Role, Session};
use super::tally::Stop;
use crate::observation::{Cause, Ending, Observation, Run};
use crate::process::gate::Slot;
use crate::process::launch::{Launch, Watcher};
use crate::process::tree::Remains;
use crate::process::{self, interrupt};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub struct Background<'a> {
    pub placed: Placed<'a>,
    journal_from: usize,
    dismissed: Arc<AtomicBool>,
    thread: JoinHandle<io::Result<(Run, Remains)>>,
}

impl<'a> Session<'a> {
    /// Runs a step without judging it. `dismiss` is asked on each tick whether to end the program,
    /// and is given the step's core, which is given up as soon as the program waits, except in a backoff trial.
    pub fn observe(
        &mut self,
        placed: Placed,
        dismiss: &mut dyn FnMut(&Scope, &mut Option<Slot>) -> bool,
    ) -> Result<Observation, Stop> {
        struct Foreground<'w, 's> {
            scope: &'w Scope<'s>,
            slot: &'w mut Option<Slot>,
            holds_slot: bool,
            dismiss: &'w mut dyn FnMut(&Scope, &mut Option<Slot>) -> bool,
        }
        impl Watcher for Foreground<'_, '_> {
            fn waiting(&mut self) {
                self.slot.take_if(|_| !self.holds_slot);
            }

            fn dismiss(&mut self) -> bool {
                (self.dismiss)(self.scope, self.slot)
            }
        }
        let (launch, journal_from) = self.prepare(placed)?;
        let program = launch.argv.first().cloned().unwrap_or_default();
        let ran = process::run(
            launch,
            &mut Foreground {
                scope: &self.scope,
                slot: &mut self.slot,
                holds_slot: placed.step.backoff.is_some(),
                dismiss,
            },
        );
        self.collect(
            ran.map_err(|error| not_started(&program.to_string_lossy(), &error))?,
            journal_from,
        )
    }

    fn prepare(&mut self, placed: Placed) -> Result<(Launch, usize), Stop> {
        let interrupted = || interrupt::received().is_some() && placed.role != Role::Teardown;
        if let Some(pause) = placed.step.pause {
            self.slot = None;
            let began = Instant::now();
            while let Some(left) = pause
                .get()
                .checked_sub(began.elapsed())
                .filter(|_| !interrupted())
            {
                thread::sleep(left.min(Duration::from_millis(50)));
            }
        }
        self.take_slot();
        if interrupted() {
            return Err(Stop::interrupted());
        }
        let launch = Launch {
            survives_interrupt: placed.role == Role::Teardown,
            ..self.launch(placed.step, placed.folder)?
        };
        Ok((
            launch,
            self.scope
                .simulator
                .as_ref()
                .map_or(0, |simulator| simulator.journal_length()),
        ))
    }

    pub(super) fn take_slot(&mut self) {
        self.slot.get_or_insert_with(|| Slot::admit(self.rank));
    }

    fn collect(
        &mut self,
        (run, remains): (Run, Remains),
        journal_from: usize,
    ) -> Result<Observation, Stop> {
        if let Some(tree) = &mut self.tree {
            tree.adopt(remains);
        }
        if run.ending == Ending::EndedByUs(Cause::Interrupt) {
            return Err(Stop::interrupted());
        }
        let Some(simulator) = &self.scope.simulator else {
            return Ok(Observation {
                run,
                journal: Vec::new(),
                device_epoch: self.epoch,
            });
        };
        simulator.settle();
        Ok(Observation {
            run,
            journal: simulator.journal_from(journal_from),
            device_epoch: simulator.epoch(),
        })
    }

    pub(super) fn start_background(&mut self, placed: Placed<'a>) -> Result<(), Stop> {
        struct Detached(Option<mpsc::Sender<()>>, Arc<AtomicBool>);
        impl Watcher for Detached {
            fn waiting(&mut self) {
                self.0 = None;
            }

            fn dismiss(&mut self) -> bool {
                self.1.load(Ordering::Relaxed)
            }
        }
        let (mut launch, journal_from) = self.prepare(placed)?;
        launch.timeout = launch.timeout.filter(|_| placed.step.exit.is_some());
        let ((starting, started), dismissed) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let mut watcher = Detached(Some(starting), dismissed.clone());
        let thread = thread::Builder::new().spawn(move || process::run(launch, &mut watcher));
        let thread = thread.map_err(Stop::without_thread)?;
        started.recv().ok();
        self.background.push(Background {
            placed,
            journal_from,
            dismissed,
            thread,
        });
        Ok(())
    }

    /// Waits for the background steps that have an `exit`, and ends the others.
    pub(super) fn finish_background(&mut self, judged: bool) -> Result<(), Stop> {
        while let Some(Background {
            placed,
            journal_from,
            dismissed,
            thread,
        }) = self.background.pop()
        {
            dismissed.store(!judged || placed.step.exit.is_none(), Ordering::Relaxed);
            self.slot = None;
            let ran = thread.join().map_err(|_| Stop::panicked())?;
            let observation = self.collect(
                ran.map_err(|error| not_started("a background step", &error))?,
                journal_from,
            );
            if judged {
                self.with_values(placed.step, |session| session.assess(placed, observation?))?;
            }
        }
        Ok(())
    }
}

fn not_started(program: &str, error: &io::Error) -> Stop {
    let message = format!("cannot start `{program}`: {error}");
    match error.raw_os_error() {
        Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM) => Stop::Error(message),
        _ => Stop::Inconclusive(message),
    }
}
