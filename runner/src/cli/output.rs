//! The report flags of every judging command, and the way from a report to an exit code.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clivet_reports::{Kind, Report, render, terminal, visible, write_private};

use super::inputs::STDOUT;
use super::{Error, Exit};
use crate::options::{Options, Rerun};
use crate::plan::Plan;
use crate::process::interrupt;

#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Reports")]
pub struct Output {
    /// Print the report as JSON on stdout
    #[arg(long)]
    pub json: bool,
    /// Also write a report; KIND is json, junit, markdown, html or github, and PATH may be - for stdout
    #[arg(long = "report", value_name = "KIND=PATH")]
    pub reports: Vec<Destination>,
    /// Fail on warnings and on untested MUST clauses
    #[arg(long)]
    pub strict: bool,
    /// The verdict is on the user's own program, so GitHub Actions should show its failures.
    #[arg(skip = true)]
    annotates: bool,
}

#[derive(Clone)]
pub struct Destination {
    pub kind: Kind,
    pub path: PathBuf,
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, path) = text
            .split_once('=')
            .filter(|(_, path)| !path.is_empty())
            .ok_or("expected KIND=PATH, such as junit=report.xml")?;
        Ok(Self {
            kind: kind.parse().map_err(|error| format!("{error}"))?,
            path: path.into(),
        })
    }
}

impl Destination {
    fn is_stdout(&self) -> bool {
        [STDOUT, "/dev/stdout"]
            .iter()
            .any(|name| self.path.as_os_str() == *name)
    }
}

impl Output {
    /// The options that follow from these flags. The rerun line is the command as it was given,
    /// but for its reports, which the rerun would replace.
    pub fn options(&self) -> Options {
        let words = std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned());
        let rerun = Rerun {
            before: without_reports(std::iter::once("clivet".into()).chain(words)),
            after: None,
        };
        Options {
            strict: self.strict,
            saved: self.json || !self.reports.is_empty(),
            outputs: self.paths().map(Path::to_owned).collect(),
            rerun,
            ..Options::default()
        }
    }

    /// Whether stdout is for a report that a program reads, so that nothing else may be printed there.
    pub fn owns_stdout(&self) -> bool {
        let is_whole = |to: &Destination| to.is_stdout() && to.kind != Kind::Github;
        self.json || self.reports.iter().any(is_whole)
    }

    /// Where reports are written to.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let stdout = Path::new(STDOUT);
        let asked = self
            .reports
            .iter()
            .map(move |to| if to.is_stdout() { stdout } else { &to.path });
        asked.chain(self.json.then_some(stdout))
    }

    /// Names the variables that the target lists in vain. They may be set on another day, so they are not refused.
    pub fn warn_of_idle_settings(&self, plan: &Plan) -> io::Result<()> {
        let Plan {
            target, options, ..
        } = plan;
        let is_ours = |name: &&String| std::env::var_os(name).is_some();
        let is_given = |name: &&String| {
            let mentions = target.source.text.matches(name.as_str()).count();
            is_ours(name) || mentions > 1 || options.env.iter().any(|(given, _)| given == *name)
        };
        let unpassed = target.pass_env.iter().filter(|name| !is_ours(name));
        let unmasked = target.secret_env.iter().filter(|name| !is_given(name));
        let warnings = (unpassed.map(|name| format!("`pass-env` names {name}, which is not set")))
            .chain(unmasked.map(|name| format!("`secret-env` names {name}, which nothing sets")));
        for warning in warnings {
            match self.json {
                true => writeln!(
                    io::stderr(),
                    "{}",
                    serde_json::json!({ "warning": warning })
                )?,
                false => writeln!(io::stderr(), "warning: {}", visible(&warning))?,
            }
        }
        Ok(())
    }

    fn files(&self) -> impl Iterator<Item = &Destination> {
        self.reports.iter().filter(|to| !to.is_stdout())
    }

    /// Says on stderr what a command has done besides judging, unless a program reads the output.
    pub fn tell(&self, summary: &str) -> io::Result<()> {
        if self.json {
            Ok(())
        } else {
            writeln!(io::stderr(), "{summary}")
        }
    }

    /// Prints and saves a report. One destination that fails does not keep it from the others.
    pub fn deliver(&self, report: &Report) -> Result<Exit, Error> {
        let saved = self.files().filter_map(|Destination { kind, path }| {
            let error = write_private(path, |mut file| render(*kind, report, &mut file)).err()?;
            Some(format!(
                "the report {} could not be written: {error}",
                path.display()
            ))
        });
        let mut failures: Vec<String> = saved.collect();
        let unprinted = self
            .print(report)
            .err()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failures.extend(unprinted.map(|error| format!("the report could not be printed: {error}")));
        let exit = Exit(interrupt::received().map_or(report.exit_code(), |signal| 128 + signal));
        match exit {
            _ if failures.is_empty() => Ok(exit),
            Exit::OK => Err(Error::new(Exit::UNJUDGED, failures.join("\n"))),
            _ => Err(Error::new(exit, failures.join("\n"))),
        }
    }

    /// A report on stdout takes the place of the terminal's, but for annotations, which go with it.
    fn print(&self, report: &Report) -> io::Result<()> {
        let asked = self.reports.iter().filter(|to| to.is_stdout());
        let json = self.json.then_some(Kind::Json);
        let mut stdout = BufWriter::new(io::stdout().lock());
        for kind in json.into_iter().chain(asked.map(|to| to.kind)) {
            render(kind, report, &mut stdout)?;
        }
        stdout.flush()?;
        if self.owns_stdout() {
            return Ok(());
        }
        let in_actions = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let is_asked_for = self.reports.iter().any(|to| to.kind == Kind::Github);
        if self.annotates && in_actions && !is_asked_for {
            render(Kind::Github, report, &mut io::stdout())?;
        }
        let mut text = Vec::new();
        terminal::render(report, &mut text)?;
        anstream::stdout().write_all(&text)
    }
}

fn without_reports(mut words: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "--" => kept.extend([word].into_iter().chain(&mut words)),
            "--report" => drop(words.next()),
            flag if flag == "--json" || flag.starts_with("--report=") => {}
            _ => kept.push(word),
        }
    }
    kept
}
