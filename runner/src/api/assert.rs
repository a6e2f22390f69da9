//! clivet's checks, chained on the [`Assert`] of a command that you run yourself.
//!
//! ```
//! use assert_cmd::Command;
//! use clivet::assert::AssertExt;
//!
//! Command::new("echo")
//!     .arg(r#"{"ok":true}"#)
//!     .assert()
//!     .success()
//!     .json_document()
//!     .holds("{ select = '$.stdout.ok', equals = true }");
//! ```
//!
//! Only the finished output is seen, so nothing about time is judged, and the command's
//! environment, stdin and time limit are yours to set. A check that cannot be made panics too.

use std::path::PathBuf;
use std::process::Output;

use assert_cmd::assert::Assert;
use clivet_reports::Report;
use clivet_simulator::Simulator;
use clivet_suites::{OneRun, Schema, Suite, Target};
use serde_json::Value;

use super::text::plain_text;
use crate::engine;
pub use crate::error::Error;
use crate::options::Options;
use crate::plan::Plan;

/// What `clivet check` can hold one run to.
#[derive(Clone, Debug, Default)]
pub struct Check {
    mode: String,
    suite: Option<PathBuf>,
    schema: Option<SchemaSource>,
    exit: Option<String>,
    strict: bool,
}

#[derive(Clone, Debug)]
enum SchemaSource {
    File(PathBuf),
    Value(Value),
}

impl Check {
    /// `json` or `jsonl`; with [`suite`](Self::suite), one of that contract's modes.
    pub fn mode(mode: impl Into<String>) -> Self {
        Self {
            mode: mode.into(),
            ..Self::default()
        }
    }

    /// Judges by the modes and exit names of a built-in suite, or of a suite's folder.
    pub fn suite(self, suite: impl Into<PathBuf>) -> Self {
        Self {
            suite: Some(suite.into()),
            ..self
        }
    }

    /// A JSON Schema for the document, or for each record.
    pub fn schema(self, schema: Value) -> Self {
        Self {
            schema: Some(SchemaSource::Value(schema)),
            ..self
        }
    }

    /// The same, from a file.
    pub fn schema_file(self, path: impl Into<PathBuf>) -> Self {
        Self {
            schema: Some(SchemaSource::File(path.into())),
            ..self
        }
    }

    /// Requires `success`, `failure`, a number, or one of the contract's exit names.
    pub fn exit(self, exit: impl ToString) -> Self {
        Self {
            exit: Some(exit.to_string()),
            ..self
        }
    }

    /// Fails on warnings too, such as a missing final newline.
    pub fn strict(self) -> Self {
        Self {
            strict: true,
            ..self
        }
    }

    /// Judges an output without a panic. The report has one case.
    pub fn judge(&self, output: &Output) -> Result<Report, Error> {
        let schema = self.schema.as_ref().map(|source| match source {
            SchemaSource::File(path) => Schema::from_file(path),
            SchemaSource::Value(value) => Schema::from_value("the schema", value.clone()),
        });
        let one_run = OneRun {
            suite: self.suite.as_ref().map(Suite::load).transpose()?,
            mode: self.mode.clone(),
            schema: schema.transpose()?,
            exit: self.exit.clone(),
            timeout: None,
        };
        judge(
            one_run.into_suite().map_err(Error::Check)?,
            self.strict,
            output,
            None,
        )
    }
}

/// Each method panics with a failure as `clivet run` shows it, or returns the `Assert`.
pub trait AssertExt: Sized {
    /// The run meets a [`Check`].
    #[track_caller]
    fn meets(self, check: &Check) -> Self;

    /// Stdout is exactly one JSON document. A failing run may leave it empty.
    #[track_caller]
    fn json_document(self) -> Self {
        self.meets(&Check::mode("json"))
    }

    /// Each line of stdout is one JSON object.
    #[track_caller]
    fn json_lines(self) -> Self {
        self.meets(&Check::mode("jsonl"))
    }

    /// An assertion holds, written as an inline table of a case's `expect`.
    #[track_caller]
    fn holds(self, assertion: &str) -> Self;

    /// The same, with all that `device` has recorded as `$.device`. Its faults must have fired.
    #[track_caller]
    fn holds_with(self, device: &Simulator, assertion: &str) -> Self;
}

impl AssertExt for Assert {
    fn meets(self, check: &Check) -> Self {
        require(check.judge(self.get_output()));
        self
    }

    fn holds(self, assertion: &str) -> Self {
        require(judge_assertion(assertion, self.get_output(), None));
        self
    }

    fn holds_with(self, device: &Simulator, assertion: &str) -> Self {
        require(judge_assertion(assertion, self.get_output(), Some(device)));
        self
    }
}

fn judge_assertion(
    assertion: &str,
    output: &Output,
    device: Option<&Simulator>,
) -> Result<Report, Error> {
    let contract = "format = 1\nname = 'assert'\nrevision = 1\n\
                    clause.holds = { level = 'must', text = 'The assertion holds.' }";
    let case = format!(
        "[[case]]\nid = 'assert'\nclause = 'holds'\n[[case.step]]\nexpect = [\n{assertion}\n]"
    );
    let suite = Suite {
        origin: String::new(),
        ..Suite::from_text(contract, &case)?
    };
    judge(suite, false, output, device)
}

fn judge(
    suite: Suite,
    strict: bool,
    output: &Output,
    device: Option<&Simulator>,
) -> Result<Report, Error> {
    // The command is never started, but a plan has to have one.
    let options = Options {
        command: vec!["".into()],
        in_place: true,
        strict,
        ..Options::default()
    };
    Ok(engine::judge_output(
        &Plan::new(suite, Target::default(), options)?,
        output,
        device,
    ))
}

#[track_caller]
fn require(judged: Result<Report, Error>) {
    match judged {
        Ok(report) if report.exit_code() == 0 => {}
        Ok(report) => panic!("\n{}", plain_text(&report, &report.cases[0])),
        Err(error) => panic!("clivet cannot make this check: {error}"),
    }
}
