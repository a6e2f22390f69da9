//! A suite, a target and the options of one run, checked against each other and ready to execute.

mod guarded;
mod select;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use clivet_suites::{Case, Proof, Suite, Target};
use serde_json::Value;

pub use self::guarded::Alone;
use self::guarded::Guarded;
use crate::error::Error;
use crate::evidence::redact::Secrets;
use crate::options::{Options, Rerun};
use crate::process::guard::Guard;
use crate::process::scratch::Workdir;
use crate::process::seats::Seats;
use crate::program;

/// Where a binding's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Target,
    Default,
    Guess,
}

pub struct Plan {
    pub suite: Suite,
    pub target: Target,
    pub options: Options,
    pub command: Vec<OsString>,
    /// The file that `command` runs, if there is one.
    pub executable: Option<PathBuf>,
    pub(crate) workdir: Option<Workdir>,
    pub(crate) environment: BTreeMap<OsString, OsString>,
    pub(crate) secrets: Secrets,
    pub(crate) seats: Seats,
    pub(crate) guarded: Option<Guarded>,
    /// Those that the target's own set-up and teardown name.
    target_bindings: BTreeSet<String>,
    /// For each binding, how many of its guesses have failed their proof.
    guesses_tried: Mutex<BTreeMap<String, usize>>,
    digest: OnceLock<Option<String>>,
    /// Positions in the suite.
    pub selected: Vec<usize>,
    pub(crate) filtered: bool,
}

impl Plan {
    pub fn new(mut suite: Suite, target: Target, mut options: Options) -> Result<Self, Error> {
        let eligible = select::add_case_file(&mut suite, &mut options)?;
        let target_bindings = target.check(&suite.contract)?;
        let workdir = options
            .workdir
            .clone()
            .or_else(|| Some(target.folder().join(target.workdir.as_ref()?)));
        let workdir = workdir
            .map(|path| Workdir::list(&path).map_err(|error| Error::Workdir { path, error }))
            .transpose()?;
        if suite.contract.mirror && options.mirror.is_none() && !options.in_place {
            let mirror = Workdir::mirror(&command_words(&suite, &options));
            options.mirror = Some(mirror.map_err(|error| Error::Workdir {
                path: ".".into(),
                error,
            })?);
        }
        let workdir = workdir.or_else(|| options.mirror.clone());
        let copied = workdir.as_ref().map(Workdir::root);
        let command: Vec<OsString> = match &options.command[..] {
            [] => target
                .command
                .iter()
                .map(|word| program::anchored(word.as_ref(), target.folder(), copied, true))
                .collect(),
            words if options.in_place => words.to_vec(),
            words => words
                .iter()
                .map(|word| program::anchored(word, "".as_ref(), copied, false))
                .collect(),
        };
        let given = || {
            target
                .env
                .iter()
                .chain(options.env.iter().map(|(name, value)| (name, value)))
        };
        let search_path = given()
            .rfind(|(name, _)| *name == "PATH")
            .map(|(_, path)| path.into())
            .or_else(|| env::var_os("PATH"));
        let selected = select::filter(&suite, eligible, &options)?;
        if command.is_empty() && select::needs_command(&suite, &target, &selected) {
            return Err(Error::NoCommand);
        }
        let executable = command
            .first()
            .and_then(|word| program::locate(word, copied, &search_path.unwrap_or_default()));
        let environment = match (options.in_place, &options.mirror) {
            (true, _) => BTreeMap::new(),
            (false, Some(_)) => program::inherited_environment(),
            (false, None) => program::base_environment(&target.pass_env),
        };
        let guard =
            Guard::new(&options.allow).filter(|_| suite.contract.guard && !options.in_place);
        let guarded = guard.map(|guard| {
            let words = command
                .iter()
                .cloned()
                .chain(given().map(|(_, value)| value.into()));
            Guarded::new(guard, words, copied.unwrap_or(".".as_ref()))
        });
        let mut secrets = Secrets::of(&target, &options, &command);
        // Such a program reads the user's own files, and what it sends and prints may be saved.
        if options.mirror.is_some() {
            secrets.add_from_files(&command_words(&suite, &options));
        }
        Ok(Self {
            environment,
            guarded,
            secrets,
            seats: Seats::new(options.jobs)
                .copying(workdir.as_ref())
                .generous(options.mirror.is_some()),
            guesses_tried: Mutex::default(),
            filtered: selected.len() < suite.cases.len(),
            selected: select::shard(selected, options.shard),
            digest: OnceLock::new(),
            suite,
            target,
            options,
            command,
            executable,
            workdir,
            target_bindings,
        })
    }

    /// The cases that run, in the suite's order.
    pub(crate) fn selected_cases(&self) -> impl Iterator<Item = &Case> {
        self.selected
            .iter()
            .map(|&position| &self.suite.cases[position])
    }

    /// The command, with its secrets masked.
    pub(crate) fn masked_command(&self) -> Vec<String> {
        let words = self.command.iter().map(|word| word.to_string_lossy());
        words.map(|word| self.secrets.hide(&word)).collect()
    }

