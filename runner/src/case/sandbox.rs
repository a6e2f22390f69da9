//! Where the programs of one case run: it starts them, collects what they did, and ends what is left.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use clivet_simulator::Simulator;
use serde_json::Value;

use super::context::{Context, Placed, Role};
use super::launch::launch;
use super::scope::Scope;
use super::stop::Stop;
use crate::judge::Wanted;
use crate::observation::{Cause, Ending, Observation, Run, Stream};
use crate::plan::Alone;
use crate::process::gate::Slot;
use crate::process::launch::{Launch, Watcher};
use crate::process::scratch::Scratch;
use crate::process::tree::{Remains, Tree};
use crate::process::{self, interrupt};

pub struct Sandbox<'a> {
    background: Vec<Background<'a>>,
    // Fields drop in order: processes end before their folder goes.
    tree: Option<Tree>,
    pub scope: Scope<'a>,
    pub wanted: Wanted,
    /// The zero of the case's timelines.
    pub epoch: Instant,
    /// The machine ran short of something during one of its runs.
    pub was_starved: bool,
    /// The lists of `before` steps that have run, since the last step of the case that started afresh.
    pub prepared: Vec<Value>,
    core: Option<Slot>,
}

struct Background<'a> {
    placed: Placed<'a>,
    journal_from: usize,
    dismissed: Arc<AtomicBool>,
    thread: JoinHandle<io::Result<(Run, Remains)>>,
}

/// How a named check runs its step.
#[derive(Default)]
pub struct RunOptions<'o> {
    /// Added to the step's `run`.
    pub words: &'o [String],
    /// Is given the simulator, if there is one, just before the program starts.
    pub before: Option<&'o mut dyn FnMut(&Simulator)>,
    /// Is asked every few milliseconds whether to end the program.
    pub dismiss: Option<&'o mut dyn FnMut(&mut Running) -> bool>,
    /// `dismiss` bounds the run, so only a `timeout` of the step's own applies.
    pub is_bounded: bool,
    /// The program keeps its core when it waits, until `dismiss` releases that.
    pub holds_core: bool,
}

/// What a check sees of a program that still runs.
pub struct Running<'r> {
    pub simulator: Option<&'r Simulator>,
    core: &'r mut Option<Slot>,
}

impl Running<'_> {
    /// It has finished starting up, and has given its core to another.
    pub fn has_waited(&self) -> bool {
        self.core.is_none()
    }

    pub fn release_core(&mut self) {
        *self.core = None;
    }
}

impl<'a> Sandbox<'a> {
    pub fn new(context: Context<'a>, core: Option<Slot>) -> Self {
        Self {
            background: Vec::new(),
            tree: None,
            wanted: context.wanted(),
            scope: Scope::new(context),
            epoch: Instant::now(),
            prepared: Vec::new(),
            was_starved: false,
            core,
        }
    }

    /// Makes the scratch folder, and starts the simulator.
    pub fn open(&mut self) -> Result<(), Stop> {
        let Context { plan, case, .. } = self.scope.context;
        self.take_core();
        self.epoch = Instant::now();
        if !plan.options.in_place {
            let scratch = Scratch::new(plan.workdir.as_ref(), plan.options.keep_scratch);
            self.scope.scratch = Some(scratch.map_err(|error| {
                Stop::Error(format!("no scratch folder could be made: {error}"))
            })?);
        }
        self.tree = Some(Tree::new(
            self.scope
                .scratch
                .as_ref()
                .map(|scratch| scratch.root.as_path()),
        ));
        self.scope.define(&plan.suite.contract.with)?;
        self.scope.define(&case.with)?;
        self.scope.start_simulator()
    }

    pub fn is_open(&self) -> bool {
        self.tree.is_some()
    }

    /// Ends all that the case started. Says what was still running, if anything.
    pub fn close(&mut self) -> Option<String> {
        self.end_background();
        let ended = self.tree.take().and_then(|mut tree| tree.end());
        // Removing the scratch folder waits for the disk, not for a core.
        self.release_core();
        ended
    }

    pub fn release_core(&mut self) {
        self.core = None;
    }

    fn take_core(&mut self) {
        self.core
            .get_or_insert_with(|| Slot::admit(self.scope.context.rank));
    }

    /// Runs a step to its end.
    pub fn run(&mut self, placed: Placed, mut options: RunOptions) -> Result<Observation, Stop> {
        struct Foreground<'r, 'o>(Running<'r>, RunOptions<'o>);
        impl Watcher for Foreground<'_, '_> {
            fn waiting(&mut self) {
                self.0.core.take_if(|_| !self.1.holds_core);
            }

            fn working(&mut self, is_working: bool) {
                match is_working {
                    _ if self.1.holds_core => {}
                    true => _ = self.0.core.get_or_insert_with(Slot::seize),
                    false => self.0.release_core(),
                }
            }

            fn is_being_served(&self) -> bool {
                self.0.simulator.is_some_and(Simulator::is_busy)
            }

            fn dismiss(&mut self) -> bool {
                self.1
                    .dismiss
                    .as_mut()
                    .is_some_and(|dismiss| dismiss(&mut self.0))
            }
        }
        let (mut launch, journal_from) = self.prepare(placed, options.words)?;
        let alone = self.admit(&launch, options.dismiss.is_some())?;
        if options.is_bounded {
            launch.timeout = placed.step.timeout.map(|span| span.get());
        }
        let simulator = self.scope.simulator.as_ref();
        if let Some((before, simulator)) = options.before.take().zip(simulator) {
            before(simulator);
        }
        let program = launch.argv.first().cloned().unwrap_or_default();
        let running = Running {
            simulator,
            core: &mut self.core,
        };
        let ran = process::run(launch, &mut Foreground(running, options));
        let ran = ran.map_err(|error| not_started(&program.to_string_lossy(), &error))?;
        let mut observation = self.collect(placed, ran, journal_from)?;
        if alone.is_some() {
            self.scope
                .context
                .plan
                .seats
                .expect_output(observation.run.stdout.length + observation.run.stderr.length);
            observation.obstacle = observation.obstacle.or_else(|| denial(&observation.run));
        }
        Ok(observation)
    }

