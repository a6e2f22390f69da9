//! Searches for a command line with which a command does its job.

use clivet_suites::checks::sweep::{NUMBER, SWEPT, Sweep};
use clivet_suites::placeholder;
use regex::Regex;
use serde_json::json;
use serde_json_path::JsonPath;

use super::command::{Command, Line};
use super::probe::{Prober, Trial};
use super::usage::{Guesses, Usage};
use crate::case::{self, Scope, StepRun, Stop};
use crate::observation::{Cause, Ending};

/// With no usage text to go by, up to this many plain arguments are tried.
const MOST_BLIND: usize = 3;
/// How many commands the advice gives a line for.
const MOST_NAMED: usize = 4;

pub struct Search {
    works: JsonPath,
    samples: Vec<Line>,
    guesses: Guesses,
    /// The words that the step adds to every line.
    own_words: Vec<String>,
    /// The binding to which a target can add samples.
    binding: Option<String>,
}

/// Where lines come from, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    ProgramHelp,
    CommandHelp,
    Blind,
}

impl Search {
    /// None for a sweep that runs each line as it is. `run` is the step's.
    pub fn new(scope: &Scope, sweep: &Sweep, run: &[String]) -> Result<Option<Self>, Stop> {
        let Some(works) = &sweep.works else {
            return Ok(None);
        };
        let refused = |key: &str, error: &dyn std::fmt::Display| {
            Stop::Error(format!("the sweep's `{key}`: {error}"))
        };
        let mut samples = Vec::new();
        for sample in &sweep.samples {
            samples.extend(Line::samples(scope.value(&sample.as_str().into())?));
        }
        let mut guesses = Guesses::default();
        if let Some(pairs) = &sweep.guesses {
            let pairs: Vec<(String, String)> =
                serde_json::from_value(scope.value(&pairs.as_str().into())?)
                    .map_err(|error| refused("guesses", &error))?;
            for (name, value) in pairs {
                guesses.0.push((
                    Regex::new(&name).map_err(|error| refused("guesses", &error))?,
                    value,
                ));
            }
        }
        let is_fixed =
            |word: &&String| !placeholder::names(word).any(|name| [SWEPT, NUMBER].contains(&name));
        let fixed: Vec<String> = run.iter().filter(is_fixed).cloned().collect();
        Ok(Some(Self {
            works: JsonPath::parse(&scope.path(works)?)
                .map_err(|error| refused("works", &error))?,
            samples,
            guesses,
            own_words: case::words(scope, &fixed)?,
            binding: sweep
                .samples
                .first()
                .and_then(|first| placeholder::whole(first))
                .map(str::to_owned),
        }))
    }

    /// The first run that works, else the first that succeeds, else the last as an error.
    /// A crash ends the search, since it is a finding with any arguments.
    pub fn run(
        &self,
        step: &mut StepRun,
        prober: &mut Prober,
        command: &Command,
    ) -> Result<Result<Trial, Ending>, Stop> {
        let (mut tried, mut succeeded, mut last) =
            (Vec::new(), None, Ending::EndedByUs(Cause::Dismissed));
        let mut lines = self.samples.clone();
        lines.retain(|line| command.is_run_by(line));
        let sources: &[Source] = match lines.is_empty() {
            true => &[Source::ProgramHelp, Source::CommandHelp, Source::Blind],
            false => &[],
        };
        let mut sources = sources.iter();
        loop {
            for line in lines {
                if tried.contains(&line) || !command.is_run_by(&line) {
                    continue;
                }
                let trial = prober.run(step, command, &line)?;
                tried.push(line);
                last = trial.observation.run.ending;
                if !self.works.query(&trial.record).is_empty() || matches!(last, Ending::Signal(_))
                {
                    return Ok(Ok(trial));
                }
                if last == Ending::Exit(0) {
                    succeeded.get_or_insert(trial);
                }
            }
            match sources.next() {
                Some(&source) if source != Source::Blind || succeeded.is_none() => {
                    lines = self.lines(source, step, prober, &command.words)?;
                }
                _ => return Ok(succeeded.ok_or(last)),
            }
        }
    }

    fn lines(
        &self,
        source: Source,
        step: &mut StepRun,
        prober: &mut Prober,
        words: &[String],
    ) -> Result<Vec<Line>, Stop> {
        let of_program = prober.help(step, &[])?;
        let is_own = |option: &str| self.own_words.iter().any(|word| word == option);
        let usage = Usage {
            text: &of_program,
            guesses: &self.guesses,
            is_common: &is_own,
        };
        let arguments = match source {
            Source::ProgramHelp => vec![usage.required(words).unwrap_or_default()],
            Source::CommandHelp => Usage {
                text: &prober.help(step, words)?,
                ..usage
            }
            .candidates(words, &of_program),
            Source::Blind => (0..=MOST_BLIND)
                .map(|count| vec![self.guesses.value(""); count])
                .collect(),
        };
        // A command may need the options of its neighbour, such as the address of a service.
        let is_neighbour = |line: &&Line| words.len() > 1 && line.args().first() == words.first();
        let neighbour = self
            .samples
            .iter()
            .find(is_neighbour)
            .filter(|_| source != Source::ProgramHelp);
        let lines = arguments.into_iter().flat_map(|arguments| {
            let args = [words, &arguments].concat();
            let lent = neighbour.and_then(|line| line.lent_to(&args));
            lent.into_iter().chain([Line::guessed(args)])
        });
        Ok(lines.collect())
    }

    /// Says which commands never worked, and what a target can do about them.
    pub fn advice(&self, idle: &[(&Command, Ending)]) -> String {
        let named = idle.iter().take(MOST_NAMED);
        let names: Vec<String> = (named.clone())
            .map(|(command, last)| format!("`{}` ({last})", command.words.join(" ")))
            .collect();
        let mut advice = format!("never shown to work: {}", names.join(", "));
        if idle.len() > MOST_NAMED {
            advice += &format!(" and {} more", idle.len() - MOST_NAMED);
        }
        if let Some(binding) = &self.binding {
            let lines =
                named.map(|(command, _)| [&command.words[..], &["ARGUMENT".into()]].concat());
            let lines = json!(lines.collect::<Vec<_>>())
                .to_string()
                .replace(',', ", ");
            advice += &format!("; bind lines that work, as in `{binding} = {lines}`, or skip them");
        }
        advice
    }
}