    /// Why the program cannot start, if it is sure not to exist.
    pub(crate) fn missing_program(&self) -> Option<String> {
        let program = self.command.first()?.to_string_lossy();
        // A placeholder or a set-up step may yet make it.
        let may_appear = !self.target.setup.is_empty() || program.contains('{');
        (self.executable.is_none() && !may_appear)
            .then(|| format!("cannot start `{program}`: there is no such program"))
    }

    pub fn bound(&self, name: &str) -> Option<(&Value, Origin)> {
        let declared = self.suite.contract.binding.get(name)?;
        if let Some(value) = self.target.bind.get(name) {
            return Some((&value.value, Origin::Target));
        }
        let wrong = self.guesses_tried().get(name).copied().unwrap_or_default();
        let mut values = declared.default.iter().chain(&declared.fallbacks);
        let origin = if declared.guess {
            Origin::Guess
        } else {
            Origin::Default
        };
        Some((values.nth(wrong)?, origin))
    }

    /// Moves on to a binding's next fallback, if the target leaves it open and there is one.
    pub(crate) fn guess_again(&self, name: &str) -> bool {
        let fallbacks = self.suite.contract.binding[name].fallbacks.len();
        let mut tried = self.guesses_tried();
        let wrong = tried.entry(name.to_owned()).or_default();
        let has_next = *wrong < fallbacks && !self.target.bind.contains_key(name);
        *wrong += usize::from(has_next);
        has_next
    }

    fn guesses_tried(&self) -> MutexGuard<'_, BTreeMap<String, usize>> {
        self.guesses_tried
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The proof that a binding's present value is put to.
    pub(crate) fn proof_of(&self, name: &str) -> Option<&Proof> {
        let proof = self.suite.contract.binding[name].proof.as_ref()?;
        let (_, origin) = self.bound(name)?;
        (!proof.guess_only || origin == Origin::Guess).then_some(proof)
    }

    /// The bindings that a case uses, in the contract's order.
    pub fn bindings_of(&self, case: &Case) -> Vec<&str> {
        let names = self
            .suite
            .contract
            .bindings()
            .into_iter()
            .map(|(name, _)| name.as_str());
        names
            .filter(|name| case.bindings.contains(*name) || self.target_bindings.contains(*name))
            .collect()
    }

    /// Those of them that it cannot do without.
    pub(crate) fn required_bindings(&self, case: &Case) -> Vec<&str> {
        let mut names = self.bindings_of(case);
        names.retain(|name| !case.if_bound.iter().any(|optional| optional == name));
        names
    }

    /// The bindings for want of which a case is skipped, those of their proofs included.
    pub fn unbound(&self, case: &Case) -> Vec<&str> {
        let mut needed: BTreeSet<&str> = self.required_bindings(case).into_iter().collect();
        let declared = self.suite.contract.bindings();
        for (name, _) in declared.iter().rev() {
            if needed.contains(name.as_str())
                && let Some(proof) = self.proof_of(name)
            {
                needed.extend(proof.required_bindings().map(String::as_str));
            }
        }
        let names = declared.into_iter().map(|(name, _)| name.as_str());
        names
            .filter(|name| needed.contains(name) && self.bound(name).is_none())
            .collect()
    }

    /// A shell line that repeats the run, narrowed by a flag and its value if the command takes them.
    pub(crate) fn rerun_line(&self, narrowing: [&str; 2], secrets: &Secrets) -> String {
        let Rerun { before, after } = &self.options.rerun;
        let words = before
            .iter()
            .map(String::as_str)
            .chain(narrowing.into_iter().filter(|_| after.is_some()))
            .chain(after.iter().flatten().map(String::as_str));
        let words: Vec<String> = words.map(|word| secrets.hide(word)).collect();
        clivet_reports::shell_line(&words)
    }

    /// Of the program's files, as they were when it was first asked for.
    pub(crate) fn digest(&self) -> Option<String> {
        let digest = || program::digest_of_all(&self.artifacts()).ok();
        self.digest.get_or_init(digest).clone()
    }

    /// The files that make up the program: the target's `artifacts`, or else those that its command names.
    pub fn artifacts(&self) -> Vec<PathBuf> {
        if !self.target.artifacts.is_empty() {
            return self
                .target
                .artifacts
                .iter()
                .map(|path| self.target.folder().join(path))
                .collect();
        }
        let copied = self.workdir.as_ref().map(Workdir::root);
        let named = self
            .command
            .iter()
            .skip(1)
            .map(|word| copied.unwrap_or("".as_ref()).join(word));
        let files =
            named.filter(|path| !self.options.in_place && path.is_absolute() && path.is_file());
        self.executable.iter().cloned().chain(files).collect()
    }
}

/// Each word of the given command, and of the programs that steps start in its place.
fn command_words(suite: &Suite, options: &Options) -> Vec<OsString> {
    let steps = suite.cases.iter().flat_map(|case| &case.step);
    let words = steps.flat_map(|step| step.program.iter().flatten().map(OsString::from));
    let words: BTreeSet<_> = words.chain(options.command.iter().cloned()).collect();
    Vec::from_iter(words)
}
