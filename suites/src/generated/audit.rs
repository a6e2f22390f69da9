//! The suite behind `clivet audit`, and the files that `--save` writes.

use std::collections::BTreeMap;

use clivet_simulator::Span;
use toml::{Table, Value};

use crate::error::LoadError;
use crate::load::suite::Suite;
use crate::model::case::Printed;

/// The clause that a saved result and its schema belong to.
pub const SAVED_RESULT: &str = "changed-result";

const SAVED_CLAUSES: &str = r#"
[clause.changed-result]
level = "must"
text = "A healthy run has the result that was saved, but for what varies by itself."

[clause.changed-curve]
level = "must"
text = "Each request is retried as often and as late as it was when it was saved."
"#;

/// One command to audit.
#[derive(Clone, Default)]
pub struct Audited {
    pub id: String,
    pub observe: Option<Span>,
    pub within: Option<Span>,
    /// What its healthy run prints. Nothing, when that is not known yet.
    pub printed: Option<Printed>,
}

impl Audited {
    pub fn named(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            ..Self::default()
        }
    }

    pub fn recording(&self) -> String {
        format!("recordings/{}.har", self.id)
    }

    pub fn snapshot(&self) -> String {
        format!("results/{}.json", self.id)
    }

    pub fn schema(&self) -> String {
        format!("schemas/{}.json", self.id)
    }

    pub fn case_file(&self) -> String {
        format!("cases/{}.toml", self.id)
    }

    /// For the command and the answers that a run's options give.
    pub fn suite(&self) -> Result<Suite, LoadError> {
        let resilience = Suite::load("resilience")?;
        let case = self.text("clause = \"crash\"", "", Table::new());
        let suite = Suite::from_text(&resilience.contract.source.text, &case)?;
        Ok(Suite {
            origin: String::new(),
            builtin: true,
            ..suite
        })
    }

    /// The text of a case that needs no options. Placeholders expand in `program` and `env`.
    pub fn saved_case(
        &self,
        program: &[String],
        env: &BTreeMap<String, String>,
        makes_requests: bool,
    ) -> String {
        let replay = Value::from(format!("../{}", self.recording()));
        let sim =
            makes_requests.then(|| format!("\nsim = {{ replay = {replay}, intercept = true }}"));
        let case = format!("clause = \"{SAVED_RESULT}\"{}", sim.unwrap_or_default());
        let mut step = format!("program = {}\n", Value::from(program.to_vec()));
        for (name, value) in env {
            let entry = Table::from_iter([(name.clone(), Value::from(value.as_str()))]);
            step += &format!("env.{entry}");
        }
        if self.printed == Some(Printed::Json) {
            let schema = Value::from(self.schema());
            step += &format!(
                "expect = [{{ on = \"stdout\", framing = \"json\", schema = {schema}, only = [\"schema\"] }}]\n"
            );
        }
        let saved = Table::from_iter([("saved".into(), self.snapshot().into())]);
        format!(
            "# Written by `clivet audit --save`, which replaces this file when it is run again.\n{}",
            self.text(&case, &step, saved)
        )
    }

    fn text(&self, case: &str, step: &str, mut audit: Table) -> String {
        let limits = [("observe", self.observe), ("within", self.within)].into_iter();
        audit.extend(limits.filter_map(|(key, span)| Some((key.into(), span?.to_string().into()))));
        let hygiene = match self.printed {
            Some(Printed::Json) => "hygiene = \"json\"\n",
            Some(Printed::Text) => "hygiene = \"text\"\n",
            None => "",
        };
        let (id, audit) = (Value::from(self.id.as_str()), Value::from(audit));
        format!(
            "[[case]]\nid = {id}\nabout = \"Each request of a healthy run meets each fault\"\n{case}\n{hygiene}\n[[case.step]]\n{step}audit = {audit}\n"
        )
    }
}

/// The contract of a saved suite: `existing` with the clauses that it lacks, or a new one.
pub fn saved_contract(name: &str, existing: Option<&Suite>) -> Result<String, LoadError> {
    let new = || {
        format!(
            "format = 1\nname = {}\nrevision = 1\nabout = \"Audited commands, each with a recording of its server\"\nguard = true\nmirror = true\n",
            Value::from(name)
        )
    };
    let mut text = existing.map_or_else(new, |suite| suite.contract.source.text.clone());
    let all = Suite::load("resilience")?.contract.source.text.clone() + SAVED_CLAUSES;
    for clause in all.split("\n[clause.").skip(1) {
        let id = clause.split(']').next().unwrap_or_default();
        if existing.is_none_or(|suite| !suite.contract.clause.contains_key(id)) {
            text += &format!("\n[clause.{clause}");
        }
    }
    Ok(text)
}
