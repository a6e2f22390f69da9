//! The flags that pick a program and a suite.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clivet_simulator::Span;
use clivet_suites::{Suite, Target};

use super::Error;
use super::answers::{Answers, is_aimed};
use crate::options::{Options, Rerun};
use crate::plan::Plan;
use crate::project;

/// A program that starts in a scratch folder.
#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Program {
    /// Copy this folder into the scratch folder that the program starts in
    #[arg(long, value_name = "DIR")]
    pub workdir: Option<PathBuf>,
    /// Set a variable for the program; {sim.url} and the like expand in its value
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Pass one of your own variables on to the program
    #[arg(long, value_name = "NAME")]
    pub pass_env: Vec<String>,
    /// Keep the scratch folders
    #[arg(long)]
    pub keep: bool,
    #[command(flatten)]
    pub guard: super::guard::Flags,
    /// The program, with its arguments
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

pub fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Program {
    /// Whether its command or its variables tell it where the simulator is.
    pub fn is_aimed(&self) -> bool {
        is_aimed(&self.command) || is_aimed(self.env.iter().map(|(_, value)| value))
    }

    pub fn plan(self, suite: Suite, mut target: Target, options: Options) -> Result<Plan, Error> {
        target.pass_env.extend(self.pass_env);
        let options = Options {
            command: self.command,
            workdir: self.workdir,
            env: self.env,
            keep_scratch: self.keep,
            allow: self.guard.allowances(),
            ..options
        };
        Ok(Plan::new(suite, target, options)?)
    }
}

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Pick {
    /// A built-in suite, or a suite's folder [default: the target's]
    #[arg(long, value_name = "NAME|DIR")]
    pub suite: Option<PathBuf>,
    /// How to start the program, and its bindings [default: ./clivet.toml]
    #[arg(long, value_name = "FILE")]
    pub target: Option<PathBuf>,
    /// The time limit of a step that has none of its own
    #[arg(long, value_name = "DUR")]
    pub timeout: Option<Span>,
    #[command(flatten)]
    pub program: Program,
}

impl Pick {
    pub fn load(&self) -> Result<(Suite, Target), Error> {
        let (suite, mut target) = project::load(self.suite.as_deref(), self.target.as_deref())?;
        target.timeout = self.timeout.or(target.timeout);
        Ok((suite, target))
    }

    pub fn plan(self, options: Options) -> Result<Plan, Error> {
        self.plan_with(&Answers::default(), options)
    }

    pub fn plan_with(self, answers: &Answers, options: Options) -> Result<Plan, Error> {
        let (suite, target) = self.load()?;
        let aimed = answers.is_given() && self.aims_at_simulator(&suite, &target);
        let options = answers.added_to(options, aimed)?;
        if !suite.contract.guard
            && let Some(flag) = self.program.guard.words().first()
        {
            return Err(Error::usage(format!(
                "{flag} has no effect, as the suite `{}` does not ask for the guard",
                suite.contract.name
            )));
        }
        let mut rerun = self.rerun();
        rerun.before.extend(answers.words());
        rerun
            .before
            .extend(options.strict.then(|| "--strict".into()));
        self.program
            .plan(suite, target, Options { rerun, ..options })
    }

    fn aims_at_simulator(&self, suite: &Suite, target: &Target) -> bool {
        let files = suite
            .cases
            .chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source));
        let sources = files
            .map(|cases| &cases[0].source)
            .chain([&suite.contract.source, &target.source]);
        self.program.is_aimed() || is_aimed(sources.map(|source| &source.text))
    }

    /// `clivet run` with these flags.
    fn rerun(&self) -> Rerun {
        let program = &self.program;
        let paths = [
            ("--suite", &self.suite),
            ("--target", &self.target),
            ("--workdir", &program.workdir),
        ];
        let mut before = vec!["clivet".to_owned(), "run".to_owned()];
        let mut add = |flag: &str, value: String| before.extend([flag.to_owned(), value]);
        for (flag, path) in paths {
            path.iter()
                .for_each(|path| add(flag, path.display().to_string()));
        }
        if let Some(limit) = self.timeout {
            add("--timeout", limit.to_string());
        }
        for (name, value) in &program.env {
            add("--env", format!("{name}={value}"));
        }
        for name in &program.pass_env {
            add("--pass-env", name.clone());
        }
        before.extend(program.guard.words());
        let command = program
            .command
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        let separator = program.command.first().map(|_| "--".to_owned());
        Rerun {
            before,
            after: Some(separator.into_iter().chain(command).collect()),
        }
    }
}