    /// A guarded run waits for the first one, and none starts once a file that the command names has changed.
    fn admit(&self, launch: &Launch, is_long: bool) -> Result<Option<Alone<'a>>, Stop> {
        let Some(guarded) = self
            .scope
            .context
            .plan
            .guarded
            .as_ref()
            .filter(|_| launch.guard.is_some())
        else {
            return Ok(None);
        };
        let alone = guarded.admit(is_long);
        guarded
            .objection()
            .map_or(Ok(alone), |why| Err(Stop::Inconclusive(why)))
    }

    fn prepare(&mut self, placed: Placed, words: &[String]) -> Result<(Launch, usize), Stop> {
        let interrupted = || interrupt::received().is_some() && placed.role != Role::Teardown;
        if let Some(pause) = placed.step.pause {
            self.release_core();
            let began = Instant::now();
            while let Some(left) = pause
                .get()
                .checked_sub(began.elapsed())
                .filter(|_| !interrupted())
            {
                thread::sleep(left.min(Duration::from_millis(50)));
            }
        }
        self.take_core();
        if interrupted() {
            return Err(Stop::interrupted());
        }
        let launch = Launch {
            survives_interrupt: placed.role == Role::Teardown,
            ..launch(&mut self.scope, placed, words, &self.wanted)?
        };
        Ok((
            launch,
            self.scope
                .simulator
                .as_ref()
                .map_or(0, Simulator::journal_length),
        ))
    }

    fn collect(
        &mut self,
        placed: Placed,
        (run, remains): (Run, Remains),
        journal_from: usize,
    ) -> Result<Observation, Stop> {
        if let Some(tree) = &mut self.tree {
            tree.adopt(remains);
        }
        if run.ending == Ending::EndedByUs(Cause::Interrupt) {
            return Err(Stop::interrupted());
        }
        let mut observation = Observation::of(run);
        observation.was_starved = process::shortage(&observation.run).is_some();
        self.was_starved |= observation.was_starved;
        let guarded = self.scope.context.plan.guarded.as_ref();
        observation.obstacle = guarded.and_then(|guarded| guarded.objection());
        if let Some(simulator) = &self.scope.simulator {
            simulator.settle();
            observation.journal = simulator.journal_from(journal_from);
            observation.device_epoch = simulator.epoch();
            observation.is_intercepted = !simulator.environment().is_empty();
            observation.obstacle = observation
                .obstacle
                .or_else(|| simulator.obstacles().into_iter().next());
        }
        if let Some(scratch) = self
            .scope
            .scratch
            .as_ref()
            .filter(|_| self.wanted.includes("files"))
        {
            let below = self
                .scope
                .text(placed.step.files_below.as_deref().unwrap_or_default())?;
            observation.files = scratch.files(&below).map_err(|error| error.to_string());
        }
        Ok(observation)
    }

    /// Returns once the program has started up and waits.
    pub fn start_background(&mut self, placed: Placed<'a>) -> Result<(), Stop> {
        struct Detached(Option<mpsc::Sender<()>>, Arc<AtomicBool>);
        impl Watcher for Detached {
            fn waiting(&mut self) {
                self.0 = None;
            }

            fn dismiss(&mut self) -> bool {
                self.1.load(Ordering::Relaxed)
            }
        }
        let (mut launch, journal_from) = self.prepare(placed, &[])?;
        let _alone = self.admit(&launch, true)?;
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

    /// The steps that run in the background, the latest last.
    pub fn in_background(&self) -> impl DoubleEndedIterator<Item = Placed<'a>> {
        self.background.iter().map(|step| step.placed)
    }

    /// Collects the latest background step. It is waited for if it has an `exit`, and otherwise ended.
    pub fn finish_background(&mut self) -> Result<Observation, Stop> {
        let Background {
            placed,
            journal_from,
            dismissed,
            thread,
        } = self.background.pop().ok_or_else(Stop::panicked)?;
        dismissed.fetch_or(placed.step.exit.is_none(), Ordering::Relaxed);
        self.release_core();
        let ran = thread.join().map_err(|_| Stop::panicked())?;
        self.collect(
            placed,
            ran.map_err(|error| not_started("a background step", &error))?,
            journal_from,
        )
    }

    pub fn end_background(&mut self) {
        while let Some(latest) = self.background.last() {
            latest.dismissed.store(true, Ordering::Relaxed);
            self.finish_background().ok();
        }
    }
}

/// A guarded run that fails for want of a permission says nothing of the program.
fn denial(run: &Run) -> Option<String> {
    let says = |stream: &Stream| {
        let text = String::from_utf8_lossy(stream.end()).to_lowercase();
        ["permission denied", "eacces", "operation not permitted"]
            .iter()
            .any(|words| text.contains(words))
    };
    let has_failed = matches!(run.ending, Ending::Exit(1..));
    (has_failed && (says(&run.stderr) || says(&run.stdout))).then(|| {
        format!(
            "the program was denied a permission, and failed with {}",
            run.ending
        )
    })
}

fn not_started(program: &str, error: &io::Error) -> Stop {
    let message = format!("cannot start `{program}`: {error}");
    match error.raw_os_error() {
        _ if error.kind() == io::ErrorKind::Unsupported => Stop::Skip(error.to_string()),
        Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM) => Stop::Error(message),
        _ => Stop::Inconclusive(message),
    }
}
