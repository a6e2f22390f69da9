//! Runs the program for a sweep, without judging it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use clivet_simulator::Span;
use clivet_suites::checks::sweep::{NUMBER, SWEPT};
use serde_json::{Value, json};

use super::command::{Command, Line};
use crate::case::{RunOptions, Running, StepRun, Stop};
use crate::observation::{Ending, Observation};

/// Where the scope holds `$.swept`. No placeholder can have this name.
pub const DESCRIPTION: &str = "$swept";

/// One run of one command.
pub struct Trial {
    pub observation: Observation,
    /// The command's description, with this run's `exit`, `argv`, `stdout` and `device`.
    pub record: Value,
    /// The values that the step had for this run.
    pub values: [(&'static str, Value); 3],
}

pub struct Prober {
    patience: Option<Duration>,
    runs: usize,
    helps: HashMap<Vec<String>, String>,
}

impl Prober {
    pub fn new(patience: Option<Span>) -> Self {
        Self {
            patience: patience.map(Span::get),
            runs: 0,
            helps: HashMap::new(),
        }
    }

    /// Runs the step with this line.
    pub fn run(
        &mut self,
        step: &mut StepRun,
        command: &Command,
        line: &Line,
    ) -> Result<Trial, Stop> {
        self.runs += 1;
        let mut record = Value::Object(command.description(line));
        let values = [
            (SWEPT, line.value.clone()),
            (NUMBER, self.runs.into()),
            (DESCRIPTION, record.clone()),
        ];
        for (name, value) in &values {
            step.define(name, value.clone());
        }
        let observation = self.patiently(|options| step.observe(options))?;
        let run = &observation.run;
        record["exit"] = match run.ending {
            Ending::Exit(code) => code.into(),
            _ => Value::Null,
        };
        record["argv"] = json!(run.argv);
        record["stdout"] = crate::framing::value(&run.stdout.head).unwrap_or_default();
        record["device"] = observation.device();
        Ok(Trial {
            observation,
            record,
            values,
        })
    }

    /// What the program prints for these words and `--help`.
    pub fn help(&mut self, step: &mut StepRun, words: &[String]) -> Result<String, Stop> {
        if let Some(text) = self.helps.get(words) {
            return Ok(text.clone());
        }
        let mut asking = step.placed.step.clone();
        asking.run = vec![format!("{{{SWEPT}}}"), "--help".into()];
        asking.mode = None;
        step.define(SWEPT, json!(words));
        let mut placed = step.placed;
        placed.step = &asking;
        let run = self
            .patiently(|options| step.sandbox.run(placed, options))?
            .run;
        let bytes = [run.stdout.head, run.stderr.head].join(&b'\n');
        let text = String::from_utf8_lossy(&bytes).into_owned();
        self.helps.insert(words.to_vec(), text.clone());
        Ok(text)
    }

    fn patiently<T>(&self, run: impl FnOnce(RunOptions) -> T) -> T {
        let mut waiting_since = None;
        let mut has_waited_enough = |running: &mut Running| {
            running.has_waited()
                && self.patience.is_some_and(|patience| {
                    waiting_since.get_or_insert_with(Instant::now).elapsed() > patience
                })
        };
        run(RunOptions {
            dismiss: Some(&mut has_waited_enough),
            ..RunOptions::default()
        })
    }
}
