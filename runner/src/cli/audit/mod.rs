//! `clivet audit`: how a command breaks when its server does.

mod save;
mod variables;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use clivet_reports::Report;
use clivet_simulator::{Recording, Script, Span};
use clivet_suites::audit::Audited;
use clivet_suites::{Printed, Rule, Target};

use super::answers::Answers;
use super::execute::execute;
use super::inputs::Inputs;
use super::output::Output;
use super::pick::variable;
use super::{Error, Exit, guard};
use crate::checks::audit::Healthy;
use crate::engine;
use crate::options::Options;
use crate::plan::Plan;
use crate::process::interrupt;
use crate::process::scratch::Workdir;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Under any fault, the command must end this soon after its first request
    #[arg(long, value_name = "DUR")]
    within: Option<Span>,
    /// End a run that still waits or retries after this long, and judge what it did until then [default: 20s]
    #[arg(long, value_name = "DUR")]
    observe: Option<Span>,
    /// The time limit of a run with no fault [default: 60s for the first]
    #[arg(long, value_name = "DUR")]
    timeout: Option<Span>,
    /// Add the command to the suite in this folder, which `clivet run --suite DIR` repeats offline
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// With --save, the command's name in the suite [default: from its first words]
    #[arg(long, value_name = "NAME", requires = "save")]
    name: Option<String>,
    /// Set a variable for the command; {sim.url} and the like expand in its value
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    /// The most runs at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    guard: guard::Flags,
    /// The command, with its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let real = || Script::default().passthrough(true);
    let source = args.answers.load(false)?.unwrap_or_else(real);
    let options = Options {
        command: args.command.clone(),
        env: args.env,
        jobs: args.jobs.map(NonZero::get),
        allow: args.guard.allowances(),
        sim: Some(source.intercept(true)),
        script_file: args.answers.script,
        ..args.output.options()
    };
    let name = args
        .save
        .as_ref()
        .map(|folder| save::name(folder, args.name, &args.command))
        .transpose()?;
    let audited = Audited {
        id: name.unwrap_or("audit".into()),
        observe: args.observe,
        within: args.within,
        printed: None,
    };
    let audit = Audit::new(audited, options, args.timeout)?;
    let Some(folder) = args.save else {
        return args.output.deliver(&audit.report()?);
    };
    let (report, summary) = match audit.healthy_run()? {
        Ok(healthy) => save::save(&audit, &healthy, &folder)?,
        Err(report) => (*report, "Nothing was saved.".into()),
    };
    let exit = args.output.deliver(&report);
    args.output.tell(&summary)?;
    exit
}

/// One command, and how it is run.
pub struct Audit {
    audited: Audited,
    options: Options,
    target: Target,
}

impl Audit {
    /// The command's folder and HOME are listed here, once, so that every run starts alike.
    pub fn new(audited: Audited, options: Options, timeout: Option<Span>) -> Result<Self, Error> {
        let options = Options {
            mirror: Some(Workdir::mirror(&options.command)?),
            ..options
        };
        Ok(Self {
            audited,
            options,
            target: Target {
                timeout,
                ..Target::default()
            },
        })
    }

    pub fn report(&self) -> Result<Report, Error> {
        let healthy = match self.healthy_run()? {
            Ok(healthy) => healthy,
            Err(report) => return Ok(*report),
        };
        let mut plan = self.plan(&self.audited_as(&healthy), Some(healthy.recording()))?;
        plan.secrets.add_all(healthy.credentials());
        plan.target.timeout = plan.target.timeout.or(healthy.ample_time());
        let made_no_request = healthy.recording().entries().is_empty();
        if made_no_request {
            plan.suite.cases.remove(0);
            plan.selected.pop();
            plan.suite
                .contract
                .clause
                .retain(|id, _| Rule::named(id).is_none());
        }
        let mut report = execute(&plan)?;
        if made_no_request && let Some(first) = report.cases.first_mut() {
            first
                .notes
                .push("the command made no request, so it got the hygiene suite alone".into());
        }
        Ok(report)
    }

    /// The one run that may reach a real server, or else the report that says why it failed.
    fn healthy_run(&self) -> Result<Result<Healthy, Box<Report>>, Error> {
        let plan = self.plan(&self.audited, None)?;
        Inputs::of(&plan).refuse_overwriting(&plan.options.outputs)?;
        interrupt::watch()?;
        Ok(engine::healthy_run(&plan))
    }

    fn audited_as(&self, healthy: &Healthy) -> Audited {
        Audited {
            printed: Some(if healthy.prints_json() {
                Printed::Json
            } else {
                Printed::Text
            }),
            ..self.audited.clone()
        }
    }

    /// With a recording, that gives all the answers.
    fn plan(&self, audited: &Audited, recording: Option<&Arc<Recording>>) -> Result<Plan, Error> {
        let replay = recording.map(|recording| {
            // Without a request there is nothing to intercept.
            (!recording.entries().is_empty()).then(|| {
                Script::default()
                    .intercept(true)
                    .recording(recording.clone())
            })
        });
        let options = Options {
            sim: replay.unwrap_or_else(|| self.options.sim.clone()),
            ..self.options.clone()
        };
        Ok(Plan::new(audited.suite()?, self.target.clone(), options)?)
    }
}
