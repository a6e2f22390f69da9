//! Turns a step into the process to start, and writes the files that it starts with.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use clivet_suites::assertion::{Framing, Stream, StreamTest};
use clivet_suites::placeholder::{self, Builtin, as_text};
use clivet_suites::step::{Channel, Exit};
use clivet_suites::{Arguments, BindingKind, Step};
use serde::Deserialize;
use serde_json::Value;

use super::session::Session;
use super::tally::Stop;
use crate::judge::ending::Exits;
use crate::judge::framing;
use crate::observation::Wants;
use crate::process::launch::{Input, Launch};
use crate::process::scratch::Workdir;
use crate::program;

/// For a step of an isolated run, when neither it, the target nor the contract gives a time limit.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

impl Session<'_> {
    /// The step's `with` is already in scope. Paths in its `program` start from `folder`.
    pub(super) fn launch(&mut self, step: &Step, folder: Option<&Path>) -> Result<Launch, Stop> {
        let plan = self.plan;
        let mut launch = Launch {
            stdin: if plan.options.in_place {
                Input::Inherited
            } else {
                Input::Empty
            },
            terminal: [Channel::Stdin, Channel::Stdout, Channel::Stderr]
                .map(|channel| step.is_on_terminal(channel)),
            reader: step.reader,
            signal: step.signal,
            endless: step.endless,
            wants: self.wants(step)?,
            ..Launch::default()
        };
        let timeout = step
            .timeout
            .or(plan.target.timeout)
            .or(plan.suite.contract.timeout)
            .map(|span| span.get());
        launch.timeout = timeout.or((!plan.options.in_place).then_some(DEFAULT_TIMEOUT));
        if step.backoff.is_some() {
            // Its observation is bounded already.
            launch.timeout = step.timeout.map(|span| span.get());
        }
        if !plan.options.in_place {
            self.isolate(step, &mut launch)?;
        }
        self.add_words(step, folder, &mut launch)?;
        for (name, value) in &step.env {
            launch
                .env
                .insert(name.into(), self.scope.text(value)?.into());
        }
        if let Some(stdin) = step.stdin.as_ref().map(|stdin| stdin.long()) {
            launch.stdin = Input::Text {
                bytes: self.scope.text(&stdin.text)?.into(),
                stay_open: stdin.open,
            };
        }
        // Last, because any of the texts above may be the first to name the device.
        self.scope.set_device(step.sim.as_ref())?;
        Ok(launch)
    }

    fn isolate(&self, step: &Step, launch: &mut Launch) -> Result<(), Stop> {
        let (plan, scope, scratch) = (self.plan, &self.scope, self.scope.scratch()?);
        if step.fresh {
            scratch.renew(plan.workdir.as_ref()).map_err(|error| {
                Stop::Error(format!("the scratch folder could not be renewed: {error}"))
            })?;
        }
        launch.env.extend(
            scratch
                .environment()
                .map(|(name, folder)| (name.into(), folder.into())),
        );
        launch.env.extend(plan.environment.clone());
        for (name, value) in plan.suite.contract.env.iter().chain(&plan.target.env) {
            launch.env.insert(name.into(), scope.text(value)?.into());
        }
        for (name, value) in &plan.options.env {
            launch.env.insert(
                name.into(),
                self.users_word(value.as_ref(), |builtin| builtin.is_of_simulator())?,
            );
        }
        for (name, file) in &step.files {
            let (name, file) = (scope.text(name)?, file.long());
            if file.keep && scratch.resolve(&name).is_ok_and(|path| path.exists()) {
                continue;
            }
            scratch
                .write(&name, &scope.text(&file.text)?, file.mode)
                .map_err(|error| Stop::Error(format!("writing `{name}`: {error}")))?;
        }
        let folder = step.cwd.as_ref().map(|cwd| scope.text(cwd)).transpose()?;
        let folder = folder
            .map(|cwd| {
                scratch
                    .resolve(&cwd)
                    .ok()
                    .filter(|path| path.is_dir())
                    .ok_or(cwd)
            })
            .transpose();
        let folder = folder.map_err(|cwd| {
            Stop::Inconclusive(format!(
                "there is no folder `{cwd}` in the scratch folder to start in"
            ))
        })?;
        launch.folder = Some(folder.unwrap_or_else(|| scratch.dir.clone()));
        Ok(())
    }

    fn add_words(
        &self,
        step: &Step,
        folder: Option<&Path>,
        launch: &mut Launch,
    ) -> Result<(), Stop> {
        let plan = self.plan;
        if let Some(words) = &step.program {
            words
                .iter()
                .try_for_each(|word| self.add_word(word, launch))?;
            let copied = plan.workdir.as_ref().map(|workdir| workdir.root());
            for (word, folder) in launch.argv.iter_mut().zip(folder.iter().cycle()) {
                *word = program::anchored(word, folder, copied, false);
            }
            return step
                .run
                .iter()
                .try_for_each(|word| self.add_word(word, launch));
        }
        let from_file = plan.options.command.is_empty();
        for word in &plan.command {
            let expands = |builtin: Builtin| {
                !plan.options.in_place && (from_file || builtin.is_of_simulator())
            };
            let word = self.users_word(word, expands)?;
            // A word that names a file of the workdir must still find it from another folder.
            let workdir = plan.workdir.as_ref().filter(|_| step.cwd.is_some());
            let anchored =
                |workdir: &Workdir| program::anchored(&word, workdir.root(), None, from_file);
            launch.argv.push(match workdir.map(anchored) {
                Some(file) if file != word => self.scope.scratch()?.dir.join(word).into(),
                _ => word,
            });
        }
        step.run
            .iter()
            .try_for_each(|word| self.add_word(word, launch))?;
        let every_run = plan
            .suite
            .contract
            .bindings()
            .into_iter()
            .filter(|(_, binding)| binding.every_run);
        every_run
            .into_iter()
            .try_for_each(|(name, _)| self.add_word(&format!("{{{name}}}"), launch))
    }

    /// A command may be a script full of braces, so only the built-in placeholders that `expands` accepts are replaced.
    fn users_word(
        &self,
        word: &OsStr,
        expands: impl Fn(Builtin<'_>) -> bool,
    ) -> Result<OsString, Stop> {
        let Some(text) = word.to_str() else {
            return Ok(word.into());
        };
        let chosen = |name: &str| Builtin::named(name).is_some_and(&expands);
        let lookup = |name: &str| Ok(as_text(&self.scope.lookup(name)?));
        placeholder::expand_only(text, chosen, lookup).map(OsString::from)
    }

    pub(super) fn add_word(&self, word: &str, launch: &mut Launch) -> Result<(), Stop> {
        let Some(name) = placeholder::whole(word) else {
            launch.argv.push(self.scope.text(word)?.into());
            return Ok(());
        };
        let binding = self.plan.suite.contract.binding.get(name);
        let bound = self.scope.bound(name).filter(|bound| match binding {
            Some(binding) => binding.kind == BindingKind::Args,
            None => Arguments::read(bound).is_ok(),
        });
        if let Some(bound) = bound {
            let Arguments {
                args,
                env,
                stdin,
                ahead,
            } = Arguments::read(bound).map_err(Stop::Error)?;
            let end = launch.argv.len();
            args.iter()
                .try_for_each(|word| self.add_word(word, launch))?;
            if ahead {
                let first = self.plan.command.len().min(end);
                launch.argv[first..].rotate_left(end - first);
            }
            for (name, value) in env {
                launch
                    .env
                    .insert(name.into(), self.scope.text(&value)?.into());
            }
            if let Some(text) = stdin {
                launch.stdin = Input::Text {
                    bytes: self.scope.text(&text)?.into(),
                    stay_open: false,
                };
            }
            return Ok(());
        }
        match self.scope.lookup(name)? {
            Value::Array(words) => launch
                .argv
                .extend(words.iter().map(|word| as_text(word).into())),
            word => launch.argv.push(as_text(&word).into()),
        }
        Ok(())
    }

    pub(super) fn allowed_exits(&self, step: &Step) -> Result<Option<Exits>, Stop> {
        let Some(written) = &step.exit else {
            return Ok(None);
        };
        let mut exits = Vec::new();
        for exit in written.iter() {
            match exit {
                Exit::Name(name) if placeholder::whole(name).is_some() => {
                    let bound = clivet_suites::List::<Exit>::deserialize(
                        self.scope.value(&name.as_str().into())?,
                    );
                    exits.extend(
                        bound
                            .map_err(|error| Stop::Inconclusive(format!("`{name}`: {error}")))?
                            .to_vec(),
                    );
                }
                _ => exits.push(exit.clone()),
            }
        }
        let (mut codes, mut words) = (Vec::new(), Vec::new());
        for exit in &exits {
            let own = self
                .plan
                .suite
                .contract
                .codes(exit)
                .map_err(Stop::Inconclusive)?;
            let numbers = own
                .iter()
                .map(u8::to_string)
                .collect::<Vec<_>>()
                .join(" or ");
            words.push(match exit {
                Exit::Name(name) if name == "failure" => "with any failure".to_owned(),
                Exit::Name(name) => format!("{numbers} ({name})"),
                Exit::Code(_) => numbers,
            });
            codes.extend(own);
        }
        Ok(Some(Exits {
            codes,
            in_words: words.join(" or "),
        }))
    }

    /// Which rules apply depends on the exit, so the streams are read for every exit that may come.
    pub(super) fn wants(&self, step: &Step) -> Result<[Wants; 2], Stop> {
        let mut wants: [Wants; 2] = Default::default();
        let allowed = self.allowed_exits(step)?;
        let contract = &self.plan.suite.contract;
        wants[0].decisive = true;
        for success in [true, false] {
            let assertions = self.mode_assertions(step, success).chain(step.assertions());
            let tests: Vec<&StreamTest> = assertions
                .filter_map(|assertion| assertion.stream_test())
                .collect();
            tests
                .iter()
                .for_each(|test| framing::prepare(test, &mut wants));
            let possible = allowed.as_ref().is_none_or(|exits| {
                exits
                    .codes
                    .iter()
                    .any(|&code| contract.is_success(code) == success)
            });
            let is_json = |test: &&StreamTest| {
                test.on == Stream::Stdout
                    && matches!(
                        test.framing,
                        Some(Framing::Document | Framing::Lines | Framing::Json)
                    )
            };
            wants[0].decisive &= !possible || tests.iter().any(is_json);
        }
        for (wants, name) in wants.iter_mut().zip(framing::NAMES) {
            wants.whole |= self.wanted.includes(name)
                || self.wanted.includes("either")
                || self.wanted.includes("text")
                || step.live.is_some()
                || step.catalog.is_some();
        }
        // The caller's own job is not ended for the size of its log.
        wants[1].endless = self.plan.options.in_place;
        Ok(wants)
    }
}
